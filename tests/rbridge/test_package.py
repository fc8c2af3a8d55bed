"""The R package, in sessions of its own."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import rbridge

pytestmark = pytest.mark.r

HERE = Path(__file__).parent


def test_testthat_suite(transport, run_r):
    code = """
    library(deconvstats)
    results <- as.data.frame(testthat::test_dir(commandArgs(TRUE), reporter = "check"))
    stopifnot(sum(results$passed) > 0, !any(results$skipped), sum(results$warning) == 0)
    """
    run_r(transport, code, HERE / "testthat")


def test_manual_examples_run(transport, run_r):
    pages = [HERE.parents[1] / "README.md", *(HERE.parents[1] / "docs").rglob("*.md")]
    text = "\n".join(page.read_text(encoding="utf-8") for page in pages)
    examples = re.findall(r"^```r\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    assert "Deconvolution" in run_r(transport, "options(warn = 2)\n" + "".join(examples)).stdout


@pytest.mark.parametrize("first", ["flexmix", "deconvstats"])
def test_posterior_serves_both_packages(run_r, first):
    code = f"""
    library({first}); library(flexmix); library(deconvstats)
    set.seed(1)
    d <- data.frame(y = rnorm(60, c(0, 6)))
    theirs <- flexmix(y ~ 1, d, k = 2)
    ours <- deconv_kde(d$y, error_normal(sd = 1))
    stopifnot(
      identical(posterior(theirs), theirs@posterior$scaled),
      identical(dim(posterior(theirs, newdata = d[1:3, , drop = FALSE])), 3:2),
      identical(posterior(ours, 1, 0:2), deconv_call(ours, "posterior", 1, 0:2)),
      identical(posterior(ours, w = 1), deconvstats::posterior(ours, 1))
    )
    """
    run_r("Rscript", code)


def test_r_cmd_check_is_clean(tmp_path):
    # An empty local repository keeps the check from looking for packages online.
    (tmp_path / "src" / "contrib").mkdir(parents=True)
    (tmp_path / "src" / "contrib" / "PACKAGES").touch()
    names = ("CRAN", "BioCsoft", "BioCann", "BioCexp")
    rows = [f"{name}\t{name}\t{tmp_path.as_uri()}\tTRUE\tTRUE\tTRUE\tTRUE\n" for name in names]
    header = "menu_name\tURL\tdefault\tsource\twin.binary\tmac.binary\n"
    (tmp_path / "repositories").write_text(header + "".join(rows))
    environment = os.environ | {
        "R_REPOSITORIES": str(tmp_path / "repositories"),
        "RETICULATE_PYTHON": sys.executable,
    }
    subprocess.run(
        ["R", "CMD", "build", rbridge.PACKAGE], cwd=tmp_path, env=environment, check=True
    )
    command = ["R", "CMD", "check", "--no-manual", *tmp_path.glob("*.tar.gz")]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert "Status: OK" in done.stdout, done.stdout + done.stderr
    assert "unable to access" not in done.stderr


def test_fits_survive_into_a_session_on_the_other_transport(transport, run_r):
    save = """
    library(deconvstats)
    set.seed(1)
    w <- rgamma(200, 9) + rnorm(200, sd = 0.5)
    normal <- error_normal(sd = 0.5)
    fits <- list(
      deconv_kde(w, normal, "lsimex"),
      deconv_cdf(cbind(w, w + rnorm(200, sd = 0.5))),
      deconv_kde(w, error_custom(function(t) exp(-t^2 / 8), sd = 0.5), function(x) 1 + x^2 / 99),
      deconv_kde(w, error_normal(sd = 0.1), transform = list(sqrt, function(z) z^2))
    )
    saveRDS(list(fits, lapply(fits, confint, 7:9)), "fits.rds")
    """
    restore = """
    library(deconvstats)
    saved <- readRDS("fits.rds")
    stopifnot(all.equal(lapply(saved[[1]], confint, 7:9), saved[[2]], tolerance = 1e-6))
    for (fit in saved[[1]]) plot(fit)
    """
    run_r(transport, save)
    run_r("rpy2" if transport == "Rscript" else "Rscript", restore)


def test_scripts_get_arguments_and_print_as_under_rscript(transport, run_r, tmp_path):
    done = run_r(transport, 'commandArgs(TRUE); message("note"); plot(1)', "a b", "--c")
    assert (done.stdout, done.stderr) == ('[1] "a b" "--c"\n', "note\n")
    assert (tmp_path / "Rplots.pdf").read_bytes().endswith(b"%%EOF\n")


def test_scripts_end_with_their_status(transport, run_r):
    assert run_r(transport, 'cat("a"); quit(status = 3); cat("b")', status=3).stdout == "a"
    assert "broken" in run_r(transport, 'stop("broken")', status=1).stderr


def test_a_script_is_at_the_top_level(transport, run_r):
    code = """
    main <- function() cat("main", sys.nframe(), "\\n")
    if (sys.nframe() == 0) main()
    invisible(1); NULL; quote(a + b)
    """
    assert run_r(transport, code).stdout == "main 1 \nNULL\na + b\n"


def test_the_example_data_are_what_their_help_says(transport, run_r):
    source = re.search(
        r"preformatted\{(.*?)\n\}", (rbridge.PACKAGE / "man/clinic.Rd").read_text(), re.DOTALL
    )
    run_r(
        transport,
        f"library(deconvstats); kept <- clinic\n{source[1]}\nstopifnot(all.equal(kept, clinic))",
    )


def test_the_citation_has_the_version_and_no_address(run_r):
    text = run_r("Rscript", 'options(warn = 2); format(citation("deconvstats"), "text")').stdout
    assert re.search(
        r"The deconvstats project \(\d{4}\).*R package version", text.replace("\\n", " ")
    )
    assert "@" not in text

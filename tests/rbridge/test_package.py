"""The R package, in sessions of its own."""

import os
import re
import subprocess
import sys
import venv
from pathlib import Path

import pytest

import rbridge

pytestmark = pytest.mark.r

HERE = Path(__file__).parent
FIT = "library(deconvstats); cat(deconv_kde(1:20, error_normal(sd = 1))$n)"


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
    subprocess.run(["R", "CMD", "build", rbridge.PACKAGE], cwd=tmp_path, check=True)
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


@pytest.fixture
def bare_python(tmp_path):
    venv.create(tmp_path / "bare")
    return str(tmp_path / "bare" / "bin" / "python")


def test_the_recorded_python_beats_an_unrelated_active_one(run_r, bare_python):
    unrelated = str(Path(bare_python).parents[1])
    assert run_r("Rscript", FIT, VIRTUAL_ENV=unrelated).stdout == "20"


@pytest.mark.parametrize("chosen_by", ["variable", "use_python"])
def test_a_chosen_python_without_the_package_gets_the_remedy(run_r, bare_python, chosen_by):
    choice = {
        "variable": "Sys.setenv(RETICULATE_PYTHON = commandArgs(TRUE));",
        "use_python": "reticulate::use_python(commandArgs(TRUE), required = TRUE);",
    }
    done = run_r("Rscript", choice[chosen_by] + FIT, bare_python, status=1, PYTHONPATH="")
    assert f"from {bare_python}" in done.stderr
    assert "python -m rbridge --install" in done.stderr


def test_a_stale_r_package_gets_the_remedy(run_r):
    upgrade = 'ds <- reticulate::import("deconvstats"); ds$`__version__` <- "99.0";'
    done = run_r("Rscript", upgrade + FIT, status=1, RETICULATE_PYTHON=sys.executable)
    assert "99.0 in Python" in done.stderr
    assert "-m rbridge --install" in done.stderr


def test_scripts_get_arguments_and_print_as_under_rscript(transport, run_r, tmp_path):
    done = run_r(transport, 'commandArgs(TRUE); message("note"); plot(1)', "a b", "--c")
    assert (done.stdout, done.stderr) == ('[1] "a b" "--c"\n', "note\n")
    assert (tmp_path / "Rplots.pdf").read_bytes().endswith(b"%%EOF\n")


def test_scripts_end_with_their_status(transport, run_r):
    assert run_r(transport, 'cat("a"); quit(status = 3); cat("b")', status=3).stdout == "a"
    assert "broken" in run_r(transport, 'stop("broken")', status=1).stderr

"""Installing from R alone, and the Python that the first fit then finds or sets up."""

import json
import os
import shutil
import subprocess
import sys
import tomllib
import venv
from pathlib import Path

import pytest

from rbridge import PACKAGE

pytestmark = pytest.mark.r

ROOT = PACKAGE.parents[1]
FIT = "library(deconvstats); cat(deconv_kde(1:20, error_normal(sd = 1))$n)"


@pytest.fixture
def bare_python(tmp_path):
    builder = venv.EnvBuilder()
    builder.create(tmp_path / "bare")
    return builder.ensure_directories(tmp_path / "bare").env_exe


def files_in(folder):
    return {
        Path(where, name).relative_to(folder)
        for where, _, names in os.walk(folder)
        for name in names
        if "__pycache__" not in where
    }


@pytest.fixture
def uv_settings(tmp_path):
    """This Python, where uv keeps those that it has downloaded, so that it need download none.

    Where uv has none of its own, reticulate 1.46 recurses for minutes before it takes another.
    """
    listing = ["uv", "python", "list", "--only-installed", "--output-format=json"]
    home = tmp_path / "uv" / "python"
    prefix = home / json.loads(subprocess.check_output([*listing, sys.executable]))[0]["key"]
    (prefix / "bin").mkdir(parents=True)
    shutil.copy(Path(sys.executable).resolve(), prefix / "bin")
    (prefix / "lib").symlink_to(Path(sys.base_prefix, "lib"))
    settings = {"UV_PYTHON_INSTALL_DIR": str(home), "UV_PYTHON_DOWNLOADS": "never"}
    managed = [*listing, "--managed-python"]
    assert json.loads(subprocess.check_output(managed, env=os.environ | settings))
    return settings


def test_the_first_fit_sets_up_python(run_r, r_library, uv_settings):
    """uv takes the dependencies from the package index."""
    report = """
    writeLines(c("", jsonlite::toJSON(list(
      asked = reticulate::py_require()$packages, python = reticulate::py_exe(),
      sources = reticulate::import("deconvstats")$`__file__`
    ))))
    """
    unset = dict.fromkeys(
        ["RETICULATE_PYTHON", "VIRTUAL_ENV", "PYTHONPATH", "UV_PYTHON_PREFERENCE"]
    )
    done = run_r("Rscript", FIT + report, WORKON_HOME="none", **unset, **uv_settings)
    rows, found = map(json.loads, done.stdout.splitlines())
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    assert rows == 20
    assert set(found["asked"]) - {"numpy"} == set(project["dependencies"])
    assert not Path(found["python"][0]).is_relative_to(sys.prefix)
    assert Path(found["sources"][0]).resolve().is_relative_to(r_library.resolve())


@pytest.mark.parametrize("links", ["true", "false"])
def test_a_clone_installs_with_every_source(run_r, r_library, tmp_path, links):
    """Git on Windows makes no links by default."""
    work, library = tmp_path / "clone", tmp_path / "library"
    library.mkdir()
    for name in ("deconvstats", "rbridge"):
        shutil.copytree(ROOT / name, work / name, True, shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "pyproject.toml", work)
    for path in (work / "rbridge/package/inst/python").rglob("*"):
        if links == "false" and path.is_symlink():
            target = path.readlink()
            path.unlink()
            path.write_text(target.as_posix())
    run_r("Rscript", 'setwd("clone"); source("rbridge/install.R")', R_LIBS=str(library))
    installed = files_in(library / "deconvstats" / "python")
    served = {path.name for path in (ROOT / "rbridge").glob("*.py")}
    served -= {"__main__.py", "_frames.py", "_rpy2.py"}
    # A new module of the bridge needs a link in rbridge/package/inst/python/rbridge.
    assert installed == {
        Path("pyproject.toml"),
        *(Path("deconvstats", path) for path in files_in(ROOT / "deconvstats")),
        *(Path("rbridge", name) for name in served),
    }
    for path in installed:
        assert (library / "deconvstats/python" / path).read_bytes() == (ROOT / path).read_bytes()


@pytest.mark.parametrize(
    "choice",
    [
        "Sys.setenv(RETICULATE_PYTHON = commandArgs(TRUE));",
        "reticulate::use_python(commandArgs(TRUE), required = TRUE);",
    ],
)
def test_a_chosen_python_that_lacks_packages_gets_the_remedy(run_r, bare_python, choice):
    quiet = {"RETICULATE_PYTHON": None, "RETICULATE_CHECK_REQUIRED_PACKAGES": "false"}
    done = run_r("Rscript", choice + FIT, bare_python, status=1, **quiet)
    assert f'"{bare_python}" -m pip install "numpy>=2.0" "scipy' in done.stderr
    assert 'RETICULATE_PYTHON = "managed"' in done.stderr


def test_a_python_that_has_moved_is_named(run_r, tmp_path):
    gone = str(tmp_path / "old" / "python")
    done = run_r("Rscript", FIT, status=1, RETICULATE_PYTHON=gone)
    assert f"RETICULATE_PYTHON names {gone}, which has moved" in done.stderr


def test_an_old_reticulate_is_named(run_r, tmp_path):
    (old := tmp_path / "reticulate").mkdir()
    (old / "NAMESPACE").touch()
    (old / "DESCRIPTION").write_text("Package: reticulate\nVersion: 1.28\n")
    (tmp_path / "old").mkdir()
    subprocess.run(["R", "CMD", "INSTALL", "--library=old", old], cwd=tmp_path, check=True)
    done = run_r("Rscript", '.libPaths(c("old", .libPaths()));' + FIT, status=1)
    assert 'or later, but this is 1.28. Run install.packages("reticulate")' in done.stderr


def test_another_version_in_python_is_named(run_r):
    other = 'ds <- reticulate::import("deconvstats"); ds$`__version__` <- "99.0";'
    assert "already imported deconvstats 99.0" in run_r("Rscript", other + FIT, status=1).stderr

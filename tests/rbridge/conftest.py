import os
import subprocess
import sys

import pytest

from rbridge import PACKAGE


@pytest.fixture(scope="session")
def r_library(tmp_path_factory):
    """A library that holds the R package."""
    library = tmp_path_factory.mktemp("library")
    subprocess.run(["R", "CMD", "INSTALL", f"--library={library}", PACKAGE], check=True)
    return library


@pytest.fixture
def run_r(tmp_path, r_library):
    """Run R code in a new session, in the test's folder. rpy2 has no installed package.

    A variable that is None is unset.
    """

    def run(transport, code, *arguments, status=0, **variables):
        (tmp_path / "script.R").write_text(code, encoding="utf-8")
        runner = ["Rscript"] if transport == "Rscript" else [sys.executable, "-m", "rbridge"]
        environment = {k: v for k, v in os.environ.items() if not k.startswith("RETICULATE")}
        if transport == "Rscript":
            environment |= {"R_LIBS": str(r_library), "RETICULATE_PYTHON": sys.executable}
        done = subprocess.run(
            [*runner, "script.R", *arguments],
            cwd=tmp_path,
            env={k: v for k, v in (environment | variables).items() if v is not None},
            capture_output=True,
            text=True,
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done

    return run


@pytest.fixture(params=["Rscript", "rpy2"])
def transport(request):
    return request.param

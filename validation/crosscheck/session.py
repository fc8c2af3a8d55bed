"""R, through rpy2. Only a live run needs it."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from deconvstats._arrays import Floats

Values = dict[str, Floats]
Variables = Mapping[str, str | float | Floats]


class CrosscheckError(Exception):
    """The comparison cannot be made. The message says what to do."""


@cache
def _start() -> tuple[Any, Any]:
    """rpy2, and an R environment that holds our R functions."""
    try:
        from rpy2 import robjects
    except ImportError as error:
        raise CrosscheckError(
            f"A live run needs R and rpy2 ({error}). Without --live, the records are replayed."
        ) from error
    ours = robjects.r("new.env(parent = globalenv())")
    for script in Path(__file__).parent.glob("*.R"):
        robjects.r["sys.source"](str(script), envir=ours)
    return robjects, ours


def versions(package: str | None) -> dict[str, str]:
    """The versions of R and of a package, which must be installed."""
    r = _start()[0].r
    found = {"R": str(r("as.character(getRversion())")[0])}
    if package is None:
        return found
    if not r["requireNamespace"](package, quietly=True)[0]:
        raise CrosscheckError(
            f"The R package {package} is not installed, or does not load. Install it, choose "
            "other checks with --live PATTERN, or replay the records by leaving out --live."
        )
    return found | {package: str(r["packageDescription"](package, fields="Version")[0])}


def evaluate(code: str, variables: Variables) -> Values:
    """Run R code that ends in a named list of numbers."""
    robjects, ours = _start()
    scope = robjects.r["new.env"](parent=ours)
    for name, value in variables.items():
        scope[name] = value if isinstance(value, str) else robjects.FloatVector(np.ravel(value))
    run = robjects.r("function(code, scope) suppressWarnings(eval(parse(text = code), scope))")
    return {name: np.array(v, dtype=float).ravel("F") for name, v in run(code, scope).items()}

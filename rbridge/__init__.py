"""deconvstats for R: its R functions in rpy2's embedded R, and results in both directions.

Only `load`, `to_r` and `from_r` need rpy2. The R package reaches this one through reticulate.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

__all__ = ["from_r", "load", "to_r"]

#: The R package's sources.
PACKAGE = Path(__file__).parent / "package"


def load() -> None:
    """Make the R functions, such as ``deconv_kde``, callable in embedded R and ``%%R`` cells."""
    _embedded()


def to_r(value: Any) -> Any:
    """The R form of fitted results, a data frame, numbers or times."""
    return _embedded().to_r(value)


def from_r(value: Any) -> Any:
    """The Python form of results that were fitted in R, a data frame or a vector."""
    return _embedded().from_r(value)


def _embedded() -> ModuleType:
    with needing_r():
        from rbridge import _rpy2
    return _rpy2


@contextmanager
def needing_r() -> Iterator[None]:
    try:
        yield
    except (ImportError, OSError, RuntimeError, ValueError) as error:
        raise ImportError(
            "rbridge needs R and rpy2. Install R (4.2 or later) so that `R` is on the PATH, then "
            "run `pip install '.[r]'` in the deconvstats folder, or install both with "
            f"`conda install -c conda-forge rpy2`. Starting rpy2 failed with: {error}"
        ) from error

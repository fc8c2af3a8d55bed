"""An error distribution estimated from a sample of pure errors."""

from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from deconvstats._arrays import Floats, Numbers, even, read_only
from deconvstats._data.checks import as_column
from deconvstats._data.ties import rises
from deconvstats._io.withheld import Withheld, withheld
from deconvstats._wording import say
from deconvstats.errors.base import ErrorModel
from deconvstats.errors.stable_cf import StableCF, without_blunders

MIN_ERRORS = 10
#: Without the sample, its CDF is kept at this many even points.
_TABLE_SIZE = 1025


def usual_errors(sample: Floats) -> Floats:
    middle = float(np.median(sample))
    return sample[without_blunders(np.abs(sample - middle), middle)]


class EmpiricalError(ErrorModel, saved_as="EmpiricalError"):
    """Measurement error estimated from a sample of pure errors.

    Such a sample comes from measuring known values. It may be skewed, and its mean counts as a
    bias, which is removed. Intervals include the uncertainty of the estimated error.

    Parameters
    ----------
    sample : array-like
        At least 10 errors, independent of the main data. Missing values are left out.

    References
    ----------
    .. [1] Diggle, P. J. and Hall, P. (1993). A Fourier approach to nonparametric deconvolution of
       a density estimate. Journal of the Royal Statistical Society B 55, 523-531.

    Examples
    --------
    >>> error = ds.EmpiricalError(np.random.default_rng(0).laplace(size=2000))
    >>> round(error.sd, 1)
    1.4
    """

    sample: Floats
    _stable: StableCF

    def __init__(self, sample: ArrayLike) -> None:
        given = np.asarray(as_column(sample, "The sample of errors"), np.float64)
        given = read_only(given[~np.isnan(given)])
        if np.isinf(given).any():
            raise ValueError("The sample of errors has infinite values. Remove them.")
        if len(given) < MIN_ERRORS:
            raise ValueError(
                f"Too few errors to estimate their distribution: {len(given)}, and at least "
                f"{MIN_ERRORS} are needed. Use {say('ds.Normal(sd=...)')} instead."
            )
        errors = usual_errors(given)
        if np.ptp(errors) == 0:
            raise ValueError(
                f"The sample of errors is constant. For no error, use {say('ds.Normal(sd=0)')}."
            )
        stable = StableCF(errors - errors.mean(), len(errors), symmetric=False)
        self._set(sample=given, mean=float(errors.mean()), _sd=stable.sd, _stable=stable)

    def cf_given(self, t: Floats, sd: float | Floats) -> Numbers:
        return np.asarray(np.exp(self._stable.log(np.broadcast_arrays(t, sd)[0])))

    @cached_property
    def _steps(self) -> tuple[Floats, Floats]:
        """The sample's own CDF, with each value's share spread up to its neighbours' midpoints."""
        ordered = np.sort(usual_errors(self.sample))
        before = np.flatnonzero(rises(ordered))
        middles = (ordered[before] + ordered[before + 1]) / 2
        edges = np.concatenate(
            [2 * ordered[:1] - middles[:1], middles, 2 * ordered[-1:] - middles[-1:]]
        )
        return edges - ordered.mean(), np.concatenate([[0], before + 1, [len(ordered)]]) / len(
            ordered
        )

    def cdf_given(self, u: Floats, sd: float | Floats) -> Floats:
        return np.asarray(np.interp(np.broadcast_arrays(u, sd)[0], *self._steps))

    def perturbations(self, t: Floats, sd: Floats) -> Numbers:
        return self._stable.perturbations(np.broadcast_arrays(t, sd)[0])

    def summary_rows(self) -> dict[str, str]:
        return super().summary_rows() | {"Error estimated from": f"{len(self.sample)} pure errors"}

    def rowless_state(self) -> dict[str, Any]:
        edges, below = self._steps
        nodes = even(edges[0], edges[-1], _TABLE_SIZE)
        return {"sample": withheld(self.sample), "_steps": (nodes, np.interp(nodes, edges, below))}

    def saved_state(self) -> dict[str, Any]:
        steps: dict[str, Any]
        steps = {"steps": self._steps} if isinstance(self.sample, Withheld) else {}
        return {"sample": self.sample, "mean": self.mean, "cf": self._stable} | steps

    @classmethod
    def restored(cls, state: dict[str, Any]) -> Self:
        error, cf = object.__new__(cls), state["cf"]
        vars(error).update(sample=state["sample"], mean=state["mean"], _sd=cf.sd, _stable=cf)
        if "steps" in state:
            vars(error)["_steps"] = state["steps"]
        return error

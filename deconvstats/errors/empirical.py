"""An error distribution estimated from a sample of pure errors."""

from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from deconvstats._arrays import Floats, Numbers, even, read_only
from deconvstats._data.checks import as_column
from deconvstats._data.spread import robust_sd
from deconvstats._io.withheld import Withheld, withheld
from deconvstats._wording import say
from deconvstats.errors.base import ErrorModel
from deconvstats.errors.stable_cf import StableCF, without_blunders

MIN_ERRORS = 10
#: The CDF is kept at this many points, which lie further apart in the tails.
_TABLE_SIZE = 1025
#: It is smoothed over this many sds times n ** (-1 / 3), about the best width for a normal's CDF,
#: by averaging so many shifted copies.
_SMOOTHING, _SHIFTS = 1.5, 128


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
        """The sample's CDF, smoothed and then drawn in to its own variance.

        Unsmoothed, its chance gaps and short tails would be taken for spread in X.
        """
        from scipy.special import ndtri

        errors = np.sort(usual_errors(self.sample))
        errors -= errors.mean()
        sd = float(errors.std())
        spread = robust_sd(sd, float(np.ptp(np.quantile(errors, [0.25, 0.75]))))
        width = _SMOOTHING * spread / len(errors) ** (1 / 3)
        shifts = ndtri((np.arange(_SHIFTS) + 0.5) / _SHIFTS)
        shifts *= width / shifts.std()
        ends = np.arcsinh((errors[[0, -1]] + 1.01 * shifts[[0, -1]]) / spread)
        nodes = spread * np.sinh(even(ends[0], ends[1], _TABLE_SIZE))
        below = errors.searchsorted(nodes - shifts[:, None]).mean(axis=0) / len(errors)
        return nodes * sd / np.hypot(sd, width), below

    def cdf_given(self, u: Floats, sd: float | Floats) -> Floats:
        return np.asarray(np.interp(np.broadcast_arrays(u, sd)[0], *self._steps))

    def perturbations(self, t: Floats, sd: Floats) -> Numbers:
        return self._stable.perturbations(np.broadcast_arrays(t, sd)[0])

    def summary_rows(self) -> dict[str, str]:
        return super().summary_rows() | {"Error estimated from": f"{len(self.sample)} pure errors"}

    def rowless_state(self) -> dict[str, Any]:
        return {"sample": withheld(self.sample), "_steps": self._steps}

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

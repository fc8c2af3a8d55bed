"""A symmetric error whose sd is known only roughly, or not at all."""

import math
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from deconvstats._arrays import Floats, Numbers
from deconvstats._data.blocks import thinned
from deconvstats._data.checks import as_floats
from deconvstats._data.scale import Scale
from deconvstats._wording import say, shown
from deconvstats.errors.base import ErrorModel
from deconvstats.errors.families import Laplace, Normal
from deconvstats.errors.keywords import by_name

#: The shapes that the error may have: light tails and a round top, or heavy ones and a sharp top.
SHAPES = {"normal": Normal(sd=1), "Laplace": Laplace(sd=1)}
#: Until the fit, the sd is taken as this share of the observations', which keeps the bins fine.
_GUESS = 0.35


class UnknownError(ErrorModel, saved_as="UnknownError"):
    """A symmetric error of unknown size and shape, which the fit learns as far as it can.

    X must be skewed, or have edges or peaks, to be told from such an error. Otherwise the intervals
    are wide, as wide as `sd` allows. Kernel models answer by likelihood.

    Parameters
    ----------
    sd : (low, high), optional
        Limits of the error's sd, with None for an open end.

    References
    ----------
    .. [1] Delaigle, A. and Hall, P. (2016). Methodology for non-parametric deconvolution when the
       error distribution is unknown. Journal of the Royal Statistical Society B 78, 231-252.

    Examples
    --------
    >>> ds.UnknownError(sd=(2, 5))
    UnknownError(sd=(2, 5))
    """

    frequency_limit = math.inf

    @by_name
    def __init__(self, *, sd: ArrayLike | tuple[float | None, float | None] | None = None) -> None:
        pair = as_floats((None, None) if sd is None else sd, "sd")
        if pair.shape != (2,):
            raise ValueError(
                f"{say('UnknownError')} takes {say('sd=(low, high)')}. Use {say('None')} for an "
                f"open end, or, if the sd is known, {say('ds.Normal(sd=...)')}."
            )
        low, high = np.where(np.isnan(pair), [0.0, math.inf], pair).tolist()
        if not (0 <= low <= high and high and math.isfinite(low)):
            raise ValueError(
                f"sd must be {say('(low, high)')} with 0 <= low <= high, but is {shown(sd)}."
            )
        self.sd_limits: tuple[float, float] = low, high

    @property
    def sd(self) -> float | Floats:
        """A model's first guess. What the fit has learnt is in its results' `error`."""
        if not hasattr(self, "_sd"):
            raise ValueError(
                f"An {say('UnknownError')} has no sd until it is fitted. See "
                + say("the fit's `error`")
                + "."
            )
        return super().sd

    def row_columns(self) -> dict[str, Any]:
        return {}

    def for_values(self, observed: Floats, scale: Scale) -> Self:
        values = scale.checked_forward(thinned(observed), "endog")
        spread = np.ptp(np.quantile(values, [0.16, 0.84])) / 2 or np.std(values)
        return self._replaced(_sd=float(np.clip(_GUESS * spread, *self.sd_limits)))

    def cf_given(self, t: Floats, sd: float | Floats) -> Numbers:
        return SHAPES["Laplace"].cf_given(t, sd)

    def pdf_given(self, u: Floats, sd: float | Floats) -> Floats:
        return SHAPES["Laplace"].pdf_given(u, sd)

    def cdf_given(self, u: Floats, sd: float | Floats) -> Floats:
        return SHAPES["Laplace"].cdf_given(u, sd)

    def saved_state(self) -> dict[str, Any]:
        return {"limits": np.array(self.sd_limits), "guess": self.sd, "mean": self.mean}

    @classmethod
    def restored(cls, state: dict[str, Any]) -> Self:
        error = cls(sd=state["limits"])
        vars(error).update(_sd=state["guess"], mean=state["mean"])
        return error

    def __repr__(self) -> str:
        low, high = self.sd_limits
        return f"UnknownError({f'sd=({low:g}, {high:g})' * (low > 0 or high < math.inf)})"


class LearntError(ErrorModel, saved_as="LearntError"):
    """What a fit makes of an `UnknownError`: the mixture of errors over its posterior.

    Parameters
    ----------
    sds : ndarray
        The sds that were tried.
    weights : ndarray
        Their probabilities, with a row for each of the shapes.
    interval : ndarray
        A 95% interval for the sd.
    mean : float
        The error's known mean.
    """

    frequency_limit = math.inf

    def __init__(self, sds: Floats, weights: Floats, interval: Floats, mean: float) -> None:
        self.sds, self.weights, self.interval = sds, weights, interval
        super().__init__(sd=math.sqrt(weights.sum(axis=0) @ sds**2), mean=mean)

    def _mixed(self, each: Callable[[ErrorModel, Any], Any], sd: float | Floats) -> Floats:
        shapes, places = np.nonzero(self.weights > 1e-4)
        weights, errors = self.weights[shapes, places], list(SHAPES.values())
        terms = (
            weight * each(errors[shape], own * (sd / self.sd))
            for shape, own, weight in zip(shapes, self.sds[places], weights, strict=True)
        )
        return np.asarray(sum(terms) / weights.sum())

    def cf_given(self, t: Floats, sd: float | Floats) -> Floats:
        return self._mixed(lambda error, own: error.cf_given(t, own), sd)

    def pdf_given(self, u: Floats, sd: float | Floats) -> Floats:
        return self._mixed(lambda error, own: error.pdf_given(u, own), sd)

    def cdf_given(self, u: Floats, sd: float | Floats) -> Floats:
        return self._mixed(lambda error, own: error.cdf_given(u, own), sd)

    def summary_rows(self) -> dict[str, str]:
        low, high = self.interval.tolist()
        shares = zip(SHAPES, self.weights.sum(axis=1), strict=True)
        return super().summary_rows() | {
            "Error sd (95% interval)": f"{self.sd:.3g} ({low:.3g} to {high:.3g})",
            "Error shape": ", ".join(f"{name} {share:.0%}" for name, share in shares),
        }

    def notes(self) -> list[str]:
        return [
            "The error is learnt from the observations' shape alone, which tells little where X is "
            "symmetric. Repeated readings or limits for its sd would narrow the intervals."
        ]

    def saved_state(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("sds", "weights", "interval", "mean")}

    def __repr__(self) -> str:
        return "symmetric, of unknown size"

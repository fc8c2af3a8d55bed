"""How covariates act on X: they shift it, or scale it so as to keep the bounds that it reaches."""

import math
from dataclasses import dataclass

import numpy as np

from deconvstats._arrays import Floats
from deconvstats._io.storage import Savable
from deconvstats._likelihood.covariates.constants import FAR_BOUND, FREE_LOG_RISE, MOST_LOG_SPREAD
from deconvstats.errors.count_base import Counts
from deconvstats.sample import Sample

Number = float | Floats


@dataclass(frozen=True)
class Form(Savable, saved_as="Differences"):
    """X = shift + stretch * E. The shift is the linear predictor, and X's mean."""

    bounds: tuple[float, float]

    #: Whether the spread has coefficients of its own.
    free_spread = True

    @property
    def limits(self) -> tuple[float, float]:
        """Of E. They stand for values of X that no covariate moves."""
        return -math.inf, math.inf

    def link(self, mean: float) -> float:
        return mean

    def mean(self, predictor: Floats) -> tuple[Floats, Floats, Number]:
        """The mean of X, its slope in the predictor, and the slope of the log of that."""
        return predictor, np.ones_like(predictor), 0.0

    def placed(self, predictor: Floats, log_spread: Floats) -> tuple[Floats, Floats]:
        """The shift and the stretch."""
        return predictor, np.exp(log_spread.clip(-MOST_LOG_SPREAD, MOST_LOG_SPREAD))

    def plausible(self, change: Floats) -> Floats:
        """A draw's change of the predictor, from that under the normal approximation."""
        return change

    def to_x(self, e: Number, shift: Floats, stretch: Floats) -> Floats:
        return shift + stretch * e

    def to_e(self, x: Number, shift: Floats, stretch: Floats) -> Floats:
        return (x - shift) / stretch

    def slope(self, e: Number, stretch: Floats) -> Floats:
        """Of X in E."""
        return np.asarray(stretch + np.zeros_like(e))

    def meaning(self, variable: str) -> str:
        return f"Coefficients are differences in the mean of {variable}."


@dataclass(frozen=True)
class Ratios(Form, saved_as="Ratios"):
    """X = origin + stretch * E, where E has the sign of `side`. The log of the mean is linear."""

    origin: float
    side: int

    free_spread = False

    @property
    def limits(self) -> tuple[float, float]:
        return (0.0, math.inf) if self.side > 0 else (-math.inf, 0.0)

    def link(self, mean: float) -> float:
        return math.log(self.side * (mean - self.origin))

    def mean(self, predictor: Floats) -> tuple[Floats, Floats, Number]:
        distance = self.side * np.exp(predictor)
        return self.origin + distance, distance, 1.0

    def placed(self, predictor: Floats, log_spread: Floats) -> tuple[Floats, Floats]:
        return np.full(predictor.shape, self.origin), np.exp(predictor.clip(-300, 300))

    def plausible(self, change: Floats) -> Floats:
        """The log of a mean near zero is vague, but its rows still rule out a vast one."""
        excess = np.maximum(change - FREE_LOG_RISE, 0.0)
        return np.asarray(change - excess + np.log1p(excess))

    def meaning(self, variable: str) -> str:
        plain = self.side > 0 and not self.origin
        what = variable if plain else f"the distance of {variable} from {self.origin:g}"
        return f"Coefficients are log ratios of the mean of {what}, which keeps the bound."


@dataclass(frozen=True)
class OddsRatios(Form, saved_as="OddsRatios"):
    """Between two bounds, the odds of X are stretch times those of E. The mean is logistic."""

    #: The predictor at which E is X, and how much more a unit's log odds move than the mean's.
    centre: float = 0.0
    steepness: float = 1.0

    free_spread = False

    @property
    def limits(self) -> tuple[float, float]:
        return 0.0, 1.0

    @property
    def _width(self) -> float:
        return self.bounds[1] - self.bounds[0]

    def link(self, mean: float) -> float:
        return math.log((mean - self.bounds[0]) / (self.bounds[1] - mean))

    def mean(self, predictor: Floats) -> tuple[Floats, Floats, Number]:
        share, rest = (1 / (1 + np.exp(np.minimum(k * predictor, 300))) for k in (-1, 1))
        return self.bounds[0] + self._width * share, self._width * share * rest, rest - share

    def placed(self, predictor: Floats, log_spread: Floats) -> tuple[Floats, Floats]:
        log_odds = (self.steepness * (predictor - self.centre)).clip(-25, 25)
        return np.full(predictor.shape, self.bounds[0]), np.exp(log_odds)

    def to_x(self, e: Number, shift: Floats, stretch: Floats) -> Floats:
        return shift + self._width * _times_odds(e, stretch)

    def to_e(self, x: Number, shift: Floats, stretch: Floats) -> Floats:
        return _times_odds((x - shift) / self._width, 1 / stretch)

    def slope(self, e: Number, stretch: Floats) -> Floats:
        return np.asarray(self._width * stretch / (1 + (stretch - 1) * np.clip(e, 0, 1)) ** 2)

    def meaning(self, variable: str) -> str:
        return (
            f"Coefficients are log odds ratios of the mean of {variable} between "
            f"{self.bounds[0]:g} and {self.bounds[1]:g}, which keeps the bounds."
        )


def _times_odds(share: Number, factor: Floats) -> Floats:
    """Readings may lie past a bound, and there the map goes on straight."""
    inside = np.clip(share, 0.0, 1.0)
    beyond = (share - inside) * np.where(inside > 0, 1 / factor, factor)
    return np.asarray(factor * inside / (1 - inside + factor * inside) + beyond)


def form_of(sample: Sample, values: Floats, weights: Floats) -> Form:
    """`values` are readings less the error's mean."""
    (lower, upper), zero = sample.bounds, sample.recording.exact
    if zero is not None and zero <= sample.recording.extent[0]:
        lower = max(lower, zero)
    mean = float(np.average(values, weights=weights))
    reach = FAR_BOUND * math.sqrt(np.average((values - mean) ** 2, weights=weights))
    reach = math.inf if isinstance(sample.error, Counts) else reach
    below, above = mean - lower < reach or lower == zero, upper - mean < reach
    if (below or above) and math.isfinite(upper - lower):
        return OddsRatios((lower, upper))
    if below or above:
        return Ratios((lower, upper), *((lower, 1) if below else (upper, -1)))
    return Form((lower, upper))

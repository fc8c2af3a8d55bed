"""Counted rates as readings with an error, for the methods that judge a row by its sd."""

import math
from typing import Any

from deconvstats._arrays import Floats
from deconvstats.errors.base import ErrorModel
from deconvstats.errors.families import Normal
from deconvstats.errors.stated_rates.counted import CountedRates

_NORMAL = Normal(sd=1)


class RateNoise(ErrorModel, saved_as="RateNoise"):
    """A row's sd is that of its rate at the mean level, so it no longer follows the count.

    Given X, the rate has the counts' own law. Where X is not given, a normal error stands in.
    """

    additive = False
    frequency_limit = math.inf

    def __init__(self, counts: CountedRates, sd: Floats | None = None) -> None:
        self.counts, self._unit = counts, math.sqrt(counts.level_variance)
        self._set(_sd=counts.sd * self._unit if sd is None else sd, limits=counts.limits)

    def sd_at(self, x: Floats, sd: float | Floats) -> Floats:
        return self.counts.sd_at(x, sd / self._unit)

    def pdf_at(self, w: Floats, x: Floats, sd: float | Floats) -> Floats:
        return self.counts.pdf_at(w, x, sd / self._unit)

    def cdf_at(self, w: Floats, x: Floats, sd: float | Floats) -> Floats:
        return self.counts.cdf_at(w, x, sd / self._unit)

    def cf_given(self, t: Floats, sd: float | Floats) -> Floats:
        return _NORMAL.cf_given(t, sd)

    def saved_state(self) -> dict[str, Any]:
        return {"counts": self.counts, "sd": self._sd}

    def __repr__(self) -> str:
        return repr(self.counts)

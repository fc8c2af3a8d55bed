"""The textbook standard errors of a rate or a share.

Such an sd is computed from the count, so it trusts low counts most, and a count of zero entirely.
But with the rate it gives the count away, whose law is known.
"""

import math
from dataclasses import dataclass

import numpy as np

from deconvstats._arrays import Floats, Mask
from deconvstats._io.storage import Savable
from deconvstats.errors.stated_rates.rules import LOSING, RULES

#: A count this near to a half is a zero to which that was added, as meta-analysts do.
_NEAR_HALF = 0.15
#: Single precision leaves a share of everything this near to it.
NEAR_TOP = 1e-6


@dataclass(frozen=True)
class Formula(Savable, saved_as="RateFormula"):
    """How the sds follow from the rates and the sizes. A count is its rate times its size."""

    #: What a share of everything is written as. A rate has no such limit.
    top: float = math.inf
    #: The name of the rule, unless all the rows share the variance of one unit, which is `pooled`.
    rule: str = "Wald"
    pooled: float = 0.0

    @property
    def loses_sizes(self) -> bool:
        """Whether a rate at its limit has an sd of zero, whatever its size."""
        return self.rule in LOSING and not self.pooled

    def lost(self, rates: Floats) -> Mask:
        """The rows whose sds do not show their sizes."""
        return ((rates <= 0) | (rates >= self.top * (1 - NEAR_TOP))) & self.loses_sizes

    def unit_variance(self, x: Floats) -> Floats:
        return x * (1 - x / self.top)

    def usual_size(self, size: Floats) -> Floats:
        return size if self.top == math.inf else np.rint(size * self.top) / self.top

    def counts(self, rates: Floats, sd: Floats) -> Floats:
        """Of events, or of failures if those are fewer. They are not rounded."""
        return np.asarray(np.minimum(rates, self.top - rates) * self._implied(rates, sd))

    def sizes(self, rates: Floats, sd: Floats) -> Floats:
        """NaN where a rate at its limit has lost its size, and infinite at any other sd of zero."""
        usable = np.where((sd > 0) & (sd < np.inf), sd, 1.0)
        size = self._implied(rates, usable)
        counts = np.minimum(rates, self.top - rates) * size
        halved = (np.abs(counts - 0.5) < _NEAR_HALF) & self.loses_sizes
        if self.top < math.inf:
            size = np.maximum(self.usual_size(size - halved / self.top), 1 / self.top)
        else:
            events = np.where(halved, 0.5, np.rint(counts).clip(1))
            size = np.divide(events, rates, out=size, where=rates > 0)
        return np.select([np.isinf(sd), self.lost(rates), sd == 0], [0.0, np.nan, np.inf], size)

    def _implied(self, rates: Floats, sd: Floats) -> Floats:
        if self.pooled:
            return self.pooled / sd**2
        return RULES[self.rule](rates, sd, self.top)

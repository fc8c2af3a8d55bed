"""The textbook standard errors of a rate or a share, and which of them a column of sds follows.

Such an sd is computed from the count, so it trusts low counts most, and a count of zero entirely.
But with the rate it gives the count away, whose law is known.
"""

import math
from dataclasses import dataclass

import numpy as np

from deconvstats._arrays import Floats, Mask
from deconvstats._io.storage import Savable
from deconvstats.errors.stated_rates.rules import FOR_RATES, FOR_SHARES, LOSING
from deconvstats.errors.stated_rates.whole import CLEAR, LARGEST, wholeness

#: So many rows are judged.
_ROWS = 400
#: With a smaller share of small counts, the normal error will do.
_FEW_SMALL = 0.05
#: A count this near to a half is a zero to which that was added, as meta-analysts do.
_NEAR_HALF = 0.15
#: Rounded readings with fewer distinct sds than this can imply whole counts by themselves.
_FEWEST_POOLED = 6
#: Pooled sds that are further than this factor from the counts' own describe some other error.
_SAME_SD = 1.25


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
        return (self.unit_variance(rates) <= 0) & self.loses_sizes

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
        size, counts = self._implied(rates, usable), self.counts(rates, usable)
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
        return (FOR_RATES | FOR_SHARES)[self.rule](rates, sd, self.top)


def formula_of(observed: Floats, sd: Floats) -> Formula | None:
    """The one under which these rows are counts, if any."""
    glance = slice(None, None, len(sd) // _ROWS + 1)
    rates, sds = (np.asarray(each[glance], np.float64) for each in (observed, sd))
    inside = (rates > 0) & (sds > 0)
    if rates.min() < 0 or not inside.any() or observed.min() < 0:
        return None
    tops = _tops(observed, sd)
    tried = [Formula(rule=rule) for rule in FOR_RATES]
    tried += [Formula(top, rule) for top in tops for rule in FOR_SHARES]
    found: dict[Formula, float] = {}
    for formula in tried + _pooled(rates[sds > 0], sds[sds > 0], tops):
        counts = formula.counts(rates[inside], sds[inside])
        if np.count_nonzero(counts < LARGEST) > _FEW_SMALL * len(rates):
            evidence, fit = wholeness(counts)
            found |= {formula: fit} if evidence > CLEAR else {}
    return max(found, key=found.__getitem__, default=None)


def _tops(observed: Floats, sd: Floats) -> list[float]:
    """Shares are out of a power of ten, or of a largest value that has no sd.

    Those under a hundredth of it are as good as rates.
    """
    most = float(observed[row := observed.argmax()])
    power = 10.0 ** math.ceil(math.log10(most) - 1e-6)
    return [power, 10 * power] + [most] * bool(sd[row] == 0 and most < 0.99 * power)


def _pooled(rates: Floats, sd: Floats, tops: list[float]) -> list[Formula]:
    """The smallest counts are ones, which shows the variance that the rows share."""
    scaled = np.sort((rates / sd**2)[rates > 0])
    one = float(np.median(scaled[scaled < 1.4 * scaled[0]]))
    if len(np.unique(sd)) < _FEWEST_POOLED or scaled[len(scaled) // 2] < 1.4 * scaled[0]:
        return []
    # Sds in proportion to rounded readings imply counts such as 12, 6, 4 and 3, which fall.
    if (np.diff((rates / sd**2)[rates > 0][np.argsort(rates[rates > 0])]) <= 0).all():
        return []
    whole = [top for top in tops if wholeness(top / one / sd**2)[0] > CLEAR]
    formula = Formula(whole[0] if whole else math.inf, pooled=1 / one)
    means = np.array([rates.mean(), np.average(rates, weights=sd**-2)])
    off = np.abs(np.log(formula.unit_variance(means) * one)).min() / 2
    return [formula] if off < math.log(_SAME_SD) else []

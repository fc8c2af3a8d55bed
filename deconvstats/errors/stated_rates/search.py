"""Which textbook formula a column of sds follows, if any."""

import math

import numpy as np

from deconvstats._arrays import Floats
from deconvstats.errors.stated_rates.formulas import NEAR_TOP, Formula
from deconvstats.errors.stated_rates.rules import EXACT_SHARES, FOR_RATES, FOR_SHARES
from deconvstats.errors.stated_rates.whole import CLEAR, LARGEST, may_be_whole, wholeness

#: So many rows are judged. They are evenly spaced in the order of at most so many.
_ROWS, _SORTED_ROWS = 400, 20_000
#: With a smaller share of small counts, the normal error will do.
_FEW_SMALL = 0.05
#: Rounded readings with fewer distinct sds than this can imply whole counts by themselves.
_FEWEST_POOLED = 6
#: Pooled sds that are further than this factor from the counts' own describe some other error.
_SAME_SD = 1.25
#: Sds within this factor of a share of the readings are that. Rounding can make their counts whole.
_PROPORTIONAL = 1.2
#: Implied counts that are less than any event, that are one or two, and that might have been zero.
_NO_EVENT, _ONE_OR_TWO, _NEAR_ZERO = 0.3, 2.5, 10.0
#: Readings are coarse in steps of this share of their median, and their sds are classes if each
#: goes with so many readings.
_COARSE, _READINGS_PER_SD = 0.05, 2.5


def formula_of(observed: Floats, sd: Floats) -> Formula | None:
    """The one under which these rows are whole counts, if any."""
    if not (rows := _judged(observed, sd)) or _are_rounded_measurements(*rows):
        return None
    if (ratios := rows[0] / rows[1]).max() < _PROPORTIONAL * ratios.min():
        return None
    tops = _tops(observed, sd)
    tried = [Formula(rule=rule) for rule in FOR_RATES]
    tried += [Formula(top, rule) for top in tops for rule in FOR_SHARES]
    found = _best(tried + _with_pooled_variance(observed, sd, *rows, tops), *rows, CLEAR)
    if found is None and sd[np.isin(observed, [0, *tops])].any():
        return _best([Formula(top, EXACT_SHARES) for top in tops], *rows, CLEAR)
    return found


def formula_by_limits(observed: Floats, sd: Floats) -> Formula | None:
    """Wald's, if the rows at a limit have no sd, and the rows beside them are small counts.

    Coarse digits, a short table or an adjustment may hide that the counts are whole.
    """
    if sd.all() or not (rows := _judged(observed, sd)):
        return None
    tops = _tops(observed, sd)
    tried = [Formula(top) for top in tops if Formula(top).lost(observed.max())]
    formula = _best(tried or [Formula(top) for top in (math.inf, *tops)], *rows, -math.inf)
    if formula is None or not (lost := formula.lost(observed)).any() or np.median(sd[lost]):
        return None
    counts, share = formula.counts(*rows), float(lost.mean())
    small, none = np.count_nonzero(counts < _ONE_OR_TWO), np.count_nonzero(counts < _NO_EVENT)
    # Measurements beside exact zeros either stay far from them, or come all the way down.
    due = len(counts) * min(share / (1 - share), 1) / 4
    return formula if counts.min() < _NEAR_ZERO and 10 * none <= small >= due - 1 else None


def _judged(observed: Floats, sd: Floats) -> tuple[Floats, Floats] | None:
    """Some of the positive rates that have an sd, with those sds."""
    if observed.min() < 0 or not (inside := np.flatnonzero((observed > 0) & (sd > 0))).size:
        return None
    inside = inside[:: len(inside) // _SORTED_ROWS + 1]
    rates, sds = (np.asarray(each[inside], np.float64) for each in (observed, sd))
    order = np.lexsort((rates, rates / sds))
    rows = order[np.linspace(0, len(order) - 1, min(len(order), _ROWS)).astype(np.intp)]
    return rates[rows], sds[rows]


def _best(tried: list[Formula], rates: Floats, sd: Floats, needed: float) -> Formula | None:
    found: dict[Formula, float] = {}
    for formula in tried:
        counts = formula.counts(rates, sd)
        small = np.count_nonzero(counts < LARGEST) > _FEW_SMALL * len(counts)
        if small and (needed < 0 or may_be_whole(counts)):
            evidence, fit = wholeness(counts)
            found |= {formula: fit} if evidence > needed else {}
    return max(found, key=found.__getitem__, default=None)


def _are_rounded_measurements(rates: Floats, sd: Floats) -> bool:
    """Whole readings with sds of one over the root of a whole number imply whole counts too."""
    values = np.unique(rates)
    coarse = np.diff(values).min(initial=math.inf) > _COARSE * np.median(rates)
    return bool(coarse) and len(np.unique(rates + 1j * sd)) > _READINGS_PER_SD * len(np.unique(sd))


def _tops(observed: Floats, sd: Floats) -> list[float]:
    """Shares are out of a power of ten, or of a largest value that has no sd.

    Those under a hundredth of it are as good as rates.
    """
    most = float(observed.max())
    power = 10.0 ** math.ceil(math.log10(most * (1 - NEAR_TOP)))
    return [power, 10 * power] + [most] * bool(
        most < 0.99 * power and not sd[observed == most].any()
    )


def _with_pooled_variance(
    observed: Floats, every_sd: Floats, rates: Floats, sd: Floats, tops: list[float]
) -> list[Formula]:
    """The smallest counts are ones, which shows the variance that the rows share."""
    scaled = rates / sd**2
    ones = scaled < 1.4 * scaled.min()
    if len(np.unique(sd)) < _FEWEST_POOLED or ones.mean() > 0.5 or not every_sd.all():
        return []
    one = float(np.median(scaled[ones]))
    whole = [top for top in tops if wholeness(top / one / sd**2)[0] > CLEAR]
    formula = Formula(whole[0] if whole else math.inf, pooled=1 / one)
    means = np.array([observed.mean(), np.average(observed, weights=(sd.min() / every_sd) ** 2)])
    ratios = formula.unit_variance(means) * one
    return [formula] if ((ratios < _SAME_SD**2) & (ratios > _SAME_SD**-2)).any() else []

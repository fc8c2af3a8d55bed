"""Readings at a detection limit or a ceiling, which would bias their subjects' means.

Each is replaced by a draw from what the fitted law and the subject's other readings leave
possible. A mean past a limit is then known only to lie there, as a single observation would be.
"""

import math
from numbers import Real
from typing import Any

import numpy as np

from deconvstats._arrays import Floats, Indices, Mask
from deconvstats._data.checks import as_floats
from deconvstats._data.observations import Observations
from deconvstats._data.recording import Censoring, recognise
from deconvstats._data.recording.censoring import is_pair
from deconvstats._data.recording.lattice import Rounding
from deconvstats._data.recording.ratings import LEVELS, PRINTED, Ratings
from deconvstats._data.recording.seeds import SLACK
from deconvstats._data.scale import Scale
from deconvstats._data.ties import row_order
from deconvstats.errors.families import Normal
from deconvstats.errors.reading_laws.fit import Subjects
from deconvstats.errors.reading_laws.law import ReadingLaw
from deconvstats.errors.reading_laws.likelihood import Limits
from deconvstats.errors.reading_laws.rounding import Grain, vary_as_counts, vary_as_successes
from deconvstats.errors.readings import Readings, some_subjects, some_values, steps

#: Fewer readings at an extreme than this share do no harm.
_LEAST_SHARE = 0.01
#: With fewer distinct values, the ends are common by nature, so their counts show no limit.
_FEWEST_VALUES = 5
#: Fewer subjects, or a larger share of zeros, cannot show that an error has one size.
_CLIPPED_SUBJECTS, _MOST_CLIPPED = 400, 0.4
#: The readings beside such zeros lie within this many usual differences of them. Idle days' do not.
_CLIPPED_REACH = 2.5
#: The sd of amounts grows by more than this from the third quarter of the subjects to the last.
_GROWTH = 1.25
#: Rounding is coarse if some value has this share of the readings, to within this many error sds.
_COMMON, _TIED = 0.01, 1e-6
#: A value that was filled in occurs this often, within this many interquartile ranges of the mean.
_FEWEST_FILLED, _NEAR_MEAN = 3, 0.2
#: A draw is sought within this many sds of its level, by halving this many times.
_REACH, _HALVINGS = 30.0, 16
#: With more draws than this at each level, they come from this many even quantiles.
_QUANTILES = 512
#: The fractions of their multiples are spread evenly, and no two of them are related.
TURNS = np.sqrt([2.0, 3, 5, 7, 11, 13, 17, 19, 23])
COMPLETED = "Readings at a limit are filled in from their subjects' other readings."


def find_limits(table: Floats, readings: Readings, scale: Scale, censored: Any) -> Limits:
    """The limits that some readings reach: the user's, or else those that piles of ties show.

    Those given for each subject are in the order of the table.
    """
    shared = _at_piles(table, readings, scale)
    pair = is_pair(censored)
    if pair and not shared[0]:  # Had zero been the end of a scale, it would be declared too.
        shared = -math.inf, shared[1]
    ends: list[Any] = list(shared)
    for side, end in enumerate(censored if pair else []):
        if isinstance(end, Real) or np.shape(end) == (len(table),):
            given = as_floats(end, "censored").ravel()
            if (table >= given[:, None] if side else table <= given[:, None]).any():
                given = np.where(np.isnan(given), math.inf if side else -math.inf, given)
                ends[side] = given if np.ndim(end) else float(given[0])
    classes, which = Censoring(*ends).classes()
    if any(low >= high for low, high in classes):
        # Narrow windows that move leave a class no reading to learn from. They limit means alone.
        classes, which = (shared,), None
    limits = np.array(classes).T[:, [0] if which is None else which, None]
    return np.broadcast_to(limits, (2, len(table), 1))


def joined(limits: Limits, censored: Any) -> Any:
    """The user's `censored`, with the limits that the readings reach."""
    reached = [float(side[0]) if (side == side[0]).all() else side for side in limits[..., 0]]
    if censored is None:
        return tuple(reached)
    if not is_pair(censored):
        return censored  # For the model to refuse.
    ends = zip(reached, censored, strict=True)
    fitting = ((), (limits.shape[1],))
    return tuple(
        limit if np.isfinite(limit).any() and np.shape(end) in fitting else end
        for limit, end in ends
    )


def _at_piles(table: Floats, readings: Readings, scale: Scale) -> tuple[float, float]:
    least, most = np.fmin.reduce(table, axis=None), np.fmax.reduce(table, axis=None)
    pile = max(_LEAST_SHARE * readings.count.sum(), 3)
    lower, upper = -math.inf, math.inf
    # A pile of zeros is what the readings are, not where they stop.
    piles = [least and np.count_nonzero(table == least) >= pile]
    piles.append(most and np.count_nonzero(table == most) >= pile)
    if not (any(piles) and readings.sd):
        return lower, upper
    if (ratings := Ratings.of(table)) and (ends := _rating_limits(table, ratings, readings)):
        return ends
    if len(some_values(table)) >= _FEWEST_VALUES:
        pooled = Observations(readings.table[~np.isnan(readings.table)], readings.sd)
        recording = recognise(pooled, Normal(sd=readings.sd), scale, None)
        floors, ceilings = (
            scale.inverse(np.array([limit.at for limit in limits if found]))
            for limits, found in zip((recording.floors, recording.ceilings), piles, strict=True)
        )
        lower, upper = floors.max(initial=lower), ceilings.min(initial=upper)
        # Float noise, as from a transform and back, must not put a pile just inside its limit.
        at = scale.forward(np.array([lower, upper])) + recording.margin * np.array([1, -1])
        if len(floors):
            lower = np.max(table, where=readings.table <= at[0], initial=least)
        if len(ceilings):
            upper = np.min(table, where=readings.table >= at[1], initial=most)
        # Half a limit is followed by the limit itself, however common the error makes that value.
        following = np.min(table, where=table > least + 1e-6 * abs(least), initial=np.inf)
        if len(floors) == 1 and math.isclose(following, 2 * least, rel_tol=1e-6):
            lower = min(lower, following)
    return float(lower), float(upper)


def may_be_clipped(readings: Readings) -> bool:
    """Whether the readings stop at zero, are no counts, and have an error that stops growing."""
    table = readings.table
    if readings.exact_zeros or len(readings.repeated) < _CLIPPED_SUBJECTS or np.nanmin(table):
        return False
    zeros, values = np.count_nonzero(table == 0) / readings.count.sum(), some_values(table)
    if not _LEAST_SHARE < zeros < _MOST_CLIPPED or len(values) < LEVELS.stop:
        return False
    positive = np.where(table > 0, table, np.nan)
    beside, apart = table[(table > 0) & (table == 0).any(axis=1, keepdims=True)], steps(positive)
    if beside.size and apart.size and np.median(beside) > _CLIPPED_REACH * np.median(apart):
        return False
    levels, sds = readings.by_level(4)
    whole = (values % 1 == 0).all() and sds[3] ** 2 < _GROWTH * levels[3]
    return bool(sds[3] < _GROWTH * sds[2] and not (whole and vary_as_counts(table, values[-1])))


def _rating_limits(
    table: Floats, ratings: Ratings, readings: Readings
) -> tuple[float, float] | None:
    (least, most), (low, high), step = ratings.ends, ratings.closed, ratings.lattice.step
    if not least:
        # Successes out of a few trials are whole numbers, or shares of one or of a hundred.
        counted = np.isclose([step, most, most], [1, 1, 100]).any()
        if counted and vary_as_successes(np.round(table / step), round(most / step)):
            return -math.inf, math.inf
        low = low and not readings.exact_zeros
    return (least if low else -math.inf, most if high else math.inf) if low or high else None


def rounded(table: Floats, limits: Limits, sd: float) -> tuple[Floats, Grain | None, list[str]]:
    """The table with every reading on its lattice, if the rounding is coarse, and any notes."""
    inside = (table > limits[0]) & (table < limits[1])
    values = np.sort(table[inside])
    # So few ratings may lie between the ends that no lattice would be recognised in them.
    ratings = Ratings.of(table) if np.isfinite(limits).any() and inside.any() else None
    rounding = ratings.rounding if ratings else _recognised(values, sd)
    if (grain := Grain.of(rounding)) is None:
        return table, None, []
    if (values == 0).any() and grain.snapped(np.zeros(1))[0]:
        return table, None, []
    filled = _filled_in(table, values, rounding)
    note = f"{filled.sum()} readings were filled in with one value. They are taken as missing."
    table = np.where(filled, np.nan, np.where(inside, grain.snapped(table), table))
    return table, grain, [note] * bool(filled.any())


def evened(table: Floats, sd: float) -> Floats:
    """With units that were converted and rounded again back on their steps, so that means tie."""
    for rows in (some_subjects(table), table):  # The first spares most tables a sort.
        lattices = _recognised(np.sort(rows[~np.isnan(rows)]), sd).lattices if sd else ()
        if len(lattices) != 1 or not (one := lattices[0]).even or one.slack <= SLACK * one.step:
            return table
    return np.where(one.holds(table), one.nearest(table), table)


def _recognised(ordered: Floats, sd: float) -> Rounding:
    nonzero = ordered[ordered != 0]
    apart = max(int(_COMMON * len(nonzero)), 2)
    if not (nonzero[apart:] - nonzero[:-apart] <= _TIED * sd).any():
        return Rounding()
    # Zeros at an end may be a pile of their own. A hole among other values would hide heaps.
    shown = ordered if ordered[0] < 0 < ordered[-1] else nonzero
    return recognise(Observations(shown, sd, may_be_constant=True), Normal(sd=sd), Scale()).rounding


def _filled_in(table: Floats, ordered: Floats, rounding: Rounding) -> Mask:
    """The readings that share a value near the mean, if it is most of those on no lattice."""
    loose = ordered[rounding.catchment(ordered) == 0]
    if len(loose) >= _FEWEST_FILLED:
        value, (low, high) = loose[len(loose) // 2], np.quantile(ordered, [0.25, 0.75])
        near = abs(value - np.nanmean(table)) < _NEAR_MEAN * (high - low)
        if near and np.mean(loose == value) > 0.5:
            return np.asarray(table == value)
    return np.zeros(table.shape, bool)


def on_points(values: Floats, grain: Grain) -> Floats:
    """With those on the lattice that were only printed to a few decimals, as limits may be."""
    finite = np.where(np.isfinite(values), values, grain.origin + grain.step / 2)
    points = grain.origin + grain.step * np.rint((finite - grain.origin) / grain.step)
    return np.where(np.abs(points - finite) < PRINTED * grain.step, points, values)


def completed(table: Floats, limits: Limits, law: ReadingLaw, fitted: Subjects) -> Floats:
    """The table with draws in place of censored readings, but for subjects who have no other."""
    result = table.copy()
    count = np.count_nonzero(~np.isnan(table), axis=1)
    each = [(side, limit) for side in (0, 1) for limit in np.unique(limits[side]).tolist()]
    for upper, limit in (pair for pair in each if math.isfinite(pair[1])):
        side = 2 * upper - 1
        past = (side * table >= side * limit) & (limits[upper] == limit)
        donated = (side * fitted.table >= side * limit) & (fitted.limits[upper] == limit)
        rows = _in_order(table, past, past.any(axis=1) & (past.sum(axis=1) < count))
        donors = _in_order(fitted.table, donated, donated.sum(axis=1) > 0)
        if len(rows) and len(donors):
            # In a large table, only some subjects were fitted. Each has the level of those like it.
            like = donors[np.arange(len(rows)) * len(donors) // len(rows)]
            result[rows] = _drawn(result[rows], past[rows], law, fitted, like, limit, side)
    return result


def _in_order(table: Floats, past: Mask, chosen: Mask) -> Indices:
    rows = np.flatnonzero(chosen)
    if not len(rows):
        return rows
    share = past[rows].sum(axis=1) / np.count_nonzero(~np.isnan(table[rows]), axis=1)
    return rows[row_order(share, np.nanmean(table[rows], axis=1), np.nanstd(table[rows], axis=1))]


def _drawn(
    table: Floats,
    past: Mask,
    law: ReadingLaw,
    fitted: Subjects,
    like: Indices,
    limit: float,
    side: int,
) -> Floats:
    """With readings past the limit, at levels from the subjects' posteriors. The draws are even."""
    number, row = np.arange(1, len(table) + 1), past.nonzero()[0]
    uniform = (number * TURNS[0] + 0.5) % 1
    node = sum(column[like] < uniform for column in fitted.posterior.cumsum(axis=1).T[:-1])
    x, turn = fitted.levels[like, node][row], (past.cumsum(axis=1)[past] - 1) % (len(TURNS) - 1)
    uniform = (number[row] * TURNS[1 + turn] + 0.5) % 1
    levels, which = np.unique(x, return_inverse=True)
    limit -= side * law.grain.step / 1000 if law.grain else 0.0
    if len(x) > _QUANTILES * len(levels):
        middles = (np.arange(_QUANTILES) + 0.5) / _QUANTILES
        quantiles = _quantiles(law, levels[:, None], middles, limit, side)
        draws = quantiles[which, (uniform * _QUANTILES).astype(np.intp)]
    else:
        draws = _quantiles(law, x, uniform, limit, side)
    table[past] = law.grain.snapped(draws) if law.grain else draws
    return table


def _quantiles(law: ReadingLaw, x: Floats, chance: Floats, limit: float, side: int) -> Floats:
    """Of a reading past the limit, at the level `x`."""
    below = law.below(np.array(limit), x)
    wanted = chance * below if side < 0 else 1 - chance * (1 - below)
    far = side * np.maximum(side * x, side * limit) + side * _REACH * law.sd(x)
    low, high = np.sort([np.maximum(far, 0.0) if law.positive else far, far * 0 + limit], axis=0)
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        short = law.below(middle, x) < wanted
        low, high = np.where(short, middle, low), np.where(short, high, middle)
    return np.asarray((low + high) / 2)

"""Values in a table that are no readings: codes, fills, and zeros that stand for either."""

import math
from typing import Any

import numpy as np

from deconvstats._arrays import Floats, Mask
from deconvstats._data.checks import as_floats
from deconvstats._data.recording.censoring import is_pair
from deconvstats._data.recording.gaps import codes, is_inner_code, may_be_code
from deconvstats._wording import say
from deconvstats.errors.reading_tables.float_noise import without_float_noise
from deconvstats.errors.readings import Readings, distinct, some_subjects, steps

#: A value that was filled in occurs this often among so many, within this many interquartile ranges
#: of the mean or median, and this share of a step from where rounding would put it.
_FEWEST_FILLED, _FILL_VALUES, _NEAR_CENTRE, _OFF_STEP = 3, 20, 0.2, 0.01
#: Beside a fill, other readings lie as far from it as any do. Beside a real peak, under this share.
_NEARER = 0.7
#: Heaps beside it have each this share of its rows, and together more rows than chance would tie.
#: Converted units that were rounded again leave their distances this uneven.
_SIBLING, _FEWEST_HEAPED, _UNEVEN = 0.02, 8, 0.05
#: A code for failures has about half of its subjects' readings on the far side of the median.
_ANYWHERE = 0.3
#: One value that fills many columns shows in the first few.
_MOST_COLUMNS = 12
#: Zeros are codes if they are rarer than this, and this many error sds from their subject's level.
_RARE, _FAR = 0.05, 5.0
#: More of them are if they lie further: amounts that are zero on some days vary more than that.
_FREQUENT, _FARTHER = 0.35, 10.0
#: Pay, fees and counts may be as steady, but their subjects differ by large factors. So more
#: codes than this need a median that is so many interquartile ranges above zero, as a pulse has.
_MANY, _NARROW = 0.11, 3.0
#: They are not if this many pairs of their subjects' other readings typically differ by their level
#: over the second, however steady the subjects without zeros are.
_FEWEST_PAIRS, _AS_AMOUNTS = 10, 3.0
#: Zeros lie below a limit if at least so many subjects have them beside other readings, and if
#: this share of those readings are within this many error sds of the least.
_FEWEST_MIXED, _MOSTLY, _FLICKER = 4, 0.7, 2.5
#: In standard errors.
_CLEAR = 3.5


def without_codes(
    table: Floats, censored: Any = None, true_zeros: bool = False
) -> tuple[Floats, list[str]]:
    """With no value that is not a reading, but for any past the limits in `censored`."""
    ends = zip((-1, 1), censored if is_pair(censored) else (None, None), strict=True)
    sides = tuple(side for side, end in ends if _is_open(end))
    table, coded = _coded(without_float_noise(table), sides)
    some = some_subjects(table)[:, :_MOST_COLUMNS]
    coded = np.append(coded, _inner_codes(some))
    filled = np.concatenate([_fill(some, k) for k in range(some.shape[1])])
    notes = []
    for cause, marks in {"are codes": coded, "were filled in": filled}.items():
        if len(marks):
            notes.append(missing_note(lost := np.isin(table, marks), cause, marks))
            table = np.where(lost, np.nan, table)
    table, more = _without_zero_codes(table) if -1 in sides and not true_zeros else (table, [])
    return table, notes + more


def missing_note(lost: Mask, cause: str, marks: Floats) -> str:
    listed = ", ".join(f"{k:g}" for k in np.unique(marks))
    return f"{lost.sum()} readings {cause}: {listed}. They are taken as missing."


def _is_open(end: Any) -> bool:
    return end is None or not np.isfinite(as_floats(end, "censored")).any()


def _coded(table: Floats, sides: tuple[int, ...]) -> tuple[Floats, Floats]:
    """The codes for missing readings, and the table with those for censored ones at their limit."""
    least, most = (each.reduce(table, axis=None, initial=np.nan) for each in (np.fmin, np.fmax))
    if not (may_be_code(least) or may_be_code(most)):
        return table, np.empty(0)
    values, rows = distinct(table)
    coded = codes(values, rows, sides, at_cliffs=True)
    if not coded.any():
        return table, values[coded]
    # One digit may also be the top of a scale, as seven days a week is.
    digit, real = (values > 0) & (values < 10), ~(np.isin(table, values[coded]) | np.isnan(table))
    for k in np.flatnonzero(coded & (digit | ~codes(values, rows, sides))):
        coded[k] = _strike_anywhere(table, values[k], real)
        if not (coded[k] or digit[k]):
            edge = values[k].clip(table[real].min(), table[real].max())
            table = np.where(table == values[k], edge, table)
    return table, values[coded]


def _inner_codes(table: Floats) -> Floats:
    """Piles such as 999 that lie among long-tailed readings, and go with readings of any size."""
    values, rows = distinct(table)
    if len(values) < _FILL_VALUES:
        return values[:0]
    tall = values[1:-1][(rows[1:-1] > 3 * np.maximum(rows[:-2], rows[2:]) + 2)]
    piles = filter(is_inner_code, tall)
    return np.array([x for x in piles if not _is_level(x, table, (table == x).sum(0).argmax())])


def _strike_anywhere(table: Floats, code: float, real: Mask) -> bool:
    """Whether the readings beside a code are no nearer to it than others. Past a limit they are."""
    beside = table[real & (table == code).any(axis=1, keepdims=True)]
    middle = np.median(table[real])
    # A limit would also have split some subjects' readings.
    sides = np.sign((beside - middle) * (code - middle))
    return bool(np.sum(1 - sides) / 2 >= _ANYWHERE * len(beside))


def _fill(table: Floats, k: int) -> Floats:
    """A value at the centre of column `k` that is too common for chance, and is no real reading."""
    column = table[~np.isnan(table[:, k]), k]
    values, rows = np.unique(column, return_counts=True)
    if len(values) < _FILL_VALUES or rows[1:-1].max() < _FEWEST_FILLED:
        return values[:0]
    # The fill itself may leave the two narrowest gaps.
    steps = (values[1:-1] - values[1]) / np.partition(np.diff(values), 2)[2]
    off = np.abs(steps - np.rint(steps)) > _OFF_STEP
    lone = off.sum() == 1
    top = 1 + int((off if lone else rows[1:-1]).argmax())
    value, tied = values[top], np.delete(rows, top)[1:-1].max()
    rest = column[column != value]
    low, middle, high = np.quantile(rest, [0.25, 0.5, 0.75])
    central = np.abs(value - np.array([middle, rest.mean()])).min() < _NEAR_CENTRE * (high - low)
    if not (value and central and rows[top] >= _FEWEST_FILLED):
        return values[:0]
    if lone or (off.any() and tied == 1):  # No reading could have given it so often.
        return values[[top]]
    # An end is no limit's pile if it is one step away, as the next commonest value is.
    steady = np.abs(values[1:-1][rows[1:-1] == tied] - value).min()
    tied = rows[[0, -1]][np.isclose(np.abs(values[[0, -1]] - value), steady)].max(initial=tied)
    real = rows[top] <= 3 * tied + 2 or _is_level(value, table, k) or _between_heaps(value, table)
    return values[:0] if real else values[[top]]


def _is_level(value: float, table: Floats, k: int) -> bool:
    """Whether the subjects who have it in column `k` read near it in the others too."""
    distances = np.abs(np.delete(table, k, axis=1) - value)
    own = distances[table[:, k] == value]
    return not (own > 0).any() or bool(np.nanmean(own) < _NEARER * np.nanmean(distances))


def _between_heaps(pile: float, table: Floats) -> bool:
    """Whether two other values stand out, equally far to each side of this one."""
    offsets, rows = distinct(table - pile)
    beside = np.pad(rows, 1)
    tall = (rows > 2 * np.maximum(beside[:-2], beside[2:])) & (offsets != 0)
    tall &= rows > _SIBLING * rows[offsets == 0]
    # The other columns' fills lie close by.
    tall &= np.abs(offsets) > np.average(np.abs(offsets), weights=rows)
    mirrored = np.isclose(offsets[tall, None], -offsets[tall], rtol=_UNEVEN, atol=0)
    return bool((mirrored & (rows[tall, None] + rows[tall] >= _FEWEST_HEAPED)).any())


def _without_zero_codes(table: Floats) -> tuple[Floats, list[str]]:
    """Zeros that stand for "not detected" go to the limit, and those for "failed" are missing."""
    if np.fmin.reduce(table, axis=None, initial=np.inf) != 0:
        return table, []
    zero, positive = (table == 0).any(axis=1), (table > 0).sum(axis=1)
    mixed, clean = zero & (positive > 0), table[~zero & (positive > 1)]
    if not mixed.any() or len(clean) < 10:
        return table, []
    readings = Readings(clean)
    if limit := _limit_above_zeros(table, mixed, readings):
        note = f"Readings of zero are taken as below a detection limit of {limit:.4g}."
        return np.where(table == 0, limit, table), [note]
    if not _zeros_are_codes(table, mixed, readings):
        return table, []
    note = (
        f"{np.count_nonzero(table == 0)} readings of zero lie too far from their subjects' "
        "other readings to be errors. All are taken as missing. If they are real, a model of "
        f"one table of readings keeps them with {say('true_zeros=True')}."
    )
    return np.where(table == 0, np.nan, table), [note]


def _limit_above_zeros(table: Floats, mixed: Mask, clean: Readings) -> float:
    """The least positive reading, if it is far from zero and subjects flicker between the two.

    The `mixed` subjects have zeros beside other readings, and the `clean` ones have no zeros.
    """
    if mixed.sum() < _FEWEST_MIXED:
        return 0.0
    positive = table > 0
    values = np.unique(table[positive])
    least, step = float(values[0]), np.diff(values).min(initial=np.inf)
    sd = clean.by_level(min(len(clean.table) // 10, 4))[1][0]
    if least < max(sd, 1.5 * step):
        return 0.0
    # Readings that fail at random do so as often at any level.
    near = table < least + _FLICKER * sd
    among_mixed, overall = near[positive & mixed[:, None]].mean(), near[positive].mean()
    # Under a wide error most readings are near, but the mixed subjects are still the lower ones.
    own = np.mean(table[mixed], axis=1, where=positive[mixed])
    lower = np.sign(np.median(clean.mean) - own).sum() > _CLEAR * math.sqrt(len(own))
    lower &= least > _FAR * max(sd, np.median(np.diff(values, prepend=0)))
    # So are those who are often idle, but they lie far above the least.
    lower &= among_mixed > _MOSTLY / 2
    return least * bool(among_mixed > max(_MOSTLY, (1 + overall) / 2) or lower)


def _zeros_are_codes(table: Floats, mixed: Mask, clean: Readings) -> bool:
    """Whether zeros stand for readings that failed: no error carries their subjects that far."""
    zero, positive = table == 0, table > 0
    if (share := zero.sum() / positive.sum()) > _FREQUENT:
        return False
    low, middle, high = np.quantile(table[positive], [0.25, 0.5, 0.75])
    if share > _MANY and middle < _NARROW * (high - low):
        return False
    level = np.nanmedian(table[mixed][positive[mixed]])
    own = steps(np.where(positive, table, np.nan)[mixed])
    if len(own) >= _FEWEST_PAIRS and level < _AS_AMOUNTS * np.median(own):
        return False
    sds = clean.by_level(min(len(clean.table) // 10, 10))
    # Rounded readings that agree show no spread, yet the next value is within the error's reach.
    step = np.median(np.diff(np.unique(table[zero | positive])))
    return bool(
        level > (_FARTHER if share > _RARE else _FAR) * max(np.interp(level, *sds), step / 2)
    )

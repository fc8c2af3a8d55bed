"""What in a table of readings is not measurement error: codes, exact zeros and offsets."""

import math
from typing import Any

import numpy as np

from deconvstats._arrays import Floats, Indices, Mask
from deconvstats._data.recording.gaps import codes
from deconvstats._data.scale import Scale
from deconvstats.errors.readings import Readings, some_subjects, some_values

#: A value that was filled in occurs this often among so many, within this many interquartile ranges
#: of the mean or median, and this share of a step from where rounding would put it.
_FEWEST_FILLED, _FILL_VALUES, _NEAR_CENTRE, _OFF_STEP = 3, 20, 0.2, 0.01
#: A code for failures has about half of its subjects' readings on the far side of the median.
_ANYWHERE = 0.3
#: One value that fills many columns shows in the first few.
_MOST_COLUMNS = 12
#: Zeros are codes if they are rarer than this, and this many error sds from their subject's level.
_RARE, _FAR = 0.05, 5.0
#: More of them are if they lie further: amounts that are zero on some days vary more than that.
_FREQUENT, _FARTHER = 0.35, 10.0
#: Zeros lie below a limit if at least so many subjects have them beside other readings, and if
#: this share of those readings are within this many error sds of the least.
_FEWEST_MIXED, _MOSTLY, _FLICKER = 4, 0.7, 2.5
#: In standard errors.
_CLEAR = 3.5
#: Steps are coarse above this many error sds. Readings that left them would pass for many piles.
_COARSE = 0.75
#: Subjects with nothing but zeros are exact if they are this many times those with some zeros.
_PILE = 3
#: Columns' offsets that explain less of the variance within subjects change its sd by under 1%.
_NOTICEABLE = 0.02
#: With more occasions than this, the noise in their offsets is allowed for.
_MANY_OCCASIONS = 20


def repaired(
    table: Floats, weights: Floats | None = None, occasions: Indices | None = None
) -> tuple[Readings, list[str]]:
    """Readings in their own units with every repair made, and a sentence on each."""
    table, notes = without_codes(table)
    readings = Readings(table, zeros_are_exact(table), weights)
    _, readings, more = levelled(table, readings, Scale(), occasions)
    return readings, notes + more


def without_codes(table: Floats, censored: Any = None) -> tuple[Floats, list[str]]:
    """With no value that is not a reading, but for any past the limits in `censored`."""
    pair = isinstance(censored, tuple | list | np.ndarray) and len(censored) == 2
    ends = zip((-1, 1), censored if pair else (None, None), strict=True)
    sides = tuple(side for side, end in ends if end is None or np.array_equal(end, side * math.inf))
    some = some_subjects(table)
    values, counts = np.unique(some[~np.isnan(some)], return_counts=True)
    rows = counts.astype(np.float64)
    coded = codes(values, rows, sides, at_cliffs=True)
    for k in np.flatnonzero(coded & ~codes(values, rows, sides)) if coded.any() else []:
        real = ~(np.isin(table, values[coded]) | np.isnan(table))
        if not _strike_anywhere(table, values[k], real):
            edge = values[k].clip(table[real].min(), table[real].max())
            table, coded[k] = np.where(table == values[k], edge, table), False
    found = {
        "are codes": values[coded],
        "were filled in": np.concatenate([_fill(column) for column in some.T[:_MOST_COLUMNS]]),
    }
    notes = []
    for cause, marks in found.items():
        if len(marks):
            lost, listed = np.isin(table, marks), ", ".join(f"{k:g}" for k in np.unique(marks))
            notes.append(f"{lost.sum()} readings {cause}: {listed}. They are taken as missing.")
            table = np.where(lost, np.nan, table)
    table, more = _without_zero_codes(table) if censored is None else (table, [])
    return table, notes + more


def _strike_anywhere(table: Floats, code: float, real: Mask) -> bool:
    """Whether the readings beside a code are no nearer to it than others. Past a limit they are."""
    beside = table[real & (table == code).any(axis=1, keepdims=True)]
    middle = np.median(table[real])
    return bool(np.sum((beside - middle) * (code - middle) < 0) > _ANYWHERE * len(beside))


def _fill(column: Floats) -> Floats:
    """Its commonest value, if that lies at its centre and is not rounded as the others are."""
    column = column[~np.isnan(column)]
    values, rows = np.unique(column, return_counts=True)
    if len(values) < _FILL_VALUES or rows[1:-1].max() < _FEWEST_FILLED:
        return values[:0]
    top = 1 + int(rows[1:-1].argmax())
    value, others = values[top], np.delete(values, top)
    rest = column[column != value]
    low, middle, high = np.quantile(rest, [0.25, 0.5, 0.75])
    central = np.abs(value - np.array([middle, rest.mean()])).min() < _NEAR_CENTRE * (high - low)
    tied = np.delete(rows, top)[1:-1].max()
    steps = (value - others[1]) / np.median(np.diff(others[1:-1]))
    alone = tied == 1 or (rows[top] > 3 * tied and abs(steps - round(steps)) > _OFF_STEP)
    return values[top : top + bool(value and central and alone)]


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
        "other readings to be errors. All are taken as missing."
    )
    return np.where(table == 0, np.nan, table), [note]


def levelled(
    table: Floats, readings: Readings, scale: Scale, occasions: Indices | None = None
) -> tuple[Floats, Readings, list[str]]:
    """The table and its working `readings`, less any offsets of the occasions or the columns."""
    kind = "columns" if occasions is None else "occasions"
    occasions = np.arange(table.shape[1]) if occasions is None else occasions
    if (offsets := occasion_offsets(readings, occasions)) is None:
        return table, readings, []
    step = _coarse_step(readings)
    if np.ptp(offsets) < step:  # The rounding then matters more, and is modelled only if it stays.
        return table, readings, []
    note = (
        f"The readings' {kind} differ on average, by up to {np.ptp(offsets):.3g}. Each is "
        "brought to their common mean."
    )
    table = _without_offsets(readings, offsets[occasions], scale, bool(step))
    return table, readings.with_table(scale.checked_forward(table, "readings")), [note]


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
    return least * bool(among_mixed > max(_MOSTLY, (1 + overall) / 2) or lower)


def _zeros_are_codes(table: Floats, mixed: Mask, clean: Readings) -> bool:
    """Whether zeros stand for readings that failed: no error carries their subjects that far."""
    zero, positive = table == 0, table > 0
    if (share := zero.sum() / positive.sum()) > _FREQUENT:
        return False
    level = np.nanmedian(table[mixed][positive[mixed]])
    sds = clean.by_level(min(len(clean.table) // 10, 10))
    # Rounded readings that agree show no spread, yet the next value is within the error's reach.
    step = np.median(np.diff(np.unique(table[zero | positive])))
    return bool(
        level > (_FARTHER if share > _RARE else _FAR) * max(np.interp(level, *sds), step / 2)
    )


def zeros_are_exact(table: Floats) -> bool:
    """Whether subjects who read zero do so every time, which an error would not allow."""
    if not (zero := table == 0).any():
        return False
    zeros, count = zero.sum(axis=1), (~np.isnan(table)).sum(axis=1)
    always, sometimes = (zeros == count) & (count > 1), (zeros > 0) & (zeros < count)
    others = np.count_nonzero((count > 1) & ~always)
    return bool(others >= 3 and always.sum() > _PILE * (sometimes.sum() + 1))


def occasion_offsets(readings: Readings, occasions: Indices) -> Floats | None:
    """By least squares within subjects, if they are clear and noticeable.

    `occasions` numbers the cells of the table, or its columns.
    """
    count, weights = int(occasions.max()) + 1, readings.weights
    if count < 2:
        return None
    residual = readings.of_repeated(readings.table - readings.mean[:, None])
    present = ~np.isnan(residual)
    residual[~present] = 0.0
    occasions = occasions if occasions.ndim == 1 else readings.of_repeated(occasions)

    def by_occasion(cells: Floats | Mask) -> Floats:
        sums = np.einsum("i,ij->j" if occasions.ndim == 1 else "i,ij->ij", weights, cells)
        return np.asarray(np.bincount(occasions.ravel(), sums.ravel(), count), np.float64)

    excess, sizes = by_occasion(residual), by_occasion(present)
    freedom, total = np.count_nonzero(sizes) - 1, weights @ readings.squares
    # About the 99.99% point of chi-square.
    least = max((freedom + 4 * math.sqrt(2 * freedom) + 9) * readings.sd**2, _NOTICEABLE * total)
    if 4 * (excess**2 / np.maximum(sizes, 1)).sum() <= least:  # Saves solving for clean readings.
        return None
    from scipy import sparse
    from scipy.sparse.linalg import cg

    subject, when = present.nonzero()[0], np.broadcast_to(occasions, present.shape)[present]
    roots = np.sqrt(weights / (readings.freedom + 1))
    visits = sparse.csr_array((roots[subject], (subject, when)), (len(roots), count))
    gram = sparse.diags_array(sizes) - visits.T @ visits
    # With this preconditioner, the offsets of the readings sum to zero.
    inverse = sparse.diags_array(1 / np.where(sizes > 0, sizes, 1.0))
    offsets = cg(gram, excess / readings.sd, rtol=1e-11, maxiter=500, M=inverse)[0] * readings.sd
    if (explained := excess @ offsets) <= least:
        return None
    if freedom > _MANY_OCCASIONS:  # Their offsets have taken up some of the error, which is left.
        noise = freedom * (total - explained) / max(readings.total_freedom - freedom, 1)
        offsets *= 1 - math.sqrt(np.clip(noise / explained, 0.0, 1.0))
    return np.asarray(offsets, np.float64)


def _coarse_step(readings: Readings) -> float:
    """The usual gap between the distinct readings, or zero if it is small beside the error."""
    values, size = some_values(readings.table), some_subjects(readings.table).size
    step = float(np.median(np.diff(values)))
    return step * (step > _COARSE * readings.sd and 3 * len(values) < size)


def _without_offsets(readings: Readings, offsets: Floats, scale: Scale, coarse: bool) -> Floats:
    """The table in the user's units, with the same overall mean. `offsets` are its cells'."""
    table, rows, weights = readings.table, readings.repeated, readings.weights[:, None]
    moved = table - offsets
    if scale.name:
        lost = np.nansum(weights * (scale.inverse(table[rows]) - scale.inverse(moved[rows])))
        return scale.inverse(moved + lost / np.nansum(weights * scale.slope(moved[rows])))
    if readings.exact_zeros:
        moved[table == 0] = 0.0
    level = np.nansum(weights * table[rows]) / (readings.total_freedom + weights.sum())
    if np.nanmin(table) < 0 or (factors := 1 + offsets / level).min() <= 0:
        return moved
    # Readings that cannot be negative may differ by a factor instead, which keeps their zeros.
    zeros = not readings.exact_zeros and np.nanmin(table) == 0
    scaled = table / factors
    better = not coarse and _within(scaled[rows]) < _within(moved[rows])
    return scaled if zeros or better else moved


def _within(table: Floats) -> float:
    return float(np.nanvar(table, axis=1).sum())

"""What in a table of readings is not measurement error: refunds, idle days and offsets."""

import math

import numpy as np

from deconvstats._arrays import Floats, Indices, Mask
from deconvstats._data.scale import Scale
from deconvstats.errors.readings import (
    Readings,
    distinct,
    effective,
    some_subjects,
    some_values,
    tamed,
)

#: Steps are coarse above this many error sds. Readings that left them would pass for many piles.
_COARSE = 0.75
#: Idle days are this many times the readings of any other value.
_PILE = 3
#: Columns' offsets that explain less of the variance within subjects change its sd by under 1%.
_NOTICEABLE = 0.02
#: With more occasions than this, the noise in their offsets is allowed for.
_MANY_OCCASIONS = 20
#: Zeros are shifted only if a factor leaves this many times the variance, as it does in ages.
_FAR_BETTER = 4.0
#: Negative readings among amounts need no law of their own under this share of the rest. Under the
#: second they get none if they are too few to show one, which is fewer than the third in effect.
_SLIGHT_REFUNDS, _SMALL_REFUNDS, _FEWEST_REFUNDS = 0.01, 0.1, 10.0
#: If one value has this share of the other readings, the zeros may be those that fell short of it.
_ONE_STEP = 0.2
#: Readings are wide if this share lie past so many steps. Idle days are then this many times any
#: value.
_WIDE_SHARE, _WIDE_STEPS, _WIDE_PILE = 0.15, 2.5, 2.0
#: Idle days are this share of all, at least.
_LEAST_IDLE = 0.03
_FLOAT_NOISE = 1e-7


def without_refunds(table: Floats) -> tuple[Floats, list[str]]:
    """Amounts that are often zero, with a few refunds taken off their subjects' other readings."""
    if not ((negative := table < 0).any() and has_idle_days(table)):
        return table, []
    most = _SLIGHT_REFUNDS if many_refunds(table) else _SMALL_REFUNDS
    if -table[negative].sum() > most * tamed(table[table > 0]).sum():
        return table, []
    note = f"{negative.sum()} refunds, whose sign is not that of the amounts, are taken off those."
    spent = table.clip(0.0)
    net, gross = (np.nansum(each, axis=1, keepdims=True) for each in (table, spent))
    return spent * (net.clip(0.0) / np.where(gross > 0, gross, 1.0)), [note]


def many_refunds(table: Floats) -> bool:
    """Whether there are enough to show a law, with no wild one that outweighs the rest."""
    sizes = -table[table < 0]
    return bool(sizes.size and effective(sizes).sum() > _FEWEST_REFUNDS)


def has_idle_days(table: Floats) -> bool:
    """Whether subjects who read zero at times do so far more often than rounding would."""
    if not (zero := table == 0).any():
        return False
    idle = np.count_nonzero(zero & (np.abs(table) > 0).any(axis=1, keepdims=True))
    values, counts = distinct(table)
    others = counts[values != 0]
    sizes, tallest = np.abs(values[values != 0]), others.max(initial=0)
    # Readings that reach several steps from zero have an error too wide to round to it so often.
    far = sizes > _WIDE_STEPS * sizes.min(initial=np.inf)
    wide = others[far].sum() > _WIDE_SHARE * others.sum()
    if tallest > _ONE_STEP * others.sum() and not wide:
        return False
    return bool(idle > max((_WIDE_PILE if wide else _PILE) * tallest, _LEAST_IDLE * counts.sum()))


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
    moved = readings.with_table(scale.checked_forward(table, "readings"))
    if moved.sd < _FLOAT_NOISE * readings.sd:  # The offsets were all, as they are in ages.
        table = 0 * table + scale.inverse(moved.mean)[:, None]
        moved = readings.with_table(scale.checked_forward(table, "readings"))
    return table, moved, [note]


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
    by_factor, by_shift = _within(scaled[rows]), _within(moved[rows])
    better = by_factor < _FAR_BETTER * by_shift if zeros else not coarse and by_factor < by_shift
    return scaled if better else moved


def _within(table: Floats) -> float:
    return float(np.nanvar(table, axis=1).sum())

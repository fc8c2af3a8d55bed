"""The check that every column in a table of readings measures the same quantity.

Valid columns may be shifted or scaled by their occasions, hardly agree, be mostly zero, or be read
only for chosen subjects. So a column is refused only if it differs both by far and beyond chance.
"""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from deconvstats._arrays import Floats, Indices, Mask
from deconvstats._wording import position_of_column
from deconvstats.errors.reading_tables.codes import without_codes

#: Valid columns show each kind of evidence about this rarely, and that is as many standard errors.
_CHANCE, _CLEAR = 1e-6, 4.75
#: More rows add nothing to evidence that must be overwhelming, and fewer cannot give it.
_MOST_ROWS, _FEWEST_ROWS = 4000, 8
#: How many of a column's neighbours are asked how well readings agree.
_WITNESSES = 6
#: Columns whose ranks correlate this well measure one thing, if on different scales.
_AGREEING = 0.7
#: One column's middle half over nearly the whole of another. For normal columns these are ratios of
#: sds of 5 and, where they agree and so may differ by an occasion's factor, of 14.
_WIDER, _WIDER_IF_AGREEING = 1.5, 4.0
#: Gaps between medians: in whole ranges (9 sds) alone, and in middle halves (2 sds) if the column
#: also agrees poorly.
_FAR_APART, _APART = 2.0, 1.5
#: A column's correlation with two others over theirs, where it is poor and where next to none.
_POOR, _NONE = 0.7, 0.25
#: A value that this share of a column has is a pile, such as zero, on which another may lie wholly.
_PILE = 0.1
#: Where a row's readings span this many steps of rounding, a real one matches a given value less
#: than half the time. So this many such rows that all match are beyond chance.
_STEPS, _MATCHES = 4, 20
#: Means of adjacent columns are sought among at most this many, since their number is its square.
_MOST_ADJACENT = 16


def check_columns(table: Floats, labels: Sequence[Any] | None, role: str) -> None:
    """`table` is subjects by readings, and `role` is what the user knows it as."""

    def label(number: int) -> str:
        given = None if labels is None else labels[number]
        return str(position_of_column(number)) if given in (None, "", number) else repr(given)

    if derived := _derived(table[:: len(table) // _MOST_ROWS + 1]):
        number, sources = derived
        raise ValueError(
            f"In {role}, column {label(number)} is {'the mean' if sources[1:] else 'a copy'} of "
            f"{', '.join(map(label, sources[:6]))}{' and more' * bool(sources[6:])}. It is no new "
            "reading, and would make the error seem smaller. Leave it out."
        )
    table = without_codes(table)[0]  # Failed readings may all be in one column.
    some = table[:: len(table) // _MOST_ROWS + 1]
    counts = np.count_nonzero(~np.isnan(some), axis=0)
    filled = np.flatnonzero(counts >= _FEWEST_ROWS).tolist()
    columns = [_Column(k, table[:, k], some[:, k]) for k in filled]
    # Each group is led by its fullest column.
    groups: list[list[_Column]] = []
    for column in sorted(columns, key=lambda column: -counts[column.number]):
        if group := next((g for g in groups if not _difference(column, g[0], columns)), None):
            group.append(column)
        else:
            groups.append([column])
    if len(groups) < 2:
        return

    def name(column: _Column) -> str:
        return label(column.number)

    usual = max(groups, key=lambda group: (not group[0].numbers_rows, len(group)))
    stray, reading = next(group[0] for group in groups if group is not usual), usual[0]
    others = [name(c) for c in columns if c is not stray and _difference(c, reading, columns)]
    also = f" Check {', '.join(others[:5])} too." * bool(others)
    raise ValueError(
        f"In {role}, column {name(stray)} does not measure the same quantity as column "
        f"{name(reading)}: {_difference(stray, reading, columns)}. Pass only the columns of "
        f"repeated readings, all in one unit.{also}"
    )


def _derived(table: Floats) -> tuple[int, list[int]] | None:
    """The last column that is another, or the mean of all or of adjacent others; and those."""
    width, seen = table.shape[1], ~np.isnan(table)
    runs = np.array([[*range(width), 0], [*range(1, width + 1), width]])
    if width <= _MOST_ADJACENT:
        runs = np.hstack([runs, np.triu_indices(width + 1, 2)])
    spans = np.fmax.reduce(table, axis=1) - np.fmin.reduce(table, axis=1)
    for k in reversed(range(width)):
        if (own := table[seen[:, k], k]).size < _MATCHES:
            continue
        step = next((10.0**-d for d in range(13) if np.array_equal(own.round(d), own)), 0.0)
        # A pile, such as zero, matches by chance.
        telling = (spans >= _STEPS * step) & (spans > 0) & (table[:, k] != np.median(own))
        if len(rows := np.flatnonzero(telling & seen[:, k])) < _MATCHES:
            continue
        # A few rows rule out nearly every run.
        matched, missed = _matches(table[rows[:_MATCHES]], k, runs, step)
        for run in runs.T[matched.any(axis=0) & ~missed.any(axis=0)]:
            matched, missed = _matches(table, k, run[:, None], step)
            if not missed.any() and np.count_nonzero(matched[rows]) >= _MATCHES:
                return k, [j for j in range(*run) if j != k]
    return None


def _matches(table: Floats, k: int, runs: Indices, step: float) -> tuple[Mask, Mask]:
    """Rows by runs: where column `k` is the mean of the others that were read, and where not."""
    others = table - table[:, [k]]
    others[:, k] = np.nan
    sums, counts = (
        np.diff(np.pad(each, ((0, 0), (1, 0))).cumsum(axis=1)[:, runs], axis=1)[:, 0]
        for each in (np.nan_to_num(others), ~np.isnan(others))
    )
    slack = step / 2 + 1e-14 * np.fmax.reduce(np.abs(table), axis=1, keepdims=True)
    close = np.abs(sums) <= slack * counts
    return close & (counts > 0), ~close & (counts > 0)


class _Column:
    def __init__(self, number: int, whole: Floats, values: Floats) -> None:
        self.number, self._whole, self.values = number, whole, values
        self.seen = ~np.isnan(values)
        self.ordered = np.sort(values[self.seen])
        self.median = float(self.ordered[len(self.ordered) // 2])
        self.middle, self.range = _span(self.ordered, 4), _span(self.ordered, 100)

    @cached_property
    def scores(self) -> Floats:
        """Ranks with a mean of zero and a variance of one, which wild readings cannot sway."""
        below, through = (self.ordered.searchsorted(self.values, end) for end in ("left", "right"))
        ranks = below + through - float(len(self.ordered))
        return np.asarray(ranks / (ranks[self.seen].std() or 1.0))

    @cached_property
    def numbers_rows(self) -> bool:
        """Whether it counts the rows, or its whole numbers are too dense never to tie by chance."""
        if (self.ordered % 1).any() or not np.diff(self.ordered).all():
            return False
        values = self._whole[~np.isnan(self._whole)]
        if values[0] in (0, 1) and (np.diff(values) == 1).all():
            return True
        places = np.ptp(values) + 1
        if places < len(values) or not np.diff(np.sort(values)).all():
            return False
        return bool(np.log1p(-np.arange(len(values)) / places).sum() < math.log(_CHANCE))


class _Agreement(NamedTuple):
    """The best rank correlation of one column with two others, and theirs with each other."""

    own: float
    theirs: float
    rows: int

    def below(self, share: float, bound: float) -> bool:
        """Whether its own is under `share` of theirs, and clearly under `bound` of it."""
        own, limit = np.arctanh(np.clip([self.own, bound * self.theirs], 0.0, 0.999))
        se = math.sqrt((1 + bound**2) / (self.rows - 3))
        return self.own < share * self.theirs and bool(limit - own > _CLEAR * se)


def _difference(a: _Column, b: _Column, columns: list[_Column]) -> str | None:
    """Why `a` cannot measure what `b` does, if it cannot."""
    if a is b or (rows := int(np.count_nonzero(both := a.seen & b.seen))) < _FEWEST_ROWS:
        return None
    agree = _correlation(a.scores[both], b.scores[both]) > _AGREEING
    # Chosen subjects may be read again, so a difference must hold in their rows as well as in all.
    gap = min(abs(a.median - b.median), abs(float(np.median((a.values - b.values)[both]))))
    narrow, wide = sorted((a, b), key=lambda column: column.middle)
    alike = wide.middle < 2 * narrow.middle and (agree or gap < narrow.middle)
    if a.numbers_rows != b.numbers_rows and not alike:
        return f"{'it' if a.numbers_rows else 'the latter'} numbers the rows, as an id does"

    # Few values may lie this much closer together, or a third of them this much further out.
    luck = _CHANCE ** (-3 / rows)
    # Rounding hides up to a step of the range.
    gaps = np.diff(np.sort(np.concatenate([a.ordered, b.ordered])))
    step = float(gaps[gaps > 0].min()) if gaps.any() else 0.0
    middle = min(wide.middle, _span(np.sort(wide.values[both]), 4))
    wider = middle > (_WIDER_IF_AGREEING if agree else _WIDER) * luck * (narrow.range + step)
    levels = f"their typical values are {a.median:.4g} and {b.median:.4g}"
    if wider and np.mean(wide.ordered == narrow.median) < _PILE:
        return f"their middle halves span {a.middle:.3g} and {b.middle:.3g}"
    if agree:
        return None
    if gap > _FAR_APART * luck * (max(a.range, b.range) + step):
        return levels
    apart = gap > _APART * wide.middle + step
    for one, other in ((a, b), (b, a)):
        if not (found := _agreements(one, other, columns)):
            continue
        best = max(found, key=lambda each: each.theirs * math.sqrt(each.rows))
        # Readings may drift, and then each agrees only with those that were taken near it.
        alone = best._replace(own=max(each.own for each in found)).below(_NONE, 2 * _NONE)
        if alone or (apart and best.below(_POOR, 1.0)):
            return f"{levels}, and " * apart + (
                f"{'it' if one is a else 'the latter'} has a correlation of {best.own:.2f} with "
                f"columns that have {best.theirs:.2f} with each other"
            )
    return None


def _agreements(one: _Column, other: _Column, columns: list[_Column]) -> list[_Agreement]:
    """With `other` and each third column nearby."""
    found, place = [], columns.index(one)
    for third in columns[max(place - _WITNESSES // 2, 0) :][: _WITNESSES + 1]:
        rows = one.seen & other.seen & third.seen
        if third in (one, other) or (count := int(np.count_nonzero(rows))) < _FEWEST_ROWS:
            continue
        x, y, z = one.scores[rows], other.scores[rows], third.scores[rows]
        # If it chose who was read again, it varies less in these rows, and so correlates less.
        if kept := min(float(x.std()), 1.0):
            count = min(count, *map(_untied, (x, y, z)))
            own = max(_correlation(x, y), _correlation(x, z)) / kept
            found.append(_Agreement(own, _correlation(y, z), max(int(count * kept**2), 4)))
    return found


def _untied(scores: Floats) -> int:
    """The rows that a column is worth, which are few if nearly all have one value."""
    return 2 * int(np.count_nonzero(scores != np.median(scores)))


def _span(ordered: Floats, parts: int) -> float:
    """Of all but one of so many parts at each end."""
    cut = len(ordered) // parts
    return float(ordered[-1 - cut] - ordered[cut])


def _correlation(x: Floats, y: Floats) -> float:
    x, y = x - x.mean(), y - y.mean()
    return float(x @ y) / (math.sqrt((x @ x) * (y @ y)) + 1e-12)

"""Stretches of the data that lie too far apart to affect each other."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from deconvstats._arrays import Floats, Indices, Mask, even
from deconvstats._data.tally import Sketch
from deconvstats._likelihood.constants import (
    FEWEST_ROWS,
    GAP,
    LEAST_SHARE,
    MOST_PILES,
    MOST_STRAYS,
    NOISY,
    PILE_SHARE,
)
from deconvstats.sample import Sample

_DECILES = even(0.1, 0.9, 9)
#: Strays are put down to the error if it would throw as many that far in this share of samples.
_THROWN = 1e-3
#: The distance from the first to the ninth decile of a normal distribution, in sds.
NORMAL_RANGE = 2.563


@dataclass(frozen=True, eq=False)
class Segment:
    """Places are values of X. The sketch's weights count effective rows."""

    sample: Sample
    sketch: Sketch
    #: The median of the rows' sds, and the largest of those in the sketch.
    sds: tuple[float, float]
    #: A usual distance between distinct values: the width of last resort, where nearly all tie.
    spacing: float
    #: The middles of the gaps on either side.
    walls: tuple[float, float] = (-math.inf, math.inf)
    #: Whether there are enough rows to fit models to.
    large: bool = True

    @property
    def bounds(self) -> tuple[float, float]:
        return self.sample.bounds

    def sd_at(self, x: float) -> float:
        """The error sd of a typical row with this X."""
        return float(self.sample.error.sd_at(np.clip([x], *self.bounds), self.sds[0])[0])

    @property
    def crowded(self) -> bool:
        """Whether the rows are known to vary less than the error alone would make them."""
        return False

    def as_row_sd(self, sd: float) -> float:
        """An sd in the units of X, as the rows' own sds are given."""
        return sd

    @cached_property
    def typical_sd(self) -> float:
        return self.sd_at(self.deciles[5])

    @property
    def limits(self) -> tuple[float, float]:
        return max(self.bounds[0], self.walls[0]), min(self.bounds[1], self.walls[1])

    @cached_property
    def deciles(self) -> Floats:
        """From the smallest value to the largest."""
        x = self.sketch.values
        return np.concatenate([x[:1], self.sketch.quantile(_DECILES), x[-1:]])

    @property
    def bulk(self) -> tuple[float, float]:
        """The least and the greatest value that is not a far outlier."""
        tail = min(max(0.05, 1.501 / self.sketch.total), 0.5)
        low, high = self.sketch.quantile(np.array([tail, 1 - tail]))
        x, margin = self.sketch.values, 2 * (high - low) or math.inf
        first, last = x[(x >= low - margin) & (x <= high + margin)][[0, -1]].tolist()
        return first, last

    @property
    def piles(self) -> list[float]:
        """Values that many rows share although they have no error and no rounding: atoms of X."""
        if self.rounding or self.sds[0] > 1e-6 * self.spread:
            return []
        x, weights = self.sketch.values, self.sketch.weights
        heavy = np.argsort(-weights, kind="stable")[:MOST_PILES]
        heavy = heavy[weights[heavy] > max(PILE_SHARE * weights.sum(), FEWEST_ROWS)]
        tied = (self.sample.values == x[k] + self.sample.error.mean for k in heavy)
        return [
            float(x[k]) for k, rows in zip(heavy, tied, strict=True) if rows.sum() > FEWEST_ROWS
        ]

    @cached_property
    def rounding(self) -> float:
        return self.sample.recording.width(float(self.deciles[5]))

    @cached_property
    def local_scale(self) -> float:
        """A width on which the density has its features, even if the segment has distant parts."""
        gaps = np.diff(self.deciles)
        usual = max(3 * float(np.median(gaps)), self.typical_sd, self.rounding)
        return max(usual or self.spacing, self.finest)

    @cached_property
    def spread(self) -> float:
        """A robust sd of the values."""
        observed = float(self.deciles[9] - self.deciles[1]) / NORMAL_RANGE
        spread = max(observed, self.typical_sd, self.rounding / 2) or self.local_scale
        return max(spread, self.finest)

    @property
    def finest(self) -> float:
        """The narrowest curve that floating point can hold, this far from zero."""
        return 4e-13 * abs(float(self.deciles[5]))


def whole(sample: Sample) -> Segment:
    """All the rows that say something of where X lies."""
    data = sample.observations
    values, share, sd = data.rows.values, data.rows.multiplier, data.levels.row_sd
    typical = sd if isinstance(sd, float) else float(Sketch.of(sd, share).quantile(_DECILES)[4])

    def segment(rows: Mask | None) -> Segment:
        sketch = Sketch.of(values, share, rows)
        sketch = Sketch(sketch.values, sketch.weights * data.effective_rows)
        sketch = sample.recording.spread_out(sketch)
        sketch = Sketch(sketch.values - sample.error.mean, sketch.weights)
        largest = float(np.max(sd) if rows is None else np.max(sd, where=rows, initial=0.0))
        gaps = np.diff(sketch.values) if len(sketch.values) > 1 else np.array([largest or 1.0])
        spacing = float(np.quantile(gaps, 0.5, method="lower"))
        return Segment(sample, sketch, (typical, largest), spacing)

    everything = segment(None)
    limit = NOISY * everything.spread
    if everything.sds[1] <= max(limit, typical) or sample.dependent or not sample.error.additive:
        return everything
    return segment(np.less_equal(sd, limit))


def split(whole: Segment) -> Iterator[Segment]:
    """From left to right."""
    x, (lower, upper) = whole.sketch.values, whole.bounds
    sd = whole.sample.error.sd_at(x.clip(lower, upper), whole.sds[1]).clip(whole.local_scale)
    after = 1 + np.flatnonzero(x[1:] - x[:-1] > GAP * np.maximum(sd[1:], sd[:-1]))
    walls = x[after - 1] / 2 + x[after] / 2
    inside = (walls > lower) & (walls < upper)
    starts, walls = np.append(0, after[inside]), np.append(-math.inf, walls[inside])

    sizes = np.add.reduceat(whole.sketch.weights, starts)
    large = sizes > min(max(FEWEST_ROWS, LEAST_SHARE * sizes.sum()), 0.999 * sizes.max())
    if (tails := _in_tails(whole, starts, large)).any():
        # The end bins hold these rows, and the grid need not reach them.
        yield from split(replace(whole, sketch=whole.sketch.select(~tails)))
        return
    kept = _unmerged(x, starts, large, whole.local_scale)
    starts, walls = np.append(starts[kept], len(x)), np.append(walls[kept], math.inf)
    for i, fitted in enumerate(large[kept].tolist()):
        sketch = whole.sketch.select(slice(starts[i], starts[i + 1]))
        yield replace(whole, sketch=sketch, walls=(walls[i], walls[i + 1]), large=fitted)


def _in_tails(whole: Segment, starts: Indices, large: Mask) -> Mask:
    """The sketch's strays that a heavy-tailed error could have thrown from the large segments."""
    sketch, error, sd = whole.sketch, whole.sample.error, whole.sds[1]
    lengths = np.diff(starts, append=len(sketch.values))
    if large.all() or not (error.additive and sd):
        return np.zeros(len(sketch.values), bool)
    bulk, strays = sketch.select(large.repeat(lengths)), starts[~large]
    w = sketch.values[strays, None] + error.mean
    below = error.cdf_at(w, bulk.quantile(even(0.02, 0.98, 25)), sd)
    expected = bulk.total * np.minimum(below, 1 - below).clip(0.0).mean(axis=1)
    sizes, thrown = np.add.reduceat(sketch.weights, starts)[~large], np.zeros(len(starts), bool)
    thrown[~large] = special.gammainc(np.maximum(sizes, 1.0), expected) > _THROWN
    return thrown.repeat(lengths)


def _unmerged(x: Floats, starts: Indices, large: Mask, scale: float) -> Mask:
    """Which segments stay apart from the one before: strays merge within octaves of distance."""
    if np.count_nonzero(~large) < MOST_STRAYS:
        return np.ones(len(starts), bool)
    anchors = np.concatenate([[-math.inf], x[starts[large]], [math.inf]])
    following = anchors.searchsorted(x[starts])
    distance = np.minimum(anchors[following] - x[starts], x[starts] - anchors[following - 1])
    octave = np.floor(np.log2(distance + scale) - math.log2(scale) + 1e-9)
    return np.append(True, (octave[1:] != octave[:-1]) | large[1:] | large[:-1])

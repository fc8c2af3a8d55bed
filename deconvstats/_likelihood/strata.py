"""The rows, counted by segment, stratum of their sd, and bin of their value."""

import math
from dataclasses import dataclass, replace

import numpy as np

from deconvstats._arrays import Floats, Mask
from deconvstats._data.recording import Recording
from deconvstats._data.tally import Tally, steadied
from deconvstats._likelihood.constants import BIN_PER_SD
from deconvstats._likelihood.grid import Grid
from deconvstats._likelihood.segments import Segment
from deconvstats.errors.mean_error import MeanError
from deconvstats.sample import Sample

_EMPTY_BINS = 4


@dataclass(frozen=True, eq=False)
class Stratum:
    """Rows with similar sds that were recorded alike. Their error is a mixture over `sds`."""

    #: Its place among the strata of the sd.
    number: int
    recording: Recording
    cuts: Floats
    counts: Floats
    sds: Floats
    shares: Floats

    @property
    def sd(self) -> float:
        return math.sqrt(self.shares @ self.sds**2)


def counted(
    sample: Sample, segments: list[Segment], grids: list[Grid], sd_edges: Floats
) -> list[list[Stratum]]:
    """Each segment's strata, in the order of their sds, from one reading of the rows."""
    data, bias, classes = sample.observations, sample.error.mean, sample.recording.classes
    row_sd = float(sd_edges[0]) if data.levels.shared else data.levels.row_sd
    columns = data.rows.multiplier, row_sd
    found: list[list[Stratum]] = [[] for _ in segments]
    for label in [0] if classes is None else np.unique(classes[data.used]).tolist():
        recording = sample.recording.of_class(label)
        rows = slice(None) if classes is None else classes[data.used] == label
        values = data.rows.values[rows]
        share, sd = (each if isinstance(each, float) else each[rows] for each in columns)
        own_cuts = []
        for segment, grid in zip(segments, grids, strict=True):
            cuts, (low, high) = recording.cuts(grid.cuts + bias), np.add(segment.walls, bias)
            own_cuts.append(np.concatenate([[low], cuts[(cuts > low) & (cuts < high)], [high]]))
        tally = Tally.of(values, share, sd, np.concatenate(own_cuts), sd_edges)
        start = 1
        for strata, cuts in zip(found, own_cuts, strict=True):
            counts = steadied(tally.counts[:, start : start + len(cuts) - 1] * data.effective_rows)
            start += len(cuts)
            for k in np.flatnonzero(counts.any(axis=1)).tolist():
                variances, shares = _two_points(steadied(tally.moments[k] / tally.moments[k, 0]))
                sds = np.clip(np.sqrt(variances.clip(0.0)) * sd_edges[k + 1], *sd_edges[k : k + 2])
                sds *= not recording.is_the_error
                # In one wide bin, equal values would seem to lie at its middle.
                fixed = recording.kept(cuts[1:-1]) | data.layout.constant
                bins = merged(sample, fixed, cuts[1:-1], counts[k], sds[0])
                strata.append(Stratum(k, _at(sample, recording, shares @ sds), *bins, sds, shares))
    return [sorted(strata, key=lambda stratum: stratum.number) for strata in found]


def _at(sample: Sample, recording: Recording, sd: float) -> Recording:
    """Means of titres are rounded more finely the more readings they have."""
    if not (isinstance(error := sample.error, MeanError) and error.averaged and sd):
        return recording
    return replace(recording, rounding=error.averaged.rounding(round((error.reading_sd / sd) ** 2)))


def merged(
    sample: Sample, fixed: Mask, cuts: Floats, counts: Floats, sd: float
) -> tuple[Floats, Floats]:
    """The cuts and counts of bins that are as wide as the error allows. `fixed` cuts stay."""
    wanted = BIN_PER_SD * sample.error.sd_at(cuts.clip(*sample.bounds), sd) + 1e-300
    widths = np.minimum(np.diff(cuts, prepend=-np.inf), wanted) / wanted
    steps = np.diff(np.floor(widths.cumsum() + 1e-6), prepend=0)
    kept = np.flatnonzero(steps > 0)
    # Empty bins tell the same together as apart. A few stay, for the information's sake.
    first, last = kept.searchsorted(np.flatnonzero(counts)[[0, -1]])
    kept = np.union1d(kept[max(first - _EMPTY_BINS, 0) : last + _EMPTY_BINS], np.flatnonzero(fixed))
    return cuts[kept], np.add.reduceat(counts, np.append(0, kept + 1))


def _two_points(moments: Floats) -> tuple[Floats, Floats]:
    """Gauss's rule: two values and their shares, which keep three moments. One, if it will do."""
    _, mean, square, cube = moments.tolist()
    second, third = square - mean**2, cube - 3 * mean * square + 2 * mean**3
    if second <= 1e-3 * mean**2:
        return np.array([mean]), np.ones(1)
    lean = third / second / 2
    offsets = lean + math.sqrt(second + lean**2) * np.array([-1.0, 1.0])
    return mean + offsets, np.abs(offsets[::-1]) / np.ptp(offsets)

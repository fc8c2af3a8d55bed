"""Subjects' posteriors from their single readings, where some of those lie at a limit.

The subjects' means hold draws in place of such readings. Those suit the distribution of X, but
they know nothing of Y, so a curve that took them for readings would bend near the limit.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from deconvstats._arrays import Floats, Indices, even
from deconvstats._data.recording import Censoring
from deconvstats._likelihood.curve.basis import node_masses, on_nodes
from deconvstats._likelihood.masses import Masses
from deconvstats.errors.level_mean import LevelMean
from deconvstats.sample import Sample

#: Readings count by their bin. So many lose next to nothing, and make each row a look-up.
_BINS = 400
#: The bins follow at most this many of the subjects.
_SAMPLED = 50_000
#: Each node's stretch is averaged over this many levels, in case the error is narrower.
_FINER = 3
#: A transform and its inverse move a reading by less than this share.
_NOISE = 1e-9
#: A row holds its readings' mean if the two are within this many sds of the rows. Readings that
#: were converted from another unit have been moved onto their lattice.
_SAME_MEAN = 0.05
#: Any reading has this chance at any level, so that a wild one does not rule out all.
_STRAY = 1e-12


def filled_in(sample: Sample) -> bool:
    return isinstance(sample.error, LevelMean) and sample.censoring is not None


def by_reading(
    sample: Sample, nodes: Floats, estimate: Masses, by_mean: Callable[[Indices], Floats]
) -> Callable[[Indices], Floats]:
    """From rows by number to their posteriors on the nodes, under the prior `estimate`.

    `by_mean` serves exact zeros, and all rows if they are not among the table's subjects.
    """
    error, limits, zero = sample.error, sample.censoring, sample.recording.exact
    assert isinstance(error, LevelMean)
    assert limits is not None
    if (table := _of_rows(sample, error.readings.table, limits)) is None:
        return by_mean
    classes, which = limits.classes()
    lowers, uppers = np.array(classes).T
    cuts = _cuts(
        sample.scale.inverse(table[:: len(table) // _SAMPLED + 1]), lowers.min(), uppers.max()
    )
    if not len(cuts):
        return by_mean
    if zero is not None:  # No other subject's X is exactly that.
        estimate = replace(estimate, shares=estimate.shares * (estimate.places != zero))
        total = estimate.cells.sum() + estimate.shares.sum()
        estimate = replace(estimate, cells=estimate.cells / total, shares=estimate.shares / total)
    mass = node_masses(estimate, nodes)[0]
    along = even(0.0, len(nodes) - 1.0, _FINER * (len(nodes) - 1) + 1)
    levels = np.interp(along, np.arange(len(nodes)), nodes).clip(*sample.bounds)
    sharing = on_nodes(nodes, levels[:, None], np.zeros(1), np.ones((len(levels), 1)))
    prior = sharing * (mass / (sharing.sum(axis=0) + 1e-300))
    kinds = []
    for share, law in error.law.kinds:
        below = law.below(cuts[:, None], sample.scale.inverse(levels))
        # Each bin, all up to each, all from each, and last a reading that was not taken.
        chances = np.diff(below, axis=0, prepend=0.0, append=1.0).clip(0.0)
        lines = [chances, chances.cumsum(axis=0), chances[::-1].cumsum(axis=0)[::-1]]
        kinds.append((np.log(share), np.pad(np.log(np.vstack(lines) + _STRAY), ((0, 1), (0, 0)))))
    weight = np.log(prior.sum(axis=1) + 1e-300)
    prior /= prior.sum(axis=1, keepdims=True) + 1e-300

    def posteriors(rows: Indices) -> Floats:
        own_class = np.zeros(len(rows), np.intp) if which is None else which[rows]
        lower, upper = lowers[own_class, None], uppers[own_class, None]
        readings = sample.scale.inverse(table[rows]).clip(lower, upper)
        noise = _NOISE * np.abs(readings)
        past = (readings <= lower + noise) + 2 * (readings >= upper - noise)
        bins = cuts.searchsorted(readings) + past.clip(max=2) * (len(cuts) + 1)
        bins = np.where(np.isnan(readings), -1, bins).T
        logs = np.array([share + weight + sum(own[b] for b in bins) for share, own in kinds])
        joint = np.exp(logs - logs.max(axis=(0, 2), keepdims=True)).sum(axis=0) @ prior
        joint /= joint.sum(axis=1, keepdims=True)
        if (zeros := sample.values[rows] == zero).any():
            joint[zeros] = by_mean(rows[zeros])
        return np.asarray(joint)

    return posteriors


def _of_rows(sample: Sample, table: Floats, limits: Censoring) -> Floats | None:
    """Each row's line of the table. None if the error is used again, for rows of other subjects."""
    if sample.kept is not None and sample.kept[-1] < len(table):
        table = table[sample.kept]
    if len(table) != len(sample.observed):
        return None
    readings, slack = sample.scale.inverse(table), _SAME_MEAN * sample.observed.std()
    past = limits.past(np.fmin.reduce(readings, axis=1), slack)[0]
    past |= limits.past(np.fmax.reduce(readings, axis=1), slack)[1]
    count = np.count_nonzero(~np.isnan(readings), axis=1)
    gaps = np.nansum(readings - sample.observed[:, None], axis=1) / count.clip(1)
    return table if (past | (np.abs(gaps) <= slack)).all() else None


def _cuts(readings: Floats, lower: float, upper: float) -> Floats:
    """Between the bins. None falls on a reading, and all that lie past a limit share one."""
    noise = _NOISE * np.nanmedian(np.abs(readings))
    inside = np.unique(readings[(readings > lower + noise) & (readings < upper - noise)])
    values = np.concatenate([[lower], inside, [upper]])
    middles = (values[1:] / 2 + values[:-1] / 2)[np.diff(values) > noise]
    middles = middles[np.isfinite(middles)]
    count = min(_BINS, len(middles))
    return np.asarray(middles[np.linspace(0, len(middles) - 1, count).round().astype(np.intp)])

"""Fits the law of stakes and edges by EM, on readings binned by their sign and log size."""

import math
from dataclasses import dataclass, replace

import numpy as np

from deconvstats._arrays import Floats, even
from deconvstats._data.ties import row_order
from deconvstats.errors.reading_laws.activity import beta_chances
from deconvstats.errors.reading_laws.patterns import Patterns
from deconvstats.errors.reading_laws.stakes import EDGES, StakesLaw
from deconvstats.errors.readings import effective, tamed

#: More subjects would only cost time.
_MOST_SUBJECTS = 3000
#: Log sizes between these quantiles are cut into at most this many bins, of at least this width.
_RANGE, _MOST_BINS, _LEAST_WIDTH = (0.005, 0.9998), 40, 0.2
#: Narrow sizes get bins of this share of their sd instead, down to the second width.
_PER_SD, _FINEST = 0.3, 0.02
#: Sizes whose log is further than this below the median are as good as zero.
_LEAST_SIZE = 6.0
#: The grid has this many stakes, a bin apart, and this many chances.
_STAKES, _CHANCES = 23, 10
#: Steps of EM. More would fit the types' noise.
_STEPS = 40
#: For its error, it goes on under this many opposite pairs of random weights, for so many steps.
_REPLICATES, _FURTHER = 4, 8
#: A second start has the types' variances over this.
_ALIKE = 9
#: This share of the distance to its fit counts as a standard error. Where activity is rare, the
#: start decides more, and all of it counts.
_OTHER_START = 0.75
#: Activity is rare if under this share of the active subjects are so twice.
_ACTIVE_TWICE = 0.2
#: An edge tilts by the sign, and by the size up to this many stakes. These tilts are the start.
_TILTED, _FIRST_TILTS = 3.0, (0.2, 0.2)
#: The shape is smoothed over this many bins, over the fifth root of the number of active days.
_SMOOTHING = 2.5
#: The edge's relation to the rest is smoothed at each step, over so many stakes, edges and chances.
_RELATION = (1.5, 0.0, 0.7)


@dataclass(frozen=True, eq=False)
class _State:
    #: The logs of the shape's cells, losses first, and the two tilts.
    shape: Floats
    tilts: Floats
    #: Stakes by edges by chances.
    mass: Floats


class _Binned:
    def __init__(self, table: Floats, weights: Floats, chances: Floats, never: float) -> None:
        from scipy.stats import binom

        subject, _ = (active := np.abs(table) > 0).nonzero()
        logs, days = np.log(tamed(np.abs(table[active]))), active.sum(axis=1)
        low, high = np.quantile(logs, _RANGE)
        low = max(low, np.median(logs) - _LEAST_SIZE)
        least = float(np.clip(_PER_SD * logs.std(), _FINEST, _LEAST_WIDTH))
        width = max((high - low) / _MOST_BINS, least)
        bins, centre = math.ceil((high - low) / width + 0.5) + 1, float(logs.mean())
        # No size lies on an edge, as the least would.
        bin_ = np.rint((logs.clip(low, high) - low) / width).astype(np.intp)
        self.counts = np.zeros((len(table), 2 * bins))
        np.add.at(self.counts, (subject, bin_ + bins * (table[active] > 0)), 1.0)
        steps = np.arange(_STAKES) - _STAKES // 2
        self.stakes, side = np.exp(centre + width * steps), bins + _STAKES - 1
        sizes = np.exp(low - centre + width * (np.arange(side + 1) - 0.5 - steps[-1]))
        #: The middle cell, between the least loss and the least gain, stays empty.
        self.ends = np.append(-sizes[::-1], sizes)
        own = np.arange(bins) + (steps[-1] - steps)[:, None]
        #: Stakes by bins: the shape's cell.
        self.cell = np.hstack([side - 1 - own, side + 1 + own])
        middles = self.ends[1:] / 2 + self.ends[:-1] / 2
        self.terms = np.array([np.sign(middles), middles.clip(-_TILTED, _TILTED)])
        count = np.count_nonzero(~np.isnan(table), axis=1)
        self.by_chance = np.asarray(binom.pmf(days[:, None], count[:, None], chances)) + 1e-100
        self.never, self.width = never / (1 - never) * (days == 0), _SMOOTHING / len(logs) ** 0.2
        means = np.bincount(subject, logs - centre, len(table)) / days.clip(1)
        spread = max(means[days > 0].std(), width)
        start = np.exp(-np.add.outer((width * steps / spread) ** 2, EDGES**2) / 2)
        seen = np.bincount(self.cell[_STAKES // 2], weights @ self.counts, len(middles))
        mass = start[..., None].repeat(len(chances), axis=2)
        self.start = _State(
            np.log(self._smoothed(np.asarray(seen, np.float64))),
            np.array(_FIRST_TILTS),
            mass / mass.sum(),
        )

    def climbed(self, state: _State, weights: Floats, steps: int) -> _State:
        for _ in range(steps):
            state = self._step(state, weights)
        return state

    def theta(self, state: _State) -> Floats:
        from scipy.ndimage import gaussian_filter

        mass = gaussian_filter(state.mass, (0.5, 0.5, 0), mode="constant")
        return np.concatenate([state.shape, state.tilts @ self.terms, np.log(mass + 1e-12).ravel()])

    def _step(self, state: _State, weights: Floats) -> _State:
        from scipy.special import log_softmax

        logs = log_softmax(state.shape + np.outer(EDGES, state.tilts @ self.terms), axis=1)
        joint = self.counts @ logs[:, self.cell].T.reshape(self.counts.shape[1], -1)
        joint = np.exp((joint - joint.max(axis=1, keepdims=True)).clip(-60.0))
        mass = state.mass.reshape(joint.shape[1], -1)
        likelihood = np.vecdot(joint @ mass, self.by_chance) + self.never
        by_chance = self.by_chance * (weights / likelihood)[:, None]
        # Bins by stakes by edges, and then edges by the shape's cells: the expected days.
        days = (self.counts.T @ (joint * (by_chance @ mass.T))).reshape(-1, *state.mass.shape[:2])
        days = np.array(
            [
                np.bincount(self.cell.T.ravel(), x.ravel(), len(logs.T))
                for x in days.transpose(2, 0, 1)
            ]
        )
        mass = mass * (joint.T @ by_chance) + 1e-12
        # A Newton step for the tilts, under a standard normal prior, and a scaling of the shape.
        days = self._smoothed(days)
        shapes, totals = np.exp(logs), days.sum(axis=1)
        centred = self.terms - (shapes @ self.terms.T)[..., None]
        information = np.einsum("e,ec,eic,ejc->ij", totals * EDGES**2, shapes, centred, centred)
        gradient = np.einsum("e,ec,eic->i", EDGES, days, centred) - state.tilts
        tilts = state.tilts + np.linalg.solve(information + np.eye(2), gradient).clip(-0.5, 0.5)
        tilted = np.exp(log_softmax(state.shape + np.outer(EDGES, tilts @ self.terms), axis=1))
        expected = totals @ tilted * np.exp(-state.shape)
        shape = np.log(days.sum(axis=0)) - np.log(expected + 1e-300)
        return _State(shape - shape.max(), tilts, _tamed(mass.reshape(state.mass.shape)))

    def _smoothed(self, days: Floats) -> Floats:
        from scipy.ndimage import gaussian_filter1d

        return np.asarray(gaussian_filter1d(days, self.width, mode="constant") + 1e-9)


def _tamed(mass: Floats) -> Floats:
    """With the edge's relation to the rest smoothed, whose noise would pass for a spread of X."""
    from scipy.ndimage import gaussian_filter

    unrelated = mass.sum(axis=1, keepdims=True) * mass.sum(axis=(0, 2), keepdims=True)
    top, bottom = (gaussian_filter(each, _RELATION, mode="constant") for each in (mass, unrelated))
    mass = unrelated * top / bottom
    return np.asarray(mass / mass.sum())


def are_rare(table: Floats) -> bool:
    days = np.count_nonzero(np.abs(table) > 0, axis=1)
    return bool(np.count_nonzero(days > 1) < _ACTIVE_TWICE * np.count_nonzero(days))


def fit_stakes(table: Floats, weights: Floats) -> StakesLaw:
    """For subjects by readings that are often zero, with NaN for missing cells."""
    chances, never = beta_chances(Patterns.of(table, np.abs(table) > 0, weights))
    chances = np.array([part.mean() for part in np.array_split(chances, _CHANCES)])
    table, weights = _thinned(table, weights)
    binned = _Binned(table, weights, chances, never)
    state = binned.climbed(binned.start, weights, _STEPS)

    def refitted(factors: Floats) -> Floats:
        return binned.theta(binned.climbed(state, weights * factors, _FURTHER))

    signs = np.random.default_rng(0).choice([-0.5, 0.5], (_REPLICATES, len(table)))
    signs *= binned.counts.any(axis=1)
    changes = np.array([refitted(1 + each) - refitted(1 - each) for each in signs])
    # What the readings do not fix stays where EM began. So it also begins with subjects much alike.
    alike = binned.start.mass**_ALIKE * np.exp(-_ALIKE * even(-1.0, 1.0, _CHANCES) ** 2 / 2)
    start = replace(binned.start, mass=alike / alike.sum(), tilts=binned.start.tilts / _ALIKE)
    theta = binned.theta(state)
    other = binned.theta(binned.climbed(start, weights, _STEPS)) - theta
    share = 1.0 if are_rare(table) else _OTHER_START
    changes = np.vstack([changes / math.sqrt(_REPLICATES), share * other])
    common = "free shape at each subject's own scale", binned.stakes, theta
    return StakesLaw(*common, changes, ends=binned.ends, chances=chances)


def _thinned(table: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Active subjects evenly by rank, and one idle one for each number of readings."""
    count, sizes = np.count_nonzero(~np.isnan(table), axis=1), np.nansum(np.abs(table), axis=1)
    order = row_order(np.nansum(table, axis=1), sizes, count, weights)
    active, idle = order[sizes[order] > 0], np.flatnonzero(sizes == 0)
    stride = math.ceil(len(active) / _MOST_SUBJECTS)
    own = effective(weights[(rows := active[stride // 2 :: stride])])
    _, first, which = np.unique(count[idle], return_index=True, return_inverse=True)
    rest = np.bincount(which, weights[idle]) * own.sum() / weights[active].sum()
    return table[np.append(rows, idle[first])], np.append(own, rest)

"""The likelihood of subjects' readings, with each subject's level integrated out.

A subject's mean reading is a noisy level, and with a skewed error it is high just when the spread
is. Integrating over the level avoids both biases. The level's own log density is a broken line
that is fitted alongside and then discarded.
"""

import math
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from deconvstats._arrays import Floats, Indices, Mask, even
from deconvstats.errors.reading_laws.law import ReadingLaw
from deconvstats.errors.reading_laws.rounding import Grain
from deconvstats.errors.reading_laws.scatter import ScatteredLaw
from deconvstats.errors.reading_laws.shapes import (
    AT_RANDOM,
    Amounts,
    Portions,
    Shape,
    SummedAmounts,
)
from deconvstats.errors.reading_laws.two_part import CompoundLaw, PortionLaw, TwoPartLaw
from deconvstats.errors.readings import steps

#: The subjects' lower and upper limits, two by subjects by one. An open end is infinite.
Limits = Floats

#: A subject's nodes are this many sds of a mean apart, and this many lie on either side.
_NODE_GAP, _NODES_ASIDE = 0.7, 8
#: Censored readings hide part of the spread that sets the gap, and leave their subject's level
#: open far past the limit. So there are then this many on either side, which move outwards by
#: this many, times the share of the subject's readings that are censored.
_NODES_ASIDE_CENSORED, _NODES_PAST = 14, 10
#: Amounts with a smaller spread than this, and fewer readings than that, get an even lattice.
_NARROW, _FEW_READINGS = 0.45, 3.5
#: The knots are the subjects' quantiles at these normal scores.
_SCORES = even(-2.2, 2.2, 9)
#: Prior sds of the log spread's Hermite terms in the score: a trend is likelier than a bend.
_TREND_SDS = np.array([2.0, 0.25, 0.05, 0.02, 0.007])
#: The prior sd of each knot's own departure from the trend, which a sharp valley needs.
_LOCAL_SD = 0.4
#: How many of the first parameters make the spread steady, straight, smooth and free.
STEADY, STRAIGHT, SMOOTH, FREE = 1, 2, len(_TREND_SDS), len(_TREND_SDS) + len(_SCORES)
#: Knots are at least this share of the levels' width apart, even where subjects tie.
_LEAST_GAP = 0.03
#: The prior sd of the change in the level's log density from one corner to the next.
_CORNER_SD = 2.0
#: A reading this far below the peak of its log density is a blunder, and pulls no further.
_BLUNDER = 14.0
#: No level is taken to give a subject who is not wholly censored more rarely than this.
_LEAST_SEEN = 0.01
#: So many levels between the limits are few.
_FEW_LEVELS = 3
#: Laws of several lumps are dear. Their readings are put on a grid with this many steps to the
#: amounts' spread, which adds under a thousandth to its square.
_STEPS_PER_SPREAD = 12
_AMOUNT_SPREADS = (1e-3, 0.7)
#: The test of a scatter changes the log spread by this much. Then its prior mean and sd.
_SCATTER_STEP, _SCATTER_PRIOR = 0.15, (0.35, 0.3)
_NUDGE = 1e-5
_LAWS: dict[type[Shape], type[ReadingLaw]] = {
    Amounts: TwoPartLaw,
    SummedAmounts: CompoundLaw,
    Portions: PortionLaw,
}


@dataclass(frozen=True, eq=False)
class Point:
    """The log likelihood at some parameters, with the parts that its derivatives reuse."""

    value: float
    law: ReadingLaw
    #: Subjects by nodes: the log likelihood of the readings, and the level's posterior.
    given: Floats
    posterior: Floats
    #: Groups by the lattice: the level's prior, and the log of what their limits multiply it by.
    mass: Floats
    selection: Floats
    #: By the lattice: the shares of the subjects who are seen, and the odds of only zeros.
    density: Floats
    odds: Floats


class ReadingLikelihood:
    """Readings at or past the `limits` are known only to be so. No subject's all lie past one.

    The parameters are independent standard normals under the prior: those of the law, and then
    the rises of the level's log density.
    """

    #: The lattice of levels, and each subject's nodes on it.
    levels: Floats
    node: Indices

    def __init__(
        self,
        table: Floats,
        weights: Floats,
        limits: Limits,
        grain: Grain | None,
        shape: Shape,
        family: str | None,
        idle_odds: float = math.inf,
    ) -> None:
        """With a `grain`, each reading stands for all that would have been rounded to it.

        `idle_odds` are those that a subject had only zeros, if those are known.
        """
        self.idle_odds, self.has_atom = idle_odds, family != AT_RANDOM
        self.shape, self.count = shape, (~np.isnan(table)).sum(axis=1)
        exact = (table > limits[0]) & (table < limits[1])
        mean = np.nanmean(table, axis=1)
        level = shape.scale.forward(mean)
        knots = _knots(level)
        spread = np.nanstd(table, axis=1, ddof=1) / shape.scale.slope(level)
        form_mean, form_sd = shape.form_priors[family]
        centre = np.concatenate([np.zeros(len(knots)), form_mean])
        own = np.diag(np.concatenate([np.full(len(knots), _LOCAL_SD), form_sd]))
        self.basis = np.vstack([np.zeros((SMOOTH, len(centre))), own])
        # On a log scale, a straight trend in the level itself is a power law.
        scores = np.interp(knots, knots[[0, -1]], _SCORES[[0, -1]]) if shape.scale.name else _SCORES
        self.basis[:SMOOTH, : len(knots)] = _trend(scores).T
        centre[: len(knots)], pilot = _pilot(np.interp(level, knots, scores), spread, self.count)
        past = (table >= limits[1]).sum(axis=1) - (table <= limits[0]).sum(axis=1)
        #: Whether rounding and limits leave the subjects' spreads too few values to show a trend.
        self.blunt = bool(grain and past.any() and len(np.unique(table[exact])) <= _FEW_LEVELS)
        if self.blunt:  # Nor are any of them small, as the pilot expects.
            centre[: len(knots)], pilot = math.log(np.mean(spread**2)) / 2, 0 * pilot
        kind = _LAWS.get(type(shape), ReadingLaw)
        self.prior_law = kind(shape.name, knots, centre, np.empty((0, len(centre))), grain=grain)
        pilot = np.concatenate([pilot, np.zeros(len(centre))])
        pilot_law = self.prior_law.moved(pilot @ self.basis)
        aside = _NODES_ASIDE_CENSORED if past.any() else _NODES_ASIDE
        spacing = pilot_law.spread
        if isinstance(shape, Amounts):
            amounts = _spread_of_amounts(shape.scale.forward(np.where(exact, table, np.nan)))
            # A zero among few readings both lowers the mean and widens the pilot. Its lattice would
            # be too coarse there for narrow amounts, and a false scatter would fill the gaps.
            if amounts < _NARROW and self.count.mean() < _FEW_READINGS:
                spacing = partial(np.full_like, fill_value=(width := max(amounts, _NARROW / 3)))
                aside = math.ceil(aside * _NARROW / width)
        self._lay_nodes(level, spacing, aside, np.rint(_NODES_PAST * past / self.count))

        self.start = np.concatenate([pilot, self._first_rises(weights)])
        #: The subjects that are computed, and which of those stands for each.
        rows = self.which = np.arange(len(table))
        if grain:  # Many subjects then have the same readings.
            ordered = np.nan_to_num(np.sort(table, axis=1), nan=np.inf)
            _, rows, which = np.unique(np.hstack([ordered, *limits]), True, True, axis=0)
            self.which = which.ravel()  # NumPy 2.0.0 gives a column.
        self.weights, self.count = np.bincount(self.which, weights), self.count[rows]
        table, exact, self.node = table[rows], exact[rows], self.node[rows]
        lower, upper = limits[:, rows]
        self.censored = (table <= lower).sum(axis=1), (table >= upper).sum(axis=1)
        # Subjects with the same limits and number of readings are wholly censored equally often.
        sizes = self.count * np.isfinite(limits).any()
        groups, group = np.unique(np.column_stack([lower, upper, sizes]), False, True, axis=0)
        self.limits, self.sizes, self.group = groups.T[:2], groups[:, 2:], group.ravel()
        self.shares = np.bincount(self.group, self.weights) / self.weights.sum()
        self.exact = exact.T.astype(np.float64)
        if grain:
            values, which = np.unique(
                np.where(exact, table, table[exact][0]).T, return_inverse=True
            )
            self.values = np.concatenate([values, values - grain.step])
            self.pair = which.reshape(self.exact.shape)[:, :, None] + self.node * len(values)
            self.least, self.jacobian = np.array(-_BLUNDER), 0.0
            return
        self.least = -_BLUNDER - np.log(pilot_law.spread(self.levels))[self.node]
        readings = shape.scale.forward(np.where(exact, table, mean[:, None]))
        by_column = np.ascontiguousarray(readings.T)[:, :, None]
        if isinstance(shape, Amounts):
            step = amounts / _STEPS_PER_SPREAD
            places = np.rint((by_column - knots[0]) / step) * len(self.levels) + self.node
            used, which = np.unique(places.astype(np.intp), return_inverse=True)
            self.pair = which.reshape(places.shape)
            place, self.at_level = np.divmod(used, len(self.levels))
            self.offset = knots[0] + step * place - self.levels[self.at_level]
        else:
            self.offset, self.at_level = by_column - self.levels[self.node], self.node
        self.jacobian = float(weights @ (np.log(shape.scale.slope(readings)) * exact).sum(axis=1))

    def _lay_nodes(
        self, level: Floats, sd: Callable[[Floats], Floats], aside: int, shift: Floats
    ) -> None:
        """Subjects share a lattice that is even in error sds, and each uses its nearest nodes."""
        reach = (aside + _NODES_PAST) * sd(np.array([level.min(), level.max()]))
        marks = np.quantile(level, even(0.0, 1.0, 201))
        marks = np.concatenate([marks[:1] - reach[0], marks, marks[-1:] + reach[1]])
        gap = _NODE_GAP * sd(marks[1:] / 2 + marks[:-1] / 2) / self.count.mean() ** 0.5
        # A wild level gets a stretched lattice, rather than numbers too large to count in.
        place = np.append(0.0, np.minimum(np.diff(marks) / gap, 1e9).cumsum())
        nearest = np.rint(np.interp(level, marks, place)) + shift
        used, node = np.unique(nearest[:, None] + np.arange(-aside, aside + 1), return_inverse=True)
        self.node = node.reshape(len(level), -1)
        self.levels = np.interp(used, place, marks)
        # Corners follow both the subjects and the lattice, to suit both peaks and tails.
        cuts = even(0.0, 1.0, min(round(len(level) ** (1 / 3)), 14) + 3)[1:-1]
        ends = np.quantile(nearest, [0.0, 0.002, 0.998, 1.0], method="nearest")
        by_rank = np.quantile(nearest, cuts, method="nearest")
        # Beside a limit, the levels reach well past the means.
        beyond = np.outer([-1, 1], [2, 4, aside]) + ends[[0, -1], None]
        evenly = np.floor(ends[1] + cuts * (ends[2] - ends[1]))
        corners = np.unique(np.concatenate([by_rank, evenly, ends, beyond.ravel()]))
        #: Levels by parameters: what each adds to the log density.
        self.ramps = _CORNER_SD * ((used[:, None] - corners[:-1]) / np.diff(corners)).clip(0, 1)

    def _first_rises(self, weights: Floats) -> Floats:
        """From the means, blurred a little."""
        middle = self.node.shape[1] // 2
        near = self.node[:, middle - 2 : middle + 3].ravel()
        shares = np.outer(weights, [1, 4, 6, 4, 1]).ravel() / 16
        log_counts = np.log(np.bincount(near, shares, len(self.levels)) + 0.1)
        ramps = self.ramps - self.ramps.mean(axis=0)
        gram = ramps.T @ ramps + np.eye(ramps.shape[1])
        return np.asarray(np.linalg.solve(gram, ramps.T @ log_counts), np.float64)

    def _given(self, law: ReadingLaw) -> tuple[Floats, Floats, Floats]:
        """The log likelihood of each subject's readings at its nodes, the selection and the odds.

        The fitted density is that of the subjects who are seen. A group with stricter limits than
        the rest has lost more of its outer levels.
        """
        shares, kinds = zip(*law.kinds, strict=True)
        given, chances = zip(*map(self._of_kind, kinds), strict=True)
        if len(kinds) > 1:
            top = np.max(given, axis=0)
            given = (top + np.log(np.tensordot(shares, np.exp(given - top), 1)),)
        seen = np.maximum(np.tensordot(shares, chances, 1), _LEAST_SEEN)
        overall = np.log(self.shares @ seen)
        return given[0] - overall[self.node], np.log(seen) - overall, self._idle_odds(law)

    def _idle_odds(self, law: ReadingLaw) -> Floats:
        """At each level, the odds that a subject has only zeros, counting any from rounding."""
        if self.idle_odds == math.inf:
            return np.zeros(len(self.levels))
        x = self.shape.scale.inverse(self.levels)
        idle = sum(share * kind.below(0 * x, x) ** self.sizes for share, kind in law.kinds)
        return np.asarray(1 / np.maximum(1 - self.shares @ idle, _LEAST_SEEN) - 1)

    def _of_kind(self, law: ReadingLaw) -> tuple[Floats, Floats]:
        """With the chance that a subject is not wholly censored, groups by the lattice."""
        x = self.shape.scale.inverse(self.levels)
        seen = np.ones((len(self.sizes), len(x)))
        if law.grain:
            high, low = np.hsplit(law.grain.tabulated(law.unrounded, self.values, x[:, None]), 2)
            each = np.log(np.maximum(high - low, 1e-300)).take(self.pair)
        else:
            each = law.log_density(self.offset, self.levels, self.at_level)
            each = each.take(self.pair) if each.ndim == 1 else each
        given = np.einsum("rsn,rs->sn", np.maximum(each, self.least, out=each), self.exact)
        for side, limits in enumerate(self.limits):
            if np.isfinite(limits).any():
                chance = np.maximum(law.past(limits, x, upper=bool(side)), math.exp(-_BLUNDER))
                own = np.log(chance).take(self.node + len(x) * self.group[:, None])
                given += self.censored[side][:, None] * own
                seen -= chance**self.sizes
        return given, seen

    def at(self, z: Floats) -> Point:
        law = self.prior_law.moved(z[: len(self.basis)] @ self.basis)
        log_density = self.ramps @ z[len(self.basis) :]
        density = np.exp(log_density - log_density.max())
        density /= density.sum()
        given, selection, odds = self._given(law)
        mass = density * np.exp(selection)
        sums = mass.sum(axis=1, keepdims=True)
        top = given.max(axis=1, keepdims=True)
        joint = np.exp(given - top) * density[self.node]
        total = joint.sum(axis=1, keepdims=True)
        value = float(self.weights @ (np.log(total / sums[self.group]) + top)[:, 0] - self.jacobian)
        return Point(value, law, given, joint / total, mass / sums, selection, density, odds)

    def __call__(self, z: Floats, free: Mask) -> tuple[float, Floats, Floats]:
        """The log likelihood, with its gradient and information in the `free` parameters."""
        point = self.at(z)
        scores, rise = (each[..., free] for each in self._scores(point))
        gradient = self.weights @ scores
        scores -= gradient / self.weights.sum()
        value, slope, precision = self._of_idle(float(point.density @ point.odds))
        information = (scores.T * self.weights) @ scores + precision * np.outer(rise, rise)
        return point.value + value, gradient + slope * rise, information

    def _of_idle(self, odds: float) -> tuple[float, float, float]:
        """The binomial log likelihood of these odds of only zeros, with its slope and information.

        Lower odds cost nothing, as the rest may have an X of zero. With two readings, only this
        bound shows how far the subjects differ in their chance of a zero.
        """
        active, idle, odds = self.weights.sum(), self.idle_odds, odds + 1e-12
        if odds <= idle and self.has_atom:
            return 0.0, 0.0, 0.0
        value = idle * math.log(odds / idle) - (1 + idle) * math.log((1 + odds) / (1 + idle))
        slope = idle / odds - (1 + idle) / (1 + odds)
        return active * value, active * slope, active * (1 + idle) / (odds * (1 + odds) ** 2)

    def scatter_score(self, z: Floats) -> float:
        """Neyman's test at a mode, in standard errors, that subjects differ in their spread."""
        point = self.at(z)
        wider = _SCATTER_STEP * point.law.widening
        sides = [self._given(point.law.moved(side * wider))[0] for side in (-1, 1)]
        bend = np.vecdot(np.exp(sides - point.given).mean(axis=0), point.posterior) - 1
        roots = np.sqrt(self.weights)
        scores = self._scores(point)[0] * roots[:, None]
        gram = scores.T @ scores + np.eye(len(z))
        left = bend * roots - scores @ np.linalg.solve(gram, scores.T @ (bend * roots))
        return float(roots @ left / (np.linalg.norm(left) + 1e-300))

    def scattered(self, z: Floats) -> Self:
        """The same with such a scatter, to be climbed from here."""
        other, (mean, sd) = copy(self), _SCATTER_PRIOR
        other.prior_law = ScatteredLaw.of(self.prior_law, mean)
        other.start = np.insert(z, len(self.basis), 0.0)
        other.basis = np.pad(self.basis, (0, 1))
        other.basis[-1, -1] = sd
        return other

    def _scores(self, point: Point) -> tuple[Floats, Floats]:
        """Subjects by parameters, and the gradient of the odds of only zeros."""
        from scipy.sparse import csr_array

        law, knots = point.law, len(point.law.knots)
        nudges = _NUDGE * np.eye(len(law.theta))

        def slopes(nudge: Floats) -> tuple[Floats, Floats, Floats]:
            """The parts from each subject's nodes, from each group's levels, and of the odds."""
            given, selection, odds = self._given(law.moved(nudge))
            return (
                (given - point.given) * point.posterior / _NUDGE,
                (selection - point.selection) * point.mass / _NUDGE,
                (odds - point.odds) * point.density / _NUDGE,
            )

        own, shared, odds = slopes(nudges[:knots].sum(axis=0))
        spread, columns, rises = law.spread(self.levels), [], []
        for nudge in nudges[:knots]:
            reach = np.log(law.moved(nudge).spread(self.levels) / spread) / _NUDGE
            columns.append(np.vecdot(own, reach[self.node]) - (shared @ reach)[self.group])
            rises.append(odds @ reach)
        for own, shared, odds in map(slopes, nudges[knots:]):
            columns.append(own.sum(axis=1) - shared.sum(axis=1)[self.group])
            rises.append(odds.sum())
        subjects, first = len(self.node), np.arange(len(self.node) + 1) * self.node.shape[1]
        parts = point.posterior.ravel(), self.node.ravel(), first
        by_rise = csr_array(parts, (subjects, len(self.levels))) @ self.ramps
        by_rise -= (point.mass @ self.ramps)[self.group]
        excess = point.density * (point.odds - point.density @ point.odds)
        scores = np.hstack([np.array(columns).T @ self.basis.T, by_rise])
        return scores, np.append(self.basis @ rises, excess @ self.ramps)


def _spread_of_amounts(logs: Floats) -> float:
    """Within subjects, as far as the usual ones show it."""
    differences = steps(logs)
    differences = differences[differences > 1e-9]
    return float(np.clip(np.median(differences) if differences.size else 0.0, *_AMOUNT_SPREADS))


def _knots(level: Floats) -> Floats:
    from scipy.special import ndtr

    knots = np.quantile(level, ndtr(_SCORES))
    width = np.ptp(np.quantile(level, [0.1, 0.9])) or np.ptp(level) or abs(level[0]) or 1.0
    apart = np.append(0.0, np.maximum(np.diff(knots), _LEAST_GAP * width).cumsum())
    return np.asarray(apart + (knots - apart)[len(knots) // 2])


def _trend(scores: Floats) -> Floats:
    """The terms of the log spread at these normal scores, each times its prior sd."""
    terms = np.polynomial.hermite_e.hermevander(scores, len(_TREND_SDS) - 1)
    return np.asarray(terms * _TREND_SDS)


def _pilot(scores: Floats, spread: Floats, count: Indices) -> tuple[float, Floats]:
    """A rough log spread: its mean, and the terms of its ridge regression on the noisy level."""
    from scipy.special import digamma

    half = (count - 1) / 2
    least = np.min(spread, where=spread > 1e-9 * spread.mean(), initial=spread.max()) / 2
    log_spread = np.log(np.maximum(spread, least)) - (digamma(half) - np.log(half)) / 2
    terms = _trend(scores)
    centre = float(log_spread.mean())
    gram = terms.T @ terms + np.eye(len(_TREND_SDS))
    return centre, np.asarray(np.linalg.solve(gram, terms.T @ (log_spread - centre)), np.float64)

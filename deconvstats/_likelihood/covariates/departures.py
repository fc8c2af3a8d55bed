"""How far a subgroup's own rows lie from the model, in their level and in their spread.

No model describes every subgroup. So each is moved by its own mean residual, as in a survey's
regression estimator, and a small one by a part of it, as in Fay and Herriot (1979).
"""

import math
from functools import cache, cached_property

import numpy as np

from deconvstats._arrays import Floats, Indices, Mask, effective_size
from deconvstats._likelihood.constants import DRAWS
from deconvstats._likelihood.covariates import constants as tuned
from deconvstats._likelihood.covariates.equations import Equations
from deconvstats._likelihood.covariates.fit import ConditionalFit
from deconvstats._likelihood.covariates.readings import Readings, as_known
from deconvstats.sample import Sample

_PAIRS = DRAWS // 2
# One step changes a variance, or a mean's distance from its bound, by at most this factor.
_MOST_FACTOR = 20.0


class Departures:
    def __init__(self, fit: ConditionalFit, sample: Sample) -> None:
        assert sample.covariates is not None
        matrix, solution = sample.covariates.matrix, fit.solution
        assert solution is not None
        readings = Readings(as_known(sample), solution.pinned)
        self._at = at = Equations(
            readings,
            fit.form,
            fit.basis(readings.confined(matrix)),
            fit.location[0],
            fit.spread[0],
            solution.variance,
            solution.floor,
            solution.dependent,
        )
        # Separate shapes have levels and spreads of their own.
        self._shape = fit.groups.shape(matrix, at.predictor)
        self._blend = fit.groups.blend(fit.groups.pattern(matrix), at.predictor).T
        self._fitted = np.hstack([at.basis, self._blend])
        self._level = Effect(at, self._fitted, at.precision, at.location_gain, 0)
        self._spread = Effect(at, self._fitted, at.spread_precision, at.spread_gain, 1)

    def of(self, rows: Mask | Indices) -> Floats:
        """What to add to the predictor and to the log spread, in the estimate and in each draw."""
        at, found = self._at, np.zeros((2, DRAWS + 1))
        inside = np.zeros(len(at.weights))
        inside[rows] = 1.0
        if not (precision := at.precision * inside).any():
            return found
        sd = math.sqrt(np.average(at.signal / at.slope**2, weights=precision))
        curvature = float(np.average(at.curvature + 0 * inside, weights=precision))
        scores = self._less_shapes(at.location_terms, at.precision)
        found[0] = self._level.draws(scores, inside, sd, curvature)
        if at.form.free_spread and at.spread_precision @ inside:
            # The squares are taken about the level that the rows have now.
            moved = (at.location_terms - scores) / (at.precision + 1e-300) + found[0, 0] * inside
            moved *= at.expected.on_spread / np.sqrt(at.total)
            excess = at.excess + moved * (moved - 2 * at.expected.first)
            scores = self._less_shapes(at.spread_gain * excess, at.spread_precision)
            found[1] = self._spread.draws(scores, inside, 1.0, 2.0)
        return found

    def _less_shapes(self, scores: Floats, precision: Floats) -> Floats:
        sums, sizes = (
            np.bincount(self._shape, v, self._blend.shape[1]) for v in (scores, precision)
        )
        return np.asarray(scores - precision * (self._blend @ (sums / (sizes + 1e-300))))


class Effect:
    """A subgroup's own coefficient: in the predictor if `kind` is 0, or else in the log spread."""

    def __init__(
        self, at: Equations, fitted: Floats, precision: Floats, gain: Floats, kind: int
    ) -> None:
        self._at, self._fitted, self._precision, self._kind = at, fitted, precision, kind
        #: The variance of each row's score, as the model has it.
        self._modelled = gain**2 * (
            2 * at.kurtosis * at.expected.on_spread if kind else at.expected.on_location
        )

    def draws(self, scores: Floats, inside: Floats, unit: float, curvature: float) -> Floats:
        """The estimate, and draws. `curvature` is the slope of the log of its effect's slope."""
        total = float(self._precision @ inside)
        step = float(scores @ inside) / total
        variance = float(self._modelled @ inside) / total / total
        prior = (tuned.DEPARTURE_SDS[self._kind] * unit) ** 2
        prior += max(step**2 - tuned.PLAIN_DEPARTURE**2 * variance, 0.0)
        believed = prior / (prior + variance + 1e-300)
        noise = self._noise(scores - step * self._precision * inside, inside)
        noise *= math.sqrt(believed) / total
        steps: Floats = believed * step + np.append(0.0, np.column_stack([noise, -noise]))
        if not curvature:
            return steps
        changes = (curvature * steps).clip(1 / _MOST_FACTOR - 1, _MOST_FACTOR - 1)
        return np.asarray(np.log1p(changes) / curvature)

    def _noise(self, scores: Floats, inside: Floats) -> Floats:
        """Of the part of the subgroup's score that the model's draws do not hold already."""
        from scipy import special

        design = self._at.readings.sample.design
        part = inside - self._fitted @ (self._inverse @ ((self._precision * inside) @ self._fitted))
        changes = self._changes(scores * part)
        rows = effective_size(self._precision * inside)
        own = rows / (rows + tuned.SANDWICH_ROWS)
        variance = own * (changes @ changes) + (1 - own) * (self._modelled @ part**2)
        # Each row or cluster moves every subgroup's draws alike, so their differences are joint.
        rank = self._ranks
        signs = np.random.default_rng(0).choice([-1.0, 1.0], len(rank))[rank]
        levels = _rotation(self._kind) @ np.bincount(rank % _PAIRS, signs * changes, _PAIRS)
        place = np.abs(levels).argsort(kind="stable").argsort()
        normal = np.copysign(special.ndtri(0.5 + (place + 0.5) / DRAWS), levels)
        return np.asarray(normal * math.sqrt(variance) * (design.widening if design else 1.0))

    def _changes(self, scores: Floats) -> Floats:
        design = self._at.readings.sample.design
        return design.deviations(design.totals(scores[:, None]))[:, 0] if design else scores

    @cached_property
    def _inverse(self) -> Floats:
        information = (self._fitted.T * self._precision) @ self._fitted
        return np.asarray(np.linalg.pinv(information, rtol=1e-11, hermitian=True), np.float64)

    @cached_property
    def _ranks(self) -> Indices:
        """Of the rows or the clusters, in an order that does not hang on the one that they had."""
        return self._changes(self._at.location_terms).argsort(kind="stable").argsort()


@cache
def _rotation(seed: int) -> Floats:
    return np.asarray(np.linalg.qr(np.random.default_rng(seed).normal(size=(_PAIRS, _PAIRS)))[0])

"""Whether one shape will do: score tests by categorical covariates, and along the predictor."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import special

from deconvstats._arrays import Floats, Indices, chunks
from deconvstats._data.tally import Sketch
from deconvstats._likelihood.covariates import constants as tuned
from deconvstats._likelihood.covariates.fit import Shape
from deconvstats._likelihood.covariates.patterns import Groups, factors, labelled
from deconvstats._likelihood.covariates.residuals import Residuals
from deconvstats._likelihood.covariates.rows import chance_of
from deconvstats._likelihood.sandwich import score_variance

# Shapes are compared by polynomials up to this degree in the rank of E, and by their atoms.
_DEGREE = 4
# The ranks at which a row's likelihood is taken, closer in the tails, and the mass of each.
_RANK_EDGES = special.ndtr(np.linspace(-3.6, 3.6, 41))
_RANKS, _MASSES = special.ndtr(np.linspace(-3.51, 3.51, 40)), np.diff(_RANK_EDGES)


def separate_groups(residuals: Residuals, shared: Shape, predictor: Floats) -> Groups:
    """The factors whose groups differ are crossed, the clearest first, while there is room."""
    sample, weights = residuals.readings.sample, residuals.readings.weights
    assert sample.covariates is not None
    matrix, test = sample.covariates.matrix, ShapeTest.of(residuals, shared)
    cells, groups = (
        np.zeros(len(matrix), np.intp),
        Groups.of(np.empty(0, np.intp), np.empty((1, 0))),
    )
    ranked = sorted(factors(matrix), key=lambda factor: test.chance(factor[1], cells))
    alike = []
    for columns, labels in ranked:
        crossed = labelled(cells, labels)
        sizes = _sizes(crossed, weights)
        large = np.flatnonzero(sizes > tuned.GROUP_ROWS)
        if cells.any() and (len(large) > tuned.MOST_GROUPS or len(large) < len(sizes)):
            continue
        if test.chance(crossed, cells) > tuned.GROUP_LEVEL / len(ranked) ** 0.5:
            alike.append((columns, labels))
            continue
        large = np.sort(large[np.argsort(-sizes[large], kind="stable")[: tuned.MOST_GROUPS]])
        cells, chosen = crossed, np.append(groups.columns, columns)
        rows = [np.argmax(cells == cell) for cell in large.tolist()]
        groups = Groups.of(chosen, matrix[rows][:, chosen])
    # Groups that are alike on the whole may still differ along the predictor: an interaction.
    trials = [(groups, 1)]
    for columns, labels in alike:
        crossed, chosen = labelled(cells, labels), np.append(groups.columns, columns)
        if crossed.max() < tuned.MOST_GROUPS // 2:
            rows = [np.argmax(crossed == cell) for cell in range(crossed.max() + 1)]
            trials.append((Groups.of(chosen, matrix[rows][:, chosen]), len(alike)))
    within, least = groups.pattern(matrix), tuned.BAND_LEVEL
    for trial, rivals in trials:
        if (banded := _banded(trial, trial.pattern(matrix), predictor, weights)) is None:
            continue
        bands = banded.shape(matrix, predictor)
        filled = np.count_nonzero(_sizes(bands, weights)[: len(banded)] > tuned.GROUP_ROWS)
        if filled == len(banded) and (chance := rivals * test.chance(bands, within)) < least:
            groups, least = banded, chance
    return groups


def _banded(groups: Groups, pattern: Indices, predictor: Floats, weights: Floats) -> Groups | None:
    """In bands of equal weight, unless the predictor has too few values."""
    rows = weights.sum() / len(groups)
    count = min(
        max(bands for least, bands in tuned.BANDS if rows > least), tuned.MOST_GROUPS // len(groups)
    )
    levels, marks = np.arange(1, 2 * count) / (2 * count), []
    for number in range(len(groups)):
        own = pattern == number
        marks.append(Sketch.of(predictor[own], weights[own]).quantile(levels))
    if count < 2 or not (np.diff(marks) > 1e-9 * np.ptp(predictor)).all():
        return None
    # Just past a value, so that all the rows that have it stay together.
    cuts = np.array(marks)[:, 1::2] + 1e-10 * np.ptp(predictor)
    return replace(groups, cuts=cuts, middles=np.array(marks)[:, ::2])


def _sizes(labels: Indices, weights: Floats) -> Floats:
    return np.asarray(
        np.bincount(labels, weights) ** 2 / (np.bincount(labels, weights**2) + 1e-300)
    )


@dataclass(frozen=True, eq=False)
class ShapeTest:
    weights: Floats
    #: Each row's expectation of some features of E, given its reading, standardised. Under a shared
    #: shape their mean is zero in any group, whatever its errors or its censoring.
    scores: Floats
    #: Rao and Scott's (1981) correction for a survey's design.
    design_effect: float

    @classmethod
    def of(cls, residuals: Residuals, shape: Shape) -> "ShapeTest":
        weights = residuals.readings.weights
        parts = [_expected_features(residuals, shape, rows) for rows in chunks(len(weights), 16)]
        scores = np.vstack(parts)
        scores -= np.average(scores, axis=0, weights=weights)
        sizes, axes = np.linalg.eigh((scores.T * weights) @ scores / weights.sum())
        scores = scores @ (axes[:, sizes > 1e-6] / np.sqrt(sizes[sizes > 1e-6]))
        weighted = scores * weights[:, None]
        variance = np.trace(score_variance(residuals.readings.sample.design, weighted))
        return cls(weights, scores, max(float(variance / ((weighted**2).sum() + 1e-300)), 1.0))

    def chance(self, labels: Indices, within: Indices) -> float:
        """The p-value that the large groups are alike, inside each of the coarser ones."""
        weights, count = self.weights, self.scores.shape[1]
        large = np.flatnonzero(_sizes(labels, weights) > tuned.GROUP_ROWS)
        contrasts = min(len(large), len(pd.unique(labels)) - len(pd.unique(within)))
        if not contrasts or not count:
            return 1.0
        squares, own = np.zeros((2, labels.max() + 1))
        for score in self.scores.T:
            means = np.bincount(within, weights * score) / (np.bincount(within, weights) + 1e-300)
            terms = weights * (score - means[within])
            squares += np.bincount(labels, terms) ** 2
            own += np.bincount(labels, terms**2) / count
        variance = np.maximum(own, np.bincount(labels, weights**2))[large] * self.design_effect
        # The coefficients have used up one feature in each group.
        return float(
            special.chdtrc(max(count - 1, 1) * contrasts, (squares[large] / variance).sum())
        )


def _expected_features(residuals: Residuals, shape: Shape, rows: slice) -> Floats:
    readings, form, (nodes, table) = residuals.readings, residuals.form, shape.table
    ranks, held = table[0] / table[0, -1], shape.pinned[0] > 0
    e, pins = np.interp(_RANKS, ranks, nodes), shape.pins[1, held]
    shift, stretch = residuals.shift[rows], residuals.stretch[rows]
    x = form.to_x(e, shift[:, None], stretch[:, None]).clip(*form.bounds)
    x = np.hstack([x, np.tile(pins, (len(x), 1))])
    low, high = (end[rows] for end in readings.intervals)
    slope = form.slope(place := residuals.values[rows], stretch)
    sd = np.maximum(readings.sd[rows], 1e-9 * shape.fit.scale * slope)
    posterior = chance_of(readings.sample.error, low, high, x, sd)
    if (zero := readings.sample.recording.exact) is not None:
        posterior[readings.certain[rows]] = 0.0
        posterior[:, len(e) :][:, pins == zero] = readings.exact[rows, None]
    posterior *= np.append(_MASSES * table[0, -1], shape.pinned[0, held])

    def features(rank: Floats) -> Floats:
        values = np.polynomial.legendre.legvander(2 * rank - 1, _DEGREE)[:, 1:]
        return np.pad(values, ((0, 0), (0, len(pins))))

    total = posterior.sum(axis=1)
    states = np.vstack([features(_RANKS), np.eye(len(pins), _DEGREE + len(pins), _DEGREE)])
    expected = posterior @ states / (total[:, None] + 1e-300)
    # A reading that falls between the ranks, or past them all, speaks for itself.
    precise = readings.own_noise[rows] < slope * np.interp(place, e[1:], np.diff(e)) / 2
    precise = (precise & (low == high) & ~readings.exact[rows] & ~np.isin(low, pins)) | (
        total < 1e-200
    )
    expected[precise] = features(np.interp(place[precise], nodes, ranks))
    return np.asarray(expected)

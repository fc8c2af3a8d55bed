"""The distribution of X over any rows of covariates, from one row to the whole population."""

import itertools
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from deconvstats._arrays import Floats, Indices, Mask, effective_size, even
from deconvstats._likelihood.constants import DRAWS
from deconvstats._likelihood.covariates import constants as tuned
from deconvstats._likelihood.covariates.fit import ConditionalFit, Shape
from deconvstats._likelihood.covariates.patterns import labelled
from deconvstats._likelihood.fit import LikelihoodFit
from deconvstats._likelihood.masses import Masses
from deconvstats.sample import Sample
from deconvstats.sample.design_effect import contrasts
from deconvstats.sample.survey import SurveyDesign

# The cells of the result, and about how many maps of a shape's own cells set their edges.
_CELLS, _MAPS = 240, 64
# Many components smooth the estimate themselves, so fewer draws will do.
_FEW_COMPONENTS, _FEWER_DRAWS = 16, 64
# The contrasts among the components whose error a survey's design is asked for.
_CONTRASTS = 10


@dataclass(frozen=True, eq=False)
class Part:
    """The components that have one shape. The arrays are the estimate and draws by components."""

    shape: Shape
    shift: Floats
    stretch: Floats
    weights: Floats


class Survey(NamedTuple):
    design: SurveyDesign
    residuals: Floats


def over_rows(
    fit: ConditionalFit,
    sample: Sample,
    rows: slice | Mask | Indices,
    departure: Floats | None = None,
) -> LikelihoodFit:
    """Over these rows of the sample, some of which carry weight."""
    assert sample.covariates is not None
    weights = np.ones(len(sample.observed)) if sample.weights is None else sample.weights
    chosen = np.arange(len(weights))[rows]
    chosen = chosen[weights[chosen] > 0]
    matrix, survey = sample.covariates.matrix[chosen], None
    if sample.design is not None:
        mean, slope, _ = fit.form.mean(fit.basis(matrix) @ fit.location[0])
        survey = Survey(
            sample.design.select(chosen), (sample.values[chosen] - mean) / np.abs(slope)
        )
    return mixture(fit, matrix, weights[chosen] / weights.max(), survey, departure)


def mixture(
    fit: ConditionalFit,
    matrix: Floats,
    weights: Floats | None = None,
    survey: Survey | None = None,
    departure: Floats | None = None,
) -> LikelihoodFit:
    """Over these rows of the design, which are a sample with these positive weights."""
    weights = np.ones(len(matrix)) if weights is None else weights
    basis, number = fit.basis(matrix), fit.groups.pattern(matrix)
    rows = effective_size(weights)
    component = _components(fit, basis, number, rows)
    total = np.bincount(component, weights)
    centres = np.array([np.bincount(component, weights * column) for column in basis.T]) / total
    # Rows of different bands merge where the predictor hardly varies, and each brings its shapes.
    blends = fit.groups.blend(number, basis @ fit.location[0])
    blend = np.array([np.bincount(component, weights * own) for own in blends]) / total
    weights = weights / weights.sum()
    if survey is None:
        shares = _bootstrapped(component, weights)
    else:
        heights = blend @ total @ np.array([shape.heights for shape in fit.shapes])
        shares = _by_design(component, weights, survey, heights)
    shares = np.vstack([total, shares])
    shares /= shares.sum(axis=1, keepdims=True)
    parts = [
        Part(
            shape,
            *fit.placed(centres.T[own > 0], shape, departure=departure),
            (shares * own)[:, own > 0],
        )
        for shape, own in zip(fit.shapes, blend, strict=True)
        if own.any()
    ]
    masses = _masses(fit, parts, _edges(fit, parts))
    fits = list(dict.fromkeys(part.shape.fit for part in parts))
    low, high = masses.rows(slice(1)).quantile(np.array([0.1, 0.9]))
    ends = np.concatenate([_mapped(fit, part, np.array(part.shape.fit.bulk)) for part in parts])
    # Each shape's models are told apart as those of a segment are.
    numbers = [each.model_numbers.copy() for each in fits]
    for before, own in itertools.pairwise(numbers):
        own[:, 0] += before[-1, 0] + 1
    return replace(
        fits[0],
        masses=masses,
        draw_weights=fits[0].draw_weights if len(fits) == 1 else np.full(DRAWS, 1 / DRAWS),
        sd_cuts=np.empty(0),
        selection=np.ones((1, masses.cells.shape[1] + masses.shares.shape[1])),
        bulk=(float(ends.min()), float(ends.max())),
        scale=float(max((high - low) / 2.56, np.ptp(ends) / 20, masses.widths.min())),
        effective_rows=sum(each.effective_rows for each in fits),
        model_names=tuple(name for each in fits for name in each.model_names),
        model_numbers=np.vstack(numbers),
        error=fit.shapes[-1].fit.error,
        heterogeneity=sum(each.heterogeneity for each in fits),
        origin=fit.shapes[-1].fit.identity,
    )


def _components(fit: ConditionalFit, basis: Floats, number: Indices, rows: float) -> Indices:
    """Rows merge if their distributions are nearly the same."""
    shape = fit.shapes[-1]
    shift, stretch = (each[0] for each in fit.placed(basis, shape, slice(1)))
    scale = min(each.fit.scale for each in fit.shapes) * np.median(stretch)
    width = min(tuned.MERGED_WIDTH, tuned.MERGED_NOISE / rows**0.25)
    columns = (shift - np.median(shift)) / scale, 2 * np.log(stretch / np.median(stretch))
    if not fit.form.free_spread:
        columns = columns[0], columns[1] / min(shape.fit.scale, 1.0)
    while True:
        component = labelled(number, *(np.rint(column / width) for column in columns))
        if component.max() < tuned.MOST_COMPONENTS:
            return component
        width *= 1.3


def _levels(count: int) -> Floats:
    """Columns of even probabilities, one for each draw, each in its own order."""
    levels = np.tile((np.arange(DRAWS)[:, None] + 0.5) / DRAWS, count)
    return np.random.default_rng(1).permuted(levels, axis=0)


def _bootstrapped(component: Indices, weights: Floats) -> Floats:
    """The components' weights in the draws of a Bayesian bootstrap."""
    from scipy.special import gammaincinv

    total, squares = np.bincount(component, weights), np.bincount(component, weights**2)
    return np.asarray(gammaincinv(total**2 / squares, _levels(len(total))) * (squares / total))


def _by_design(component: Indices, weights: Floats, survey: Survey, heights: Floats) -> Floats:
    """The same under a survey's design.

    Clusters that are high in their covariates may be high in E too. So the draws' `heights` of E
    stand for the error of the residuals' mean, and the weights are drawn given that.
    """
    from scipy.special import ndtri

    total = np.asarray(np.bincount(component, weights), np.float64)
    # Neighbouring components are alike, so a few smooth contrasts among them will do.
    smooth = contrasts(np.arange(len(total)), total, _CONTRASTS)
    scores = np.hstack([contrasts(survey.residuals, weights, 1), smooth[component]])
    root = np.asarray(np.linalg.qr(survey.design.changes(scores * weights[:, None]), mode="r"))
    root *= np.where(root.diagonal() < 0, -1, 1)[:, None] * survey.design.widening
    levels = _levels(len(root))
    levels[np.argsort(heights, kind="stable"), 0] = np.sort(levels[:, 0])
    return np.asarray(total * np.maximum(1 + ndtri(levels) @ root[:, 1:] @ smooth.T, 0.0))


def _mapped(fit: ConditionalFit, part: Part, e: Floats, draws: int | slice = 0) -> Floats:
    """Components by values of X."""
    shift, stretch = (each[draws].reshape(-1, 1) for each in (part.shift, part.stretch))
    return fit.form.to_x(e, shift, stretch).clip(*fit.form.bounds)


def _edges(fit: ConditionalFit, parts: list[Part]) -> Floats:
    """As dense as the components' own edges are on average, in the estimate and in the draws."""
    maps, weights, ends = [], [], []
    for part in parts:
        edges, count = part.shape.fit.masses.edges, part.shift.shape[1]
        draws = slice(None, None, min(DRAWS * count * len(parts) // _MAPS + 1, DRAWS + 1))
        maps += list(_mapped(fit, part, edges, draws))
        # A rare component still needs cells, but fewer.
        own = np.tile(np.sqrt(part.weights[0]), len(part.shift[draws]))
        weights += (own / len(part.shift[draws]) / len(edges)).tolist()
        ends.append(_mapped(fit, part, edges[[0, -1]], slice(None)))
    first, last = np.concatenate(ends).min(), np.concatenate(ends).max()
    x = np.unique(np.concatenate(maps))
    x = np.union1d(x[:: len(x) // (8 * _CELLS) + 1], [first, last])
    rank = sum(
        w * np.interp(x, own, np.arange(len(own))) for w, own in zip(weights, maps, strict=True)
    )
    rank = rank / np.max(rank) + 0.03 * (x - first) / (last - first)
    edges = np.interp(even(rank[0], rank[-1], _CELLS + 1), rank, x)
    edges[[0, -1]] = first, last
    return np.unique(edges)


def _masses(fit: ConditionalFit, parts: list[Part], edges: Floats) -> Masses:
    places = np.unique(np.concatenate([part.shape.pins[1] for part in parts]))
    below, shares = np.zeros((DRAWS + 1, len(edges))), np.zeros((DRAWS + 1, len(places)))
    for part in parts:
        (nodes, table), pinned = part.shape.table, part.shape.pinned
        shares[:, places.searchsorted(part.shape.pins[1])] += pinned * part.weights.sum(1)[:, None]
        # As it does for the shape, the estimate averages over the doubt about the coefficients.
        count = DRAWS if part.shift.shape[1] <= _FEW_COMPONENTS else _FEWER_DRAWS
        for k in range(1, DRAWS + 1):
            e = fit.form.to_e(edges, part.shift[k, :, None], part.stretch[k, :, None])
            # What would lie past a bound goes to the cell beside it.
            e[:, 0], e[:, -1] = nodes[0], nodes[-1]
            below[k] += part.weights[k] @ np.interp(e, nodes, table[k])
            if k <= count:
                below[0] += part.weights[0] @ np.interp(e, nodes, table[0]) / count
    cells = np.maximum(np.diff(below), 0.0)
    return Masses(
        edges, np.zeros(cells.shape[1], bool), cells, np.tile(places, (DRAWS + 1, 1)), shares
    )

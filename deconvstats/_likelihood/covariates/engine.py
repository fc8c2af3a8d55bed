"""From a sample with covariates to their coefficients and the shapes that they move."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from deconvstats._arrays import Floats, Indices, Mask
from deconvstats._data.rank import first_collinear
from deconvstats._likelihood import convergence
from deconvstats._likelihood.candidate import normal_points
from deconvstats._likelihood.constants import DRAWS
from deconvstats._likelihood.covariates.equations import Equations, centre_of
from deconvstats._likelihood.covariates.fit import ConditionalFit, Shape, Solution
from deconvstats._likelihood.covariates.forms import OddsRatios, form_of
from deconvstats._likelihood.covariates.groups import separate_groups
from deconvstats._likelihood.covariates.mean import fit_mean
from deconvstats._likelihood.covariates.readings import Readings, as_known
from deconvstats._likelihood.covariates.residuals import Residuals
from deconvstats._likelihood.engine import fit_distribution
from deconvstats._likelihood.fit import LikelihoodFit
from deconvstats._wording import say
from deconvstats.errors import UnknownError
from deconvstats.priors import PriorFamily
from deconvstats.sample import Sample
from deconvstats.sample.design_effect import contrasts
from deconvstats.sample.survey import SurveyDesign

# A row that keeps less than this share of its residual is fitted exactly, and says nothing of E.
_LEAST_KEPT = 0.02
# Units' log odds move at most this many times as far as those of their mean.
_MOST_STEEPNESS = 5.0


def fit_conditional(
    sample: Sample, priors: Sequence[PriorFamily], spike: float | None
) -> ConditionalFit:
    """X may equal `spike` exactly. It is in the units of the observations."""
    spike = None if spike is None else float(sample.to_working(np.array([spike]))[0])
    assert sample.covariates is not None
    matrix, names = sample.covariates.matrix, sample.covariates.names
    unknown = sample.error if isinstance(sample.error, UnknownError) else None
    sample = as_known(sample)
    readings = Readings(sample, None)
    if sample.recording.imputed and (lost := first_collinear(matrix[readings.weights > 0])):
        raise ValueError(
            f"The effect of {names[lost[-1]]} cannot be told apart, since the readings that would "
            "show it are all one value that was filled in. Leave out those rows."
        )
    form = form_of(sample, readings.values, readings.weights)
    atom = sample.recording.exact if spike is None else spike
    if unknown and (atom is not None or readings.side.any() or not form.free_spread):
        raise ValueError(
            f"With covariates, an {say('UnknownError')} cannot be learnt beside a bound that X "
            "reaches, a spike or censored values. Give the error's sd, or fit each group on its "
            "own."
        )
    if atom is not None and (form.free_spread or form.bounds[0] < atom < form.bounds[1]):
        readings = Readings(sample, atom)
    mean = fit_mean(matrix, readings, form)
    if not mean.converged:
        message = "The covariates' coefficients did not converge. Try fewer terms."
        convergence.warn(message, stacklevel=3)
    at, size = mean.at, len(mean.at.location)
    changes = _draws(mean.covariance) * (sample.design.widening if sample.design else 1.0)

    residuals, kept = _residuals(at)
    pins = _pins(residuals)
    place = None if spike is None else float(pins[0, np.argmin(np.abs(pins[1] - spike))])
    usable = (kept > _LEAST_KEPT) & (readings.weights > 0)

    def shape_of(rows: Mask, number: int) -> Shape:
        freedom = float(np.average(kept[rows], weights=readings.weights[rows]))
        fit = fit_distribution(residuals.sample(rows, min(freedom, 1.0), unknown), priors, place)
        return Shape(_shuffled(fit, number), _pivots(at, rows), pins)

    shared = shape_of(usable, 0)
    groups = separate_groups(residuals, shared, at.predictor)
    number = groups.shape(matrix, at.predictor)
    members = [usable & (number == k) for k in range(len(groups))]
    # A group whose readings are all alike, such as all zero, shows no shape.
    shapes = [
        shared
        if rows.sum() == usable.sum() or not np.ptp(readings.values[rows])
        else shape_of(rows, k)
        for k, rows in enumerate(members, 1)
    ]
    own = [k for k, shape in enumerate(shapes) if shape is not shared]
    if sample.design is not None and len(own) > 1:
        ranks = _tied_ranks(sample.design, residuals, [members[k] for k in own])
        for k, rank in zip(own, ranks, strict=True):
            order = np.argsort(shapes[k].heights, kind="stable")[rank]
            shapes[k] = replace(shapes[k], fit=_reordered(shapes[k].fit, order))
    return ConditionalFit(
        residuals.form,
        mean.basis,
        at.location + changes[:, :size],
        at.spread + np.pad(changes[:, size:], ((0, 0), (1, 0))),
        groups,
        (*shapes, shared),
        mean.params,
        mean.cov_params,
        sample.design.freedom if sample.design else math.inf,
        mean.converged,
        Solution(readings.pinned, at.variance, at.floor, at.dependent),
    )


def _draws(covariance: Floats) -> Floats:
    """No change, and then changes with this covariance, in an order unlike that of E's draws."""
    varies = np.flatnonzero(covariance.diagonal() > 0)
    sd = np.sqrt(covariance.diagonal()[varies])
    correlation = covariance[np.ix_(varies, varies)] / np.outer(sd, sd)
    root = np.linalg.cholesky(correlation + 1e-9 * np.eye(len(sd))).T * sd
    points = normal_points(len(sd), DRAWS)[: DRAWS // 2]
    points = points[np.random.default_rng(0).permutation(len(points))]
    changes = np.zeros((DRAWS + 1, len(covariance)))
    changes[1::2, varies], changes[2::2, varies] = points @ root, -points @ root
    return changes


def _residuals(at: Equations) -> tuple[Residuals, Floats]:
    """Also the share of its variance that each residual keeps, apart from the intercept's part."""
    form, readings = at.form, at.readings
    if isinstance(form, OddsRatios):
        middle = centre_of(at.predictor[:, None], readings.weights)
        share = at.variance * float(form.mean(middle)[1][0]) / np.ptp(form.bounds)
        steepness = 1 / max(1 - share, 1 / _MOST_STEEPNESS)
        form = replace(form, centre=float(middle[0]), steepness=float(steepness))
    kept = (1 - at.leverage) / (1 - at.precision / at.precision.sum() + 1e-12)
    residual = at.expected.first * np.sqrt(at.total)
    # The fit is drawn towards each row. Backing off restores the variance, as REML does.
    drawn = (kept.clip(_LEAST_KEPT, 1.0) ** -0.5 - 1) * residual / at.slope
    drawn = drawn if form.free_spread else drawn.clip(-0.5, 0.5)
    shift, stretch = form.placed(at.predictor - drawn, at.basis @ at.spread)
    values = form.to_e(np.where(readings.side, at.mean + residual, readings.values), shift, stretch)
    pin = None
    if readings.pinned is not None:
        pin = float(np.median(form.to_e(readings.pinned, shift, stretch)))
        values[readings.exact] = pin
    sd = readings.sample.error.sd_at(at.mean.clip(*form.bounds), readings.sd)
    sd = sd / form.slope(form.to_e(at.mean, shift, stretch), stretch)
    return Residuals(readings, form, shift, stretch, values, sd, pin, at.dependent), kept


def _pins(residuals: Residuals) -> Floats:
    pairs = zip(residuals.form.limits, residuals.form.bounds, strict=True)
    pins = [pair for pair in pairs if math.isfinite(pair[0])]
    if residuals.pin is not None and residuals.readings.pinned is not None:
        pins.append((residuals.pin, residuals.readings.pinned))
    return np.array(pins).reshape(-1, 2).T


def _pivots(at: Equations, rows: Mask) -> Floats:
    precision = at.precision * rows
    unit = at.unit if at.form.free_spread else np.ones(len(rows))
    location = centre_of(at.basis / unit[:, None], precision * unit**2)
    return np.array([location, centre_of(at.basis, precision * at.unit**2 / at.working)])


def _shuffled(fit: LikelihoodFit, number: int) -> LikelihoodFit:
    """Every fit's draws come in a like order, and those of different shapes must be independent."""
    order = np.random.default_rng(number).permutation(DRAWS) if number else np.arange(DRAWS)
    return _reordered(fit, order)


def _tied_ranks(design: SurveyDesign, residuals: Residuals, members: list[Mask]) -> Indices:
    """For each group, how high each draw of its shape ranks.

    A cluster that is high in one group is often high in all, so their levels err together.
    """
    scores = np.zeros((len(residuals.values), len(members)))
    for score, rows in zip(scores.T, members, strict=True):
        weights = residuals.readings.weights[rows]
        score[rows] = weights * contrasts(residuals.values[rows], weights / weights.sum(), 1)[:, 0]
    changes = design.changes(scores)
    # In an order of their own, since the coefficients are drawn at the same points.
    levels = np.random.default_rng(0).permutation(_draws(changes.T @ changes)[1:])
    return levels.T.argsort(kind="stable").argsort()


def _reordered(fit: LikelihoodFit, order: Indices) -> LikelihoodFit:
    masses = fit.masses.rows(np.append(0, 1 + order))
    return replace(fit, masses=masses, draw_weights=fit.draw_weights[order])

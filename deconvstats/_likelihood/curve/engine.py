"""From a sample and the distribution of its X to a curve: the safe base, and a sharper rival."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from deconvstats._arrays import Floats, Indices
from deconvstats._likelihood import convergence
from deconvstats._likelihood.curve import variance
from deconvstats._likelihood.curve.basis import Basis, node_masses, standardised
from deconvstats._likelihood.curve.beyond import UnseenBends
from deconvstats._likelihood.curve.estimate import Estimate
from deconvstats._likelihood.curve.fit import CurveFit
from deconvstats._likelihood.curve.limited import by_reading, filled_in
from deconvstats._likelihood.curve.penalties import Penalties
from deconvstats._likelihood.curve.quasi import Quasi, fit_quasi
from deconvstats._likelihood.curve.response import Predictor
from deconvstats._likelihood.curve.rival import best_rival, trust
from deconvstats._likelihood.curve.rows import MOST_PASSES, Rows
from deconvstats._likelihood.family import canonical
from deconvstats._likelihood.fit import LikelihoodFit
from deconvstats._likelihood.masses import Masses
from deconvstats._likelihood.sandwich import root_of
from deconvstats.sample import Sample

#: Maps nodes, and rows by number, to those rows' posteriors on the nodes.
Posteriors = Callable[[Floats, Indices], Floats]

#: The curve reaches this many times its knots' range, which is as far as no square overflows.
_REACH = 1e30
#: The bulk of X leaves out this share at each end.
_TAIL = 0.005
#: Passes over many rows end with a step of less than this many squared standard errors for each
#: effective parameter.
_NEAR = 4.0


def fit_curve(
    sample: Sample, link: str, distribution: LikelihoodFit, posteriors: Posteriors
) -> CurveFit:
    estimate, size = distribution.estimate, distribution.effective_rows
    median = estimate.quantile(np.array([0.5]))
    sd = float(sample.error.sd_at(median, float(np.median(sample.error.sd)))[0])
    sd = math.hypot(sd, sample.recording.width(float(median[0])) / 2)
    basis = Basis.of(estimate, size, sd, sample.recording.visible(sd))
    nodes = basis.nodes(estimate.edges[0], estimate.edges[-1])
    masses = node_masses(distribution.masses, nodes)
    position = standardised(basis.warped(nodes), basis.warped(nodes), masses[0])
    of_rows: Callable[[Indices], Floats] = partial(posteriors, nodes)
    if filled_in(sample) and not len(distribution.sd_cuts):
        of_rows = by_reading(sample, nodes, estimate, of_rows)
    rows = Rows(sample, link, of_rows, nodes, position, masses, distribution.sd_cuts)
    predictor = Predictor(link, _offset(link, rows.mean, size), basis(nodes), position)
    penalties = Penalties(basis, nodes, masses[0], len(rows.centres), link, size)

    binary = link == "logit" and bool(np.isin(rows.y, (0, 1)).all())
    base = fit_quasi(Quasi(predictor, binary), rows, penalties)
    rival = None if binary else best_rival(base, rows, penalties)
    estimates, pearson = _finished([base, rival] if rival else [base], rows, penalties)
    weights, mean, covariance = _blended(estimates, predictor.splines, masses[0])
    scored = base.model(rows.pilot, mean)
    moves = variance.error_changes(rows, nodes, scored) * rows.pilot.weights
    moves = (
        moves
        / scored.variance
        @ scored.moments.jacobian
        @ (base.average.within @ base.average.discount).T
    )
    slopes = basis.slopes(basis.knots) @ mean[: len(basis.knots)]
    shifts = variance.edge_shifts(distribution.masses, basis.knots, sd) * slopes
    moves = np.vstack([moves, np.pad(shifts, ((0, 0), (0, len(rows.centres))))])

    stuck = [each.model.name for each in estimates if not each.converged]
    convergence.warn_of_models(stuck, stacklevel=4)
    numbers = [
        (
            weight,
            each.average.freedom,
            each.totals.llf / rows.kept - size * math.log(rows.unit),
            each.converged and distribution.converged,
        )
        for weight, each in zip(weights, estimates, strict=True)
    ]
    knots, freedom = len(basis.knots), max(size - estimates[0].average.freedom, 1.0)
    units = rows.unit / np.append(np.ones(knots), rows.sds)
    reach = _REACH * float(np.ptp(basis.knots))
    spread = float(np.ptp(basis.warped(nodes)) / np.ptp(position))
    return CurveFit(
        basis=basis,
        link=link,
        values=rows.origin + rows.unit * (predictor.offset + mean[:knots]),
        coefficients=(mean * units)[knots:],
        centres=rows.centres,
        root=units[:, None] * root_of(covariance + moves.T @ moves),
        freedom=min(freedom, sample.design.freedom) if sample.design else freedom,
        limits=_limits(rows, link, mean[knots:]),
        reach=(float(basis.knots[0]) - reach, float(basis.knots[-1]) + reach),
        bulk=_bulk(estimate, basis),
        pearson=pearson,
        spikes=rows.spikes,
        model_names=tuple(each.model.name for each in estimates),
        model_numbers=np.array(numbers, np.float64),
        unseen=UnseenBends.of(estimate, size, basis, spread, rows.unit),
    )


def _finished(
    estimates: list[Estimate], rows: Rows, penalties: Penalties
) -> tuple[list[Estimate], Floats]:
    """After Newton's steps on all the rows. With them, the first model's Pearson residuals."""
    pearson = np.full(len(rows.sample.observed), np.nan)
    for _ in range(MOST_PASSES):
        sums = [variance.Totals(rows, each.theta, each.totals.count) for each in estimates]
        for block in rows.blocks():
            scored = estimates[0].model(block, sums[0].theta)
            pearson[block.rows] = (block.y - scored.moments.mean) / np.sqrt(scored.variance)
            if not rows.many:
                return estimates, pearson
            sums[0].add(block, scored)
            for each, totals in zip(estimates[1:], sums[1:], strict=True):
                totals.add(block, each.model(block, totals.theta))
        estimates = [
            Estimate.of(each.model, totals, penalties, each.converged)
            for each, totals in zip(estimates, sums, strict=True)
        ]
        # The next step would be a small share of this one, and so of a standard error.
        if all(each.step < _NEAR * each.average.freedom for each in estimates):
            break
    return estimates, pearson


def _blended(
    estimates: list[Estimate], splines: Floats, mass: Floats
) -> tuple[Floats, Floats, Floats]:
    """The weights of the base and any rival, and the mean and covariance of their mixture."""
    means = np.array([each.average.mean for each in estimates])
    covariances = np.array([each.totals.covariance(each.average) for each in estimates])
    weights = np.ones(1)
    if len(estimates) > 1:
        share = trust(means[1] - means[0], covariances[0], splines, mass)
        weights = np.array([1 - share, share])
    gaps = means - weights @ means
    return weights, weights @ means, np.tensordot(weights, covariances, 1) + gaps.T * weights @ gaps


def _bulk(estimate: Masses, basis: Basis) -> tuple[float, float]:
    ends = basis.knots[[0, -1]]
    inner = estimate.quantile(np.array([_TAIL, 1 - _TAIL])).clip(*ends)
    low, high = (inner if np.ptp(basis.warped(inner)) > 0.01 else ends).tolist()
    return low, high


def _offset(link: str, mean: float, size: float) -> float:
    if link == "identity":
        return 0.0
    share = (mean * size + 0.5) / (size + 1)
    return float(canonical(link).link(share if link == "logit" else mean or share))


def _limits(rows: Rows, link: str, coefficients: Floats) -> tuple[float, float]:
    """A mean lies within the range of the responses, once the covariates' effects are removed."""
    if link != "identity":
        largest = rows.y.max() if link == "log" and not len(coefficients) else math.inf
        return -math.inf, math.log(largest or 1.0)
    adjusted = rows.origin + rows.unit * (rows.y - rows.covariates @ coefficients)
    return float(adjusted.min()), float(adjusted.max())

"""From a regression's data to its naive and its corrected coefficients."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from deconvstats._arrays import Floats, effective_weights, read_only
from deconvstats._likelihood import convergence
from deconvstats._likelihood.family import Family
from deconvstats._likelihood.glm import constants as tuned
from deconvstats._likelihood.glm.equations import fit_corrected
from deconvstats._likelihood.glm.fit import GLMFit
from deconvstats._likelihood.glm.naive import Separation, fit_naive, naive_moments
from deconvstats._likelihood.glm.nodes import Nodes
from deconvstats._likelihood.glm.response import Moments, Response, Solution
from deconvstats._likelihood.glm.scatter import scale_doubt
from deconvstats._likelihood.glm.shape import blur
from deconvstats._likelihood.glm.start import starting
from deconvstats._likelihood.glm.truths import find_truths
from deconvstats._likelihood.glm.uncertainty import (
    Equations,
    discounted,
    reaching,
    reweighted,
    spanning,
    steep_side,
    unbiased,
)
from deconvstats._likelihood.glm.zeros import with_fitted_zeros
from deconvstats.sample.mismeasured import Mismeasured
from deconvstats.sample.survey import SurveyDesign
from deconvstats.sample.terms import ModelColumns


def fit_glm(
    covariates: Sequence[Mismeasured],
    regressors: ModelColumns,
    family: Family,
    offset: Floats | None,
    endog_sd: Floats | None,
) -> tuple[GLMFit, GLMFit]:
    """The corrected fit, and the naive one."""
    versions = [with_fitted_zeros(each) for each in covariates]
    covariates = [each[0] for each in versions]
    sample = covariates[0].sample
    assert sample.response is not None
    rows, survey = len(sample.response), sample.design
    weights = effective_weights(np.ones(rows) if sample.weights is None else sample.weights)
    plain = Response(family, sample.response, np.zeros(rows) if offset is None else offset, weights)
    response = replace(plain, noise=0.0 if endog_sd is None else endog_sd**2)

    for each in covariates:
        if each.blank is not None:  # The naive fit can only leave such rows out.
            plain = replace(plain, weights=effective_weights(plain.weights * ~each.blank))
    naive = _naive(regressors, plain)
    usual = _usual(naive, regressors.matrix, replace(plain, noise=response.noise), survey)
    nodes = _nodes(covariates, regressors, weights)
    naive = starting(naive, nodes, plain)
    start, root = naive.params, naive.root
    del naive  # Its moments are as large as the data.
    solution, spread, weighted = _solved(nodes, start, root, response, survey)
    _warn(solution, regressors.names)
    # A bounded mean feels a spike far more than the posteriors' first two moments show.
    if family.name == "Binomial" and solution.converged and (doubt := _spike_doubt(nodes)):
        spiked = _nodes(covariates, regressors, weights, spiked=True)
        rival = _solved(spiked, start, root, response, survey)[:2]
        spread = reaching((solution, spread), rival, nodes.varying, doubt)
    if solution.converged and max(map(len, versions)) > 1:
        exact = _nodes([each[-1] for each in versions], regressors, weights)
        spread = spanning((solution, spread), _solved(exact, start, root, response, survey)[:2])
    fit = _described(solution, response, survey, spread, nodes.moments)
    fit = replace(fit, scale_doubt=scale_doubt(solution, weighted, survey, nodes))
    truths = nodes.truths
    models = [
        (covariate.name, str(name), float(weight), bool(converged))
        for covariate, each in zip(covariates, truths.calibrations, strict=True)
        for name, weight, converged in each.posterior.shape.models
    ]
    convergence.warn_of_models([name for _, name, _, done in models if not done], stacklevel=3)
    missed = np.average(truths.sd**2, axis=1, weights=weights)
    seen = np.atleast_2d(np.cov(truths.mean, aweights=weights)).diagonal()
    reliability = (seen / (seen + missed)).tolist()
    return replace(fit, reliability=reliability, models=models), usual


def _solved(
    nodes: Nodes, start: Floats, root: Floats, response: Response, survey: SurveyDesign | None
) -> tuple[Solution, Floats, Response]:
    """The solution, the root of its covariance, and the response as it was weighted for it."""
    with np.errstate(all="ignore"):
        moments_at = partial(nodes.moments, response=response)
        fits = [(fit_corrected(moments_at, start, root, response), response)]
        if (weighted := discounted(fits[0][0], response, nodes)) is not response:
            fits.insert(0, (fit_corrected(moments_at, start, root, weighted), weighted))
        fits = [(_unless_separated(own, response, nodes), weighted) for own, weighted in fits]
    fits = [each for each in fits if each[0].converged] or fits[:1]
    finished = [_finished(*each, nodes, survey) for each in fits]
    return *_blended(finished, fits[0][1], nodes), fits[0][1]


def _spike_doubt(nodes: Nodes) -> float:
    """From zero to one, as some covariate's error gets wide enough to hide a spike."""
    blurs = [
        blur(own.shape.edges, own.shape.masses[0], own.covariate.sd)
        for own in (each.posterior for each in nodes.truths.calibrations)
        if own.covariate.truth is None
    ]
    return float(np.interp(max(blurs, default=0.0), [tuned.BLURRED, tuned.WHOLLY_BLURRED], [0, 1]))


def _naive(regressors: ModelColumns, response: Response) -> Solution:
    try:
        return fit_naive(regressors.matrix, response)
    except Separation as found:
        from deconvstats._io.statsmodels import PerfectSeparationError

        culprits = ", ".join(regressors.names[j] for j in found.columns)
        raise PerfectSeparationError(
            f"Perfect separation: some responses are predicted exactly by {culprits}, so a "
            "coefficient is infinite. Drop that term, or merge its rare categories."
        ) from None


def _usual(
    naive: Solution, matrix: Floats, response: Response, survey: SurveyDesign | None
) -> GLMFit:
    """It ignores only the covariates' error, so the response's own still weighs the rows."""
    moments = partial(naive_moments, matrix)
    if np.any(response.noise):
        with np.errstate(all="ignore"):
            moments_at = partial(moments, response=response)
            naive = fit_corrected(moments_at, naive.params, naive.root, response)
    fit = _described(naive, response, survey, Equations(naive, response).spread(survey), moments)
    return replace(fit, scale_doubt=scale_doubt(naive, response, survey))


def _nodes(
    covariates: Sequence[Mismeasured],
    regressors: ModelColumns,
    weights: Floats,
    spiked: bool = False,
) -> Nodes:
    names = [covariate.name for covariate in covariates]
    varying, held = regressors.held(names)
    plain = regressors.is_plain(names)
    count = tuned.NODES.get(len(names), 2) if plain or len(names) > 1 else tuned.CURVED_NODES
    domains = [regressors.domain(name) for name in names]
    interacting = held[:, :0] if plain else held[:, varying]
    curved = [regressors.is_curved(name) for name in names]
    truths = find_truths(covariates, domains, held, interacting, weights, count, curved, spiked)
    return Nodes(truths, names, regressors, varying)


def _unless_separated(solution: Solution, response: Response, nodes: Nodes) -> Solution:
    binary = response.family.name == "Binomial"
    if binary and nodes.explained(solution.params, response) > tuned.SEPARATED:
        return replace(solution, converged=False, unbounded=tuple(nodes.varying.tolist()))
    return solution


def _finished(
    solution: Solution, response: Response, nodes: Nodes, survey: SurveyDesign | None
) -> tuple[Solution, Floats]:
    solution, spread = _with_spread(solution, response, nodes, survey)
    if response.family.name != "Binomial" or not solution.converged:
        return solution, spread
    with np.errstate(all="ignore"):
        wider = steep_side(solution, response, nodes, spread)
        return unbiased(solution, response, nodes, spread), wider


def _blended(
    fits: list[tuple[Solution, Floats]], response: Response, nodes: Nodes
) -> tuple[Solution, Floats]:
    """Between the fits with the censored rows discounted and in full, if there are both.

    The first rules while the other rows fix the slopes by themselves. If not, it leans on the shape
    as much as the second, often the opposite way, and their distance adds to the doubt.
    """
    if len(fits) == 1:
        return fits[0]
    (one, spread), (other, second) = fits
    z = np.linalg.lstsq(spread[nodes.varying], one.params[nodes.varying])[0]
    share = 0.5 / (1 + float(z @ z) / tuned.SURE_SLOPES**2)
    params = one.params + share * (distance := other.params - one.params)
    with np.errstate(all="ignore"):
        moments = nodes.moments(params, response)
    own, others = math.sqrt(1 - share), math.sqrt(share)
    spread = np.column_stack([own * spread, others * second, own * others * distance])
    return replace(one, params=params, moments=moments, scale=response.scale(moments)), spread


def _with_spread(
    solution: Solution, response: Response, nodes: Nodes, survey: SurveyDesign | None
) -> tuple[Solution, Floats]:
    doubted = np.zeros(nodes.rows, bool)
    for each, sd in zip(nodes.truths.calibrations, nodes.truths.sd, strict=True):
        # These rows' means rest on what other rows showed: they are not validated, or not heard.
        truth = each.posterior.covariate.truth
        doubted |= (each.precision == 0) & (sd > 0) if truth is None else np.isnan(truth)
    if (doubted & (response.weights > 0)).any() and solution.converged:
        equations = reweighted(solution, response, nodes, doubted)
    else:
        equations = Equations(solution, response, nodes)
    return equations.solution, equations.spread(survey)


def _described(
    solution: Solution,
    response: Response,
    survey: SurveyDesign | None,
    spread: Floats,
    moments_of: Callable[[Floats, Response], Moments],
) -> GLMFit:
    moments, weights = solution.moments, response.weights
    rows, family = weights.sum(), response.family
    freedom = max(rows - len(spread), 1.0) if family.has_scale else math.inf
    variance = solution.scale * moments.within + moments.between + response.noise
    # The likelihood of a normal response has the scale that is not corrected for freedom.
    noise = variance * (freedom / rows if family.name == "Gaussian" else 1.0) + 1e-300
    llf = (
        weights
        @ family.log_likelihoods(response.y, moments.mean, noise)
        / weights[weights > 0].mean()
    )
    if not weights.all():  # Weightless rows have fitted values too.
        with np.errstate(all="ignore"):
            moments = moments_of(solution.params, response.for_all())
            variance = solution.scale * moments.within + moments.between + response.noise
    return GLMFit(
        read_only(solution.params),
        read_only(spread @ spread.T),
        float(freedom if survey is None else min(freedom, survey.freedom)),
        solution.scale,
        float(llf),
        bool(solution.converged),
        read_only(moments.mean),
        variance=read_only(variance),
    )


def _warn(solution: Solution, names: Sequence[str]) -> None:
    if solution.unbounded:
        culprits = ", ".join(names[j] for j in solution.unbounded)
        message = (
            f"The fit did not converge: the data do not bound the effect of {culprits}. Either "
            "the true values give perfect separation, or the error leaves too little signal. "
            "Check that the error is not overstated."
        )
    else:
        message = "The fit did not converge. Check the family and the link, or use fewer terms."
    if not solution.converged:
        convergence.warn(message, stacklevel=4)

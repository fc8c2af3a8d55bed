"""What the first stage's noise does to the coefficients: their weights, covariance and bias."""

import math
from dataclasses import replace

import numpy as np
from scipy import special

from deconvstats._arrays import Floats, Indices, Mask
from deconvstats._likelihood.glm import constants as tuned
from deconvstats._likelihood.glm.nodes import Nodes
from deconvstats._likelihood.glm.response import Response, Solution
from deconvstats._likelihood.glm.shape import leans
from deconvstats._likelihood.sandwich import root_of, score_variance
from deconvstats.sample.survey import SurveyDesign


class Equations:
    """A solution's estimating equations, in coordinates in which the information is the identity.

    Each row's score is its `lever` times its residual.
    """

    def __init__(self, solution: Solution, response: Response, nodes: Nodes | None = None) -> None:
        self.solution, self.response, self.nodes = solution, response, nodes
        self.variance = response.working_variance(solution.moments, solution.scale)
        precision = response.weights / self.variance
        self.lever = solution.moments.slopes @ solution.root
        self.leverage = (np.vecdot(self.lever, self.lever) * precision).clip(0.0, 1.0)
        self.lever *= precision[:, None]
        self.bread = np.eye(len(solution.params))

    def reweight(self, doubted: Mask) -> None:
        """Take the optimal weights (Hansen, 1982) for two kinds of row.

        The `doubted` ones share the first stage's noise. Validated or precise ones are free of it.
        """
        solution, lever = self.solution, self.lever[doubted]
        information = lever.T @ solution.moments.slopes[doubted] @ solution.root
        own, independent = self._first_stage()
        kept = information @ np.linalg.pinv(information + own.T @ own + independent)
        self.lever[doubted] = lever @ kept.T
        # After a step, the information is no longer just the identity.
        self.bread = self.lever.T @ solution.moments.slopes @ solution.root

    def step(self) -> Floats:
        """Newton's, in the coefficients."""
        score = (self.response.y - self.solution.moments.mean) @ self.lever
        return self.solution.root @ np.linalg.solve(self.bread, score)

    def spread(self, survey: SurveyDesign | None) -> Floats:
        """A root of the sandwich over the rows' scores, each with its part in the first stage."""
        lever, weights = self.lever, self.response.weights
        if self.nodes is None and survey is None and not np.ptp(weights[weights > 0]):
            return self.solution.root  # The naive fit is the usual one, with the usual errors.
        scores, meat = self._first_stage()
        scores += lever * (self.response.y - self.solution.moments.mean)[:, None]
        # A residual lacks this share of its variance, which the model supplies.
        meat += lever.T * (self.leverage * self.variance) @ lever + score_variance(survey, scores)
        return self.solution.root @ np.linalg.solve(self.bread, root_of(meat))

    def _first_stage(self) -> tuple[Floats, Floats]:
        """Each row's part in the scores' sum, and the variance of what belongs to no row."""
        scores, variance = np.zeros(self.lever.shape), np.zeros(self.bread.shape)
        if (nodes := self.nodes) is None:
            return scores, variance
        slopes = -nodes.sensitivities(self.solution.params, self.response)
        for each, by_mean, by_variance in zip(nodes.truths.calibrations, *slopes, strict=True):
            own, independent = each.effects(self.lever, by_mean, by_variance)
            scores += own
            if leans(each.posterior.covariate):
                independent = independent * self._steeper(independent, nodes.varying)
            variance += independent.T @ independent
        return scores, variance

    def _steeper(self, changes: Floats, varying: Indices) -> float:
        """How far an interval must widen, since a hidden shape's `changes` multiply the slopes.

        Their doubt is symmetric in the log, and so reaches further on the steep side.
        """
        root, slopes = self.solution.root[varying], self.solution.params[varying]
        along = np.linalg.lstsq(root, slopes)[0]
        reach = tuned.SECANT * np.linalg.norm(changes @ along) / (along @ along + 1e-300)
        return min(float(special.exprel(reach)), 1 / tuned.LEAST_LEFT)


def reweighted(solution: Solution, response: Response, nodes: Nodes, doubted: Mask) -> Equations:
    """The equations with `doubted` rows, under their optimal weights and at their solution."""
    for steps_left in reversed(range(tuned.REWEIGHTINGS + 1)):
        equations = Equations(solution, response, nodes)
        equations.reweight(doubted)
        if not steps_left:
            break
        params = solution.params + equations.step()
        moments = nodes.moments(params, response)
        if not response.family.allows(moments.mean):
            break
        solution = replace(solution, params=params, moments=moments, scale=response.scale(moments))
    return equations


def discounted(solution: Solution, response: Response, nodes: Nodes) -> Response:
    """Censored rows weigh less, as far as their shared doubt outweighs their number.

    Their true values are an extrapolation, whose error more rows do not average away.
    """
    doubts = [each.censored_doubt() for each in nodes.truths.calibrations]
    if not any(map(np.any, doubts)):
        return response
    weights = response.weights
    precision = weights / response.working_variance(solution.moments, solution.scale)
    by_mean = nodes.sensitivities(solution.params, response)[0]
    for doubt, slopes in zip(doubts, by_mean, strict=True):
        weights = weights / (1 + (doubt > 0) * (precision @ (slopes**2 * doubt)))
    return replace(response, weights=weights)


def unbiased(solution: Solution, response: Response, nodes: Nodes, spread: Floats) -> Solution:
    """Less the part of the bias of order 1 / n that the error causes (Cox and Snell, 1968).

    Blurring flattens a steep curve, so a slightly steeper sample implies a far steeper truth.
    """
    family, (mean, slopes, variance, _) = response.family, solution.moments
    eta = family.link(mean)
    usual = family.link.inverse_deriv2(eta) / family.link.inverse_deriv(eta) ** 2
    bends = nodes.bends(solution.params, response, spread)
    bends -= usual * ((slopes @ spread) ** 2).sum(axis=1)
    step = np.nan_to_num(response.weights * bends / variance) @ slopes @ solution.root / 2
    step /= max(1.0, float(np.linalg.norm(step)) / tuned.MOST_BIAS)
    params = solution.params + solution.root @ step
    return replace(solution, params=params, moments=nodes.moments(params, response))


def steep_side(solution: Solution, response: Response, nodes: Nodes, spread: Floats) -> Floats:
    """The `spread`, widened where blurring makes far steeper curves look much like the fitted one.

    A step to a slope's 95% bound should move the scores as far as it would without the error.
    """
    family, (mean, slopes, variance, _) = response.family, solution.moments
    lever = solution.root.T @ (slopes.T * (response.weights / variance))
    eta = family.link(mean)
    for j in nodes.varying:
        if not (se := float(np.linalg.norm(spread[j]))):
            continue
        along = spread[j] / se
        step = spread @ along * math.copysign(tuned.SECANT, solution.params[j])
        blurred = nodes.moments(solution.params + step, response).mean
        usual = family.link.inverse(eta + slopes @ step / family.link.inverse_deriv(eta))
        seen, due = np.nan_to_num([blurred - mean, usual - mean]) @ (solution.root[j] @ lever)
        # If the scores level off as a hyperbola, the step goes this share of the way to the bound.
        left = 2 - due / seen + tuned.SLIGHT_BEND if seen * due > 0 else 0.0
        wider = 1 / np.clip(left, tuned.LEAST_LEFT, 1.0)
        spread = spread + (wider - 1) * np.outer(spread @ along, along)
    return spread


def reaching(
    fit: tuple[Solution, Floats], rival: tuple[Solution, Floats], varying: Indices, doubt: float
) -> Floats:
    """The fit's spread, widened so that each slope's interval reaches the steep end of the rival's.

    It goes the share `doubt` of that way. A rival that did not converge bounds no slope.
    """
    (own, spread), (other, its) = fit, rival
    se = np.linalg.norm(spread[varying], axis=1) + 1e-300
    steeper = (np.abs(other.params) - np.abs(own.params))[varying] / tuned.SECANT
    needed = (steeper + np.linalg.norm(its[varying], axis=1)) / se if other.converged else np.inf
    factors = 1 + doubt * (np.clip(needed, 1.0, tuned.MOST_REACH) - 1)
    return np.hstack([spread, spread @ spread[varying].T / se * np.sqrt(factors**2 - 1)])


def spanning(fit: tuple[Solution, Floats], rival: tuple[Solution, Floats]) -> Floats:
    """The fit's spread, widened along the way to a rival until the intervals hold its own."""
    (own, spread), (other, its) = fit, rival
    if not other.converged:
        return spread
    distance = (other.params - own.params) / tuned.SECANT
    # From far away, this adds one of the rival's standard errors. From near, it adds as little.
    reach = 1 + 1 / (np.linalg.norm(np.linalg.lstsq(its, distance)[0]) + 1)
    return np.column_stack([spread, reach * distance])

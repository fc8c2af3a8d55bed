"""How well a normal response's scale is known: a sandwich over both stages and its own equation."""

import numpy as np

from deconvstats._likelihood.glm.nodes import Nodes
from deconvstats._likelihood.glm.response import Response, Solution
from deconvstats._likelihood.glm.uncertainty import Equations
from deconvstats._likelihood.sandwich import score_variance
from deconvstats.sample.survey import SurveyDesign


def scale_doubt(
    solution: Solution, response: Response, survey: SurveyDesign | None, nodes: Nodes | None = None
) -> tuple[float, float] | None:
    """The scale's standard error, and the typical variance that the errors add to it."""
    if response.family.name != "Gaussian":
        return None
    equations, moments = Equations(solution, response, nodes), solution.moments
    variance, rows = equations.variance, response.weights.sum()
    share = response.weights * (variance.min() / variance) ** 2
    share /= share.sum()
    # In this unit no fourth power overflows.
    unit, residuals = share @ variance, response.y - moments.mean
    lever, inflation = share / unit, rows / max(rows - len(solution.params), 1)
    scores = (lever * (residuals**2 * inflation - variance))[:, None]
    # Few rows seldom show their tails, so they may not claim to be steadier than normal ones.
    normal = 2 * inflation * np.sum((lever * variance) ** 2)
    rest = max(normal - score_variance(survey, scores).item(), 0.0)
    if nodes is not None:
        # What the doubt about X adds is subtracted, and moves with the slopes and the first stage.
        at = solution.params, response
        by_slopes = equations.lever @ (nodes.between_slopes(*at, lever) @ solution.root)
        scores -= (by_slopes * residuals)[:, None]
        stages = nodes.truths.calibrations, nodes.truths.sd, *nodes.sensitivities(*at)
        for each, sd, by_mean, by_variance in zip(*stages, strict=True):
            by_variance = by_slopes * by_variance - lever * (by_mean * sd) ** 2
            own, independent = each.effects(np.ones_like(scores), by_slopes * by_mean, by_variance)
            scores += own
            rest += np.sum(independent**2)
    se = unit * np.sqrt(score_variance(survey, scores).item() + rest)
    return float(se), float(share @ (moments.between + response.noise))

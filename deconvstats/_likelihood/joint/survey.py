"""The sampling error that a survey's design has beyond what a joint likelihood assumes.

The rows are already scaled down by the mean design effect. Few clusters cannot tell the covariance
of every parameter, so the design is asked only about the means and the covariances of X.
"""

import numpy as np

from deconvstats._arrays import Floats
from deconvstats._likelihood.joint.normals import triangle
from deconvstats._likelihood.joint.objective import Objective
from deconvstats._likelihood.joint.rows import Rows
from deconvstats._likelihood.joint.search import Candidate
from deconvstats.sample.survey import SurveyDesign

# In posterior sds: a step over which the moments are as good as straight.
_STEP = 1e-4


def design_excess(fit: Candidate, rows: Rows, design: SurveyDesign, variables: int) -> Floats:
    """What to add to the parameters' covariance, in units of the posterior's sds."""
    theta, root = fit.mode.theta, fit.mode.root
    moved = fit.family.mixtures(theta + _STEP * np.vstack([0 * theta, root]))
    moved = moved.of_variables(np.arange(variables))
    moments = np.hstack([moved.mean(), moved.cov()[:, *triangle(variables)]])
    directions = np.linalg.qr(moments[1:] - moments[0])[0]
    objective = Objective(fit.family, rows)
    mixture, slopes = objective.linearised(theta)
    slopes = directions.T @ root @ slopes
    scores = np.hstack(
        [slopes @ each.reshape(-1, len(part)) for part, _, each in objective.scores(mixture)]
    ).T
    scores = (scores - np.average(scores, axis=0, weights=rows.weights)) * rows.weights[:, None]
    changes = design.changes(scores, rows.positions) * design.widening
    excess, axes = np.linalg.eigh(changes.T @ changes - np.eye(len(slopes)))
    return np.asarray((directions @ axes * excess.clip(0.0)) @ (directions @ axes).T)

"""A GLM's predictions, with the uncertainty of its coefficients."""

from typing import Any

import numpy as np
import pandas as pd

from deconvstats._arrays import Floats
from deconvstats._likelihood.glm.fit import GLMFit
from deconvstats._likelihood.sandwich import root_of
from deconvstats.results.difference import Errors
from deconvstats.results.prediction import Prediction, Uncertainty


def prediction(
    fit: GLMFit, link: Any, matrix: Floats, eta: Floats, index: "pd.Index[Any] | None"
) -> Prediction:
    """Of the mean response, or of the linear predictor `eta` if `link` is None."""
    from scipy.special import ndtr, stdtrit

    known = np.flatnonzero(np.isfinite(eta))
    # Columns that differ in size by many powers of ten would lose the small ones' errors.
    sds = np.sqrt(fit.covariance.diagonal()) + 1e-150
    errors = matrix[known] * sds @ root_of(fit.covariance / np.outer(sds, sds))
    se, centre = np.linalg.norm(errors, axis=1), eta[known]
    mean = np.asarray if link is None else link.inverse
    slope = np.ones(len(known)) if link is None else link.inverse_deriv(centre)

    def limits(critical: float) -> tuple[Floats, Floats]:
        half = -stdtrit(fit.freedom, float(ndtr(-critical))) * se
        lower, upper = np.sort([mean(centre - half), mean(centre + half)], axis=0)
        return lower, upper

    def covariance(rows: np.ndarray) -> Floats:
        return np.asarray(errors[rows] @ errors[rows].T * np.outer(slope[rows], slope[rows]))

    joint = (Errors(fit, lambda rows: errors[rows]).times(slope),)
    return Prediction(
        mean(eta), Uncertainty(se * np.abs(slope), limits, covariance, joint), known, index
    )

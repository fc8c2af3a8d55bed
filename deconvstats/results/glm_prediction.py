"""A GLM's predictions, with the uncertainty of its coefficients."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from deconvstats._arrays import Floats
from deconvstats._data.alignment import as_frame
from deconvstats._data.checks import as_column, as_floats, index_of
from deconvstats._data.frames import column_labels
from deconvstats._data.requests import check_size, rows_in
from deconvstats._likelihood.glm.fit import GLMFit
from deconvstats._likelihood.sandwich import root_of
from deconvstats._wording import shown
from deconvstats.results.difference import Errors
from deconvstats.results.moments import single
from deconvstats.results.prediction import Prediction, Uncertainty
from deconvstats.sample.measurements import aligned
from deconvstats.sample.regression import total_offset


def design_rows(
    model: Any, fit: GLMFit, exog: Any, offset: ArrayLike | None, exposure: ArrayLike | None
) -> "tuple[Floats, Floats, pd.Index[Any] | None]":
    """The design at `exog` or else at the fitted rows, their linear predictor and their labels."""
    options = model.options
    regressors, index = options["regressors"], model.sample.index
    check_size(max(map(rows_in, (exog, offset, exposure))), "exog", len(fit.params))
    if exog is None:
        frame, matrix = regressors.variables, regressors.matrix
    elif column_labels(exog) is not None or regressors.design is not None:
        named = [each for each in (offset, exposure) if isinstance(each, str)]
        frame = as_frame(exog, [*regressors.variables, *named], [offset, exposure])
        frame = frame.rename(columns=str)
        matrix, index = regressors.at(frame), frame.index
    else:
        values, names = as_floats(exog, "exog"), list(regressors.variables)
        if values.shape[-1:] != (len(names),) and (len(names) > 1 or values.ndim > 1):
            raise ValueError(
                f"exog must have the columns {names}, but has shape {shown(values.shape)}."
            )
        frame = pd.DataFrame(values.reshape(-1, len(names)), columns=names)
        matrix, index = regressors.at(frame), index_of(exog) if len(names) == 1 else None
    given = [
        x
        if x is None
        else as_column(np.atleast_1d(aligned(x, frame, role, index is not None)), role)
        for role, x in (("offset", offset), ("exposure", exposure))
    ]
    shift = total_offset(*given)
    shift = options["offset"] if exog is None and shift is None else shift
    eta = matrix @ fit.params + (0.0 if shift is None else shift)
    eta = regressors.known(eta) if exog is None else eta
    for each in options["covariates"] if exog is None else ():
        eta = eta if each.blank is None else np.where(each.blank, np.nan, eta)
    return matrix, eta, index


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


def scatter(fit: GLMFit, sd: float, surveyed: bool) -> Prediction:
    """The whole variance is taken as a chi-square with the scale's standard error."""
    from scipy.special import chdtri, ndtr, stdtrit

    assert fit.scale_doubt is not None
    error, added = fit.scale_doubt
    whole = fit.scale + added
    freedom = max(2 * (whole / error) ** 2, 1.0) if error else 1.0

    def limits(critical: float) -> tuple[Floats, Floats]:
        if surveyed:  # Few clusters leave the standard error itself in doubt.
            critical = -float(stdtrit(fit.freedom, float(ndtr(-critical))))
        ends = whole * freedom / chdtri(freedom, ndtr([-critical, critical])) - added
        lower, upper = np.sqrt(ends.clip(0.0))[:, None]
        return np.minimum(lower, sd), upper

    # Unlike the delta method's, this stays finite at zero.
    se = np.sqrt([fit.scale + error]) - np.sqrt([max(fit.scale - error, 0.0)])
    se /= 2
    errors = (Errors((fit, "scale"), lambda rows: se[rows, None]),)
    uncertainty = Uncertainty(se, limits, lambda rows: np.outer(se[rows], se[rows]), errors)
    return single(sd, uncertainty)

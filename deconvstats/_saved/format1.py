"""Files of format 1, which release 0.1.0 wrote, and R's fits of that release.

They hold the data and the bandwidth, but only `DeconvMLE`'s hold an answer. So the others are
computed again, by what that release did: the kernel formula, on the values as they were given, at
the saved bandwidth. Nothing here goes through a model's constructor or `fit`, whose checks and
defaults are free to change.
"""

from functools import partial
from typing import Any

import numpy as np

from deconvstats._data.checks import as_floats, index_of, name_of
from deconvstats._data.recording import Recording
from deconvstats._data.scale import as_bounds, as_scale
from deconvstats._fourier.kernels import KERNELS
from deconvstats._saved.forms import model_on
from deconvstats.errors.empirical import EmpiricalError, usual_errors
from deconvstats.errors.mean_error import MeanError, NonparametricMean
from deconvstats.errors.stable_cf import StableCF
from deconvstats.models.base import Model
from deconvstats.models.cdf import DeconvCDF
from deconvstats.models.kde import DeconvKDE
from deconvstats.models.mle import DeconvMLE
from deconvstats.models.reg import DeconvReg
from deconvstats.results import fourier, likelihood
from deconvstats.results.first_release import FIRST_RELEASE
from deconvstats.results.kernel import DeconvCDFResults, DeconvKDEResults
from deconvstats.results.kernel_curve import fitted_curve
from deconvstats.results.kernel_reg import KernelRegResults
from deconvstats.results.mle import DeconvMLEResults
from deconvstats.sample import Sample


def _sample(
    w: Any, error: Any, weights: Any, transform: Any = None, bounds: Any = None, **response: Any
) -> Sample:
    observed = _column(w)
    for column in (weights, *error.row_columns().values()):
        if column is not None:
            _column(column, len(observed))
    scale, limits = as_scale(transform, observed), as_bounds(bounds)
    labels: dict[str, Any] = {"index": index_of(w), "name": name_of(w)}
    sample = Sample(
        observed, error, weights, scale=scale, given_bounds=limits, **labels, **response
    )
    # That release recognised nothing in the data, and its corrected values must not move.
    extent = float(sample.values.min()), float(sample.values.max())
    vars(sample).update(recording=Recording(scale, extent=extent), dependent=False)
    return sample


def _column(values: Any, length: int | None = None) -> Any:
    column = as_floats(values, "A column")
    if column.shape != (length or len(column),) or not np.isfinite(column).all():
        raise ValueError("A column is not as it was saved.")
    column.flags.writeable = False
    return column


def _empirical_error(sample: Any) -> EmpiricalError:
    """That release ended an estimated characteristic function at its first zero."""
    error = EmpiricalError(sample)
    errors = usual_errors(error.sample)
    cf = StableCF(errors - errors.mean(), len(errors), symmetric=False, lobes=False)
    return EmpiricalError.restored(error.saved_state() | {"cf": cf})


def _mean_error(**state: Any) -> MeanError:
    error = MeanError.restored(state)
    if not isinstance(error, NonparametricMean):
        return error
    readings = error.readings
    cf = StableCF(readings.differences()[0], readings.total_freedom, symmetric=True, lobes=False)
    return NonparametricMean.restored(error.saved_state() | {"difference": cf})


def _distribution(kind: type[Model], endog: Any, kernel: str | None = None, **state: Any) -> Model:
    options = {} if kernel is None else {"kernel": KERNELS[kernel]}
    return model_on(kind, _sample(endog, **state), **options)


def _regression(endog: Any, exog: Any, degree: int, kernel: str, **state: Any) -> Model:
    response = _column(endog, len(exog))
    sample = _sample(exog, **state, response=response, response_name=name_of(endog))
    return model_on(DeconvReg, sample, kernel=KERNELS[kernel], degree=degree)


def _kde_results(model: Model, selection: Any) -> DeconvKDEResults:
    kernel = model.options["kernel"]
    fitted, negative_mass = fourier.fitted_density(model.sample, kernel, selection, format_1=True)
    return DeconvKDEResults(model, fitted, selection, negative_mass, version=FIRST_RELEASE)


def _cdf_results(model: Model, selection: Any) -> DeconvCDFResults:
    fitted = fourier.fitted_cdf(model.sample, model.options["kernel"], selection, format_1=True)
    return DeconvCDFResults(model, fitted, selection, version=FIRST_RELEASE)


def _mle_results(model: Model, fitted: Any) -> DeconvMLEResults:
    from deconvstats._likelihood.format_1 import converted

    distribution = likelihood.fitted_distribution(converted(fitted, model.sample))
    return DeconvMLEResults(model, distribution, version=FIRST_RELEASE)


def _regression_results(model: Model, selection: Any, ridge: float) -> KernelRegResults:
    fitted = fitted_curve(model.sample, h=selection.bw, ridge=ridge, **model.options)
    return KernelRegResults(model, fitted, selection, ridge, version=FIRST_RELEASE)


MAKERS = {
    "EmpiricalError": _empirical_error,
    "MeanError": _mean_error,
    "DensityPiece": lambda edges, masses: (edges, masses),
    "FittedDensity": lambda pieces: list(pieces),
    "DeconvKDE": partial(_distribution, DeconvKDE),
    "DeconvCDF": partial(_distribution, DeconvCDF),
    "DeconvMLE": partial(_distribution, DeconvMLE),
    "DeconvReg": _regression,
    "DeconvKDEResults": _kde_results,
    "DeconvCDFResults": _cdf_results,
    "DeconvMLEResults": _mle_results,
    "DeconvRegResults": _regression_results,
}

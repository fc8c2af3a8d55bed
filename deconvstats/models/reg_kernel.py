"""The kernel estimator of `DeconvReg`: what it takes, and the choice of bandwidth and ridge."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from deconvstats._arrays import Seed
from deconvstats._data.checks import one_of, positive
from deconvstats._fourier.kernels import as_kernel
from deconvstats._fourier.regression.smoother import Smoother
from deconvstats.bandwidth import regression as simex
from deconvstats.bandwidth.given import Fixed
from deconvstats.bandwidth.problem import Problem
from deconvstats.errors.count_base import refuse_counts
from deconvstats.results.kernel_curve import fitted_curve
from deconvstats.results.kernel_reg import KernelRegResults
from deconvstats.sample import Sample


def kernel_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """A model's kernel and degree, with the defaults in place."""
    kernel = options["kernel"] or as_kernel("fourier-triweight")
    return {"kernel": kernel, "degree": int(options["degree"] != 0)}


def check_for_kernel(sample: Sample, link: str | None) -> None:
    refuse_counts(sample.as_readings.error)
    given = {
        "covariates": sample.exact_covariates is not None,
        "link": link,
        "endog_sd": sample.response_sd is not None,
        "transform": sample.scale.name,
        "bounds": np.isfinite(sample.given_bounds).any(),
    }
    if unusable := [name for name, value in given.items() if value]:
        raise ValueError(
            f"The kernel estimator takes no {' or '.join(unusable)}. For the spline, which "
            "does, leave out bw, ridge, degree and kernel."
        )


def kernel_fit(
    model: Any, smoother: Smoother, bw: float | str, ridge: float | None, rng: Seed
) -> KernelRegResults:
    pairs = smoother.pairs
    if ridge is not None:
        ridge = 0.0 if np.array_equal(ridge, 0) else positive(ridge, "ridge")
    if isinstance(bw, str):
        one_of(bw, "bw, unless it is a number,", [simex.NAME])
        generator = np.random.default_rng(0 if rng is None else rng)
        selection, ridge = simex.select(smoother, ridge, generator)
    else:
        selection = Fixed(positive(bw, "bw")).select(Problem(pairs.fourier, smoother.kernel))
        ridge = simex.usual_ridge(pairs) if ridge is None else ridge
    h = float(selection.bw)
    fitted = fitted_curve(
        model.sample, h=h, ridge=ridge, smoother=smoother, **kernel_options(model.options)
    )
    return KernelRegResults(model, fitted, selection, ridge)

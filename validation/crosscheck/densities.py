"""Density estimates at a given bandwidth."""

from typing import Any

import numpy as np

import deconvstats as ds
from deconvstats._arrays import Floats
from validation.crosscheck.cases import SAME_FORMULA, Check, Tolerance
from validation.crosscheck.samples import GALAXY, Data, design, framingham
from validation.crosscheck.session import Values

BINNING = Tolerance(
    1,
    "binning error",
    "Linear binning with step d moves each row's kernel by at most d²/8 times its largest second "
    "derivative.",
    lambda _, theirs: theirs["binning"],
)


def clipped(model: ds.DeconvKDE, h: float, x: Floats) -> dict[str, Any]:
    """Both peers clip the estimate at zero, and do not rescale it."""
    return {"density": np.maximum(model.fit(h).evaluate(x, raw=True), 0)}


def _density(d: Data, _: Values) -> dict[str, Any]:
    return clipped(d.kde, d.h, d.x)


_DECONVOLVE = """list(density = deconvolve::deconvolve(w, xx = x, errortype = family, sd_U = sd,
    bw = h, kernel_type = deconvolve_kernel(kernel))$pdf)"""
_DECON = """list(density = decon::DeconPdf(w, decon_sig(sd, family), x, decon_error(family, kernel),
    bw = h)$y)"""

SIZES = (50, 100, 250, 500, 2000)
NORMAL = design(SIZES, "normal")
#: decon takes the Gaussian kernel for Laplace errors, and for "snormal" ones below the bandwidth.
LAPLACE = [sample.with_kernel("gaussian") for sample in design(SIZES, "laplace")]
SMALL_NORMAL = [sample.with_kernel("gaussian") for sample in NORMAL[1::2]]
NORMAL_PER_ROW = design((50, 100, 250), "normal", per_row=True)
DECON_FRAMINGHAM = [
    framingham("decon", "normal"),
    framingham("decon", "laplace").with_kernel("gaussian"),
]
DECON_SAMPLES = NORMAL + LAPLACE + SMALL_NORMAL + NORMAL_PER_ROW[::2]

CHECKS = [
    Check(
        "deconvolve-density",
        "deconvolve",
        "`deconvolve`: both errors, default kernel",
        _DECONVOLVE,
        _density,
        SAME_FORMULA,
        [*design(SIZES[:4]), *(framingham("deconvolve", f) for f in ("normal", "laplace"))],
    ),
    Check(
        "deconvolve-density-gaussian",
        "deconvolve",
        "`deconvolve`: Laplace errors, Gaussian kernel",
        _DECONVOLVE,
        _density,
        SAME_FORMULA,
        LAPLACE,
    ),
    Check(
        "deconvolve-density-sinc",
        "deconvolve",
        "`deconvolve`: both errors, sinc kernel",
        _DECONVOLVE,
        # Its rectangle rule gives both end points full weight, which adds half a step of 2e-4.
        lambda d, _: clipped(d.kde, d.h / (1 + 1e-4), d.x),
        SAME_FORMULA,
        [sample.with_kernel("sinc") for sample in design(SIZES[:3])[::2]],
    ),
    Check(
        "deconvolve-density-per-row",
        "deconvolve",
        "`deconvolve`: both errors, one sd per row",
        """list(density = deconvolve::deconvolve(w, xx = x, phiU = deconvolve_cf(sd, family),
            bw = h)$pdf)""",
        _density,
        SAME_FORMULA,
        [*design(SIZES[:3], per_row=True), GALAXY],
    ),
    Check(
        "decon-density",
        "decon",
        "`DeconPdf`: both errors",
        _DECON,
        _density,
        SAME_FORMULA,
        NORMAL + LAPLACE + DECON_FRAMINGHAM,
    ),
    Check(
        "decon-density-gaussian",
        "decon",
        "`DeconPdf`: normal errors, Gaussian kernel",
        _DECON,
        _density,
        SAME_FORMULA,
        SMALL_NORMAL,
    ),
    Check(
        "decon-density-per-row",
        "decon",
        "`DeconPdf`: normal errors, one sd per row",
        _DECON,
        _density,
        SAME_FORMULA,
        [*NORMAL_PER_ROW, GALAXY],
    ),
    Check(
        "decon-density-fft",
        "decon",
        "`DeconPdf(fft = TRUE)`: both errors, at the centres of its bins",
        # The margin keeps the kernel's tail from wrapping around.
        """ends <- range(w) + c(-1, 1) * h * if (kernel == "gaussian") 5 else 40
        step <- diff(ends) / 1024
        bins <- round((x - ends[1]) / step)
        fit <- decon::DeconPdf(w, decon_sig(sd, family), error = decon_error(family), bw = h,
            fft = TRUE, n = 1024, from = ends[1], to = ends[2])
        bend <- abs(row_terms(model(0, sd, family, kernel), 0, h, deriv = 2))
        list(x = ends[1] + (bins - 0.5) * step, density = fit$y[bins], binning = step^2 / 8 * bend)
        """,
        lambda d, theirs: clipped(d.kde, d.h, theirs["x"]),
        BINNING,
        NORMAL[::2] + LAPLACE[1::2],
    ),
]

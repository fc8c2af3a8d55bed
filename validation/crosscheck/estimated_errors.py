"""Errors that are estimated from replicates, or from a sample of pure errors."""

from typing import Any

import numpy as np

import deconvstats as ds
from validation.crosscheck.cases import SAME_FORMULA, SAME_GRID_POINT, Check
from validation.crosscheck.densities import clipped
from validation.crosscheck.samples import Data, Sample, design, framingham
from validation.crosscheck.selectors import plug_in_on_grid
from validation.crosscheck.session import Values


def _reliable(samples: list[Sample], sds: float) -> list[Sample]:
    """With a bandwidth of this many error sds, at which neither side regularises the error's cf."""
    return [s.changed(f"h = {sds:g} sd", lambda d: {"h": sds * d.sd}) for s in samples]


def _means(d: Data, family: str | None = None) -> ds.DeconvKDE:
    return ds.DeconvKDE.from_replicates(np.column_stack([d.w, d.w2]), family=family)


def pooled_error(d: Data) -> ds.CustomError:
    """Our estimate for one reading, from that for the mean of two: phi(t / 2) squared."""
    mean = _means(d).error
    return ds.CustomError(lambda t: np.sqrt(mean.cf(2 * t)), sd=float(mean.sd * np.sqrt(2)))


def _pooled(d: Data, _: Values) -> dict[str, Any]:
    return clipped(ds.DeconvKDE(np.append(d.w, d.w2), pooled_error(d)), d.h, d.x)


_SAMPLES = design((500, 1000))[::3]
_FRAMINGHAM = framingham("deconvolve", "normal")
REPLICATES = _reliable([*_SAMPLES, _FRAMINGHAM], 1.5)
PURE_ERRORS = _reliable(_SAMPLES, 1.25)

CHECKS = [
    Check(
        "deconvolve-replicates",
        "deconvolve",
        "`deconvolve(het_replicates = TRUE)`, against `from_replicates`",
        "list(density = deconvolve::deconvolve(w, w2, x, bw = h, het_replicates = TRUE)$pdf)",
        lambda d, _: clipped(_means(d), d.h, d.x),
        SAME_FORMULA,
        _reliable([*_SAMPLES, _FRAMINGHAM], 0.75),
    ),
    Check(
        "deconvolve-replicates-pooled",
        "deconvolve",
        "`deconvolve(W1, W2)`, against our estimated error with the readings pooled",
        "list(density = deconvolve::deconvolve(w, w2, x, bw = h)$pdf)",
        _pooled,
        SAME_FORMULA,
        REPLICATES,
    ),
    Check(
        "deconvolve-replicates-family",
        "deconvolve",
        "`deconvolve` on the means, against `from_replicates(family=)`",
        """reading_sd <- sqrt(mean((w - w2)^2) / 2)
        list(density = deconvolve::deconvolve((w + w2) / 2, xx = x, bw = h,
            phiU = function(t) error_cf(t / 2, reading_sd, family)^2)$pdf)""",
        lambda d, _: clipped(_means(d, d.family), d.h, d.x),
        SAME_FORMULA,
        [*design((50, 100))[::3], _FRAMINGHAM],
    ),
    Check(
        "deconvolve-replicates-plug-in",
        "deconvolve",
        "`bandwidth(het_replicates = TRUE)`: ours held to its grid",
        """means <- (w + w2) / 2
        c(deconvolve_grid(means, kernel, top = diff(range(w)) / 10),
            sd_x = sqrt(var(means) - var(w - w2) / 4),
            bw = deconvolve::bandwidth(w, w2, het_replicates = TRUE))""",
        lambda d, theirs: plug_in_on_grid(_means(d), theirs),
        SAME_GRID_POINT,
        # With more noise, the criterion reaches frequencies where each side has its own tail.
        [*(sample for sample in _SAMPLES if "10%" in sample.name), _FRAMINGHAM],
    ),
    Check(
        "decon-pure-errors",
        "decon",
        "`npdenest`, against `EmpiricalError`",
        "list(density = decon::npdenest(w, errors, h, from = x[1], to = x[21], n = 21)$y)",
        lambda d, _: clipped(ds.DeconvKDE(d.w, ds.EmpiricalError(d.errors)), d.h, d.x),
        SAME_FORMULA,
        PURE_ERRORS,
    ),
]

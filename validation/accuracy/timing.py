"""CPU time of a whole fit, from the raw array, at a small and a large sample size."""

import time
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

import deconvstats as ds
from validation.accuracy.shapes import PAPER

SIZES = (500, 1_000_000)


def _fits(case: str, n: int) -> list[Callable[[], object]]:
    """One fit for each of the paper's densities, or as many Cauchy samples."""
    fits: list[Callable[[], object]] = []
    for seed, density in enumerate(PAPER):
        rng = np.random.default_rng(seed)
        sd = np.sqrt(0.1 * density.variance)
        x = rng.standard_cauchy(n) * 3 * sd if "Cauchy" in case else density.rvs(n, rng)
        error = ds.Normal(sd=sd * rng.uniform(0.5, 1.5, n) if "per row" in case else sd)
        weights = rng.uniform(0.5, 2, n) if "weights" in case else None
        w = x + error.rvs(n, rng)
        fits.append(partial(_fit, "adaptive" in case, w, error, weights))
    return fits


def _fit(adaptive: bool, w: np.ndarray, error: ds.ErrorModel, weights: np.ndarray | None) -> object:
    if adaptive:
        return ds.DeconvKDE(w, error, weights=weights).fit("adaptive").density
    return ds.DeconvMLE(w, error, weights=weights).fit().density


def _milliseconds(fit: Callable[[], object]) -> float:
    start = time.process_time()
    fit()
    return 1e3 * (time.process_time() - start)


def timings() -> pd.DataFrame:
    """Milliseconds, cases by sizes: the mean over the samples of the best of two runs."""
    cases = ("MLE", "MLE, weights", "MLE, Cauchy X", "MLE, one sd per row", "adaptive")
    return pd.DataFrame(
        [
            [np.mean([min(map(_milliseconds, [f, f])) for f in _fits(case, n)]) for n in SIZES]
            for case in cases
        ],
        index=cases,
        columns=SIZES,
    )

"""`UnknownError` beside deconvolve's estimate for an unknown error, and its intervals' coverage.

python -m validation.unknown_error [samples]
"""

import sys
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

import deconvstats as ds
from deconvstats._arrays import Floats

ROWS = 500
#: X, the error's shape, and its sd over that of X.
CASES: dict[str, tuple[Any, Any, float]] = {
    "chi-square(3), normal error": (stats.chi2(3), stats.norm(), 0.45),
    "gamma(4), Laplace error": (stats.gamma(4), stats.laplace(0, 0.5**0.5), 0.6),
    "lognormal(0.6), logistic error": (stats.lognorm(0.6), stats.logistic(0, 0.5513), 0.5),
    "normal, normal error": (stats.norm(), stats.norm(), 0.6),
}
#: The integrated squared errors of deconvolve 0.1.0's deconvolve(w, xx = points), by sample.
RECORDED: dict[str, list[float]] = {
    "chi-square(3), normal error": [0.008545, 0.011122, 0.010688, 0.011294],
    "gamma(4), Laplace error": [0.001076, 0.001524, 0.0041, 0.001559],
    "lognormal(0.6), logistic error": [0.009621, 0.030799, 0.026938, 0.014685],
}


def sample(case: str, number: int) -> tuple[Floats, Floats, Floats]:
    """X, W, and even points that cover X."""
    truth, error, ratio = CASES[case]
    rng = np.random.default_rng([list(CASES).index(case), number])
    x, sd = truth.rvs(ROWS, rng), truth.std()
    points = np.linspace(truth.ppf(0.001) - 2 * sd, truth.ppf(0.999) + sd, 400)
    return x, x + ratio * sd * error.rvs(ROWS, rng), points


def squared_error(case: str, points: Floats, density: Floats) -> float:
    return float(np.trapezoid((density - CASES[case][0].pdf(points)) ** 2, points))


def trial(case: str, number: int) -> dict[str, Any]:
    (x, w, points), (truth, _, ratio) = sample(case, number), CASES[case]
    res, levels = ds.DeconvMLE(w, ds.UnknownError()).fit(), np.array([0.1, 0.5, 0.9])
    low, high = res.get_prob(upper=truth.ppf(levels)).conf_int().T
    least, most = np.asarray(res.get_posterior().conf_int()).T
    own, peer = squared_error(case, points, res.evaluate(points)), RECORDED.get(case, [])
    sds = res.error.interval  # type: ignore[attr-defined]
    return {
        "case": case,
        "ours": own,
        "no correction": squared_error(case, points, stats.gaussian_kde(w)(points)),
        "ours, recorded samples": own if number < len(peer) else np.nan,
        "deconvolve": peer[number] if number < len(peer) else np.nan,
        "shares covered": np.mean((low <= levels) & (levels <= high)),
        "width": np.mean(high - low),
        "sd covered": sds[0] <= ratio * truth.std() <= sds[1],
        "units covered": np.mean((least <= x) & (x <= most)),
    }


if __name__ == "__main__":
    samples = int(sys.argv[1]) if len(sys.argv) > 1 else 6
    table = pd.DataFrame([trial(case, number) for case in CASES for number in range(samples)])
    print(table.groupby("case", sort=False).mean().round(4).T.to_string())

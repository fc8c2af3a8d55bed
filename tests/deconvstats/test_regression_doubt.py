"""Curves where the data say less than their number suggests."""

import numpy as np
import pandas as pd
import pytest

import deconvstats as ds


def test_intervals_admit_a_bend_that_few_noisy_rows_cannot_show():
    at, covered = np.linspace(-1.5, 1.5, 7), []
    for seed in range(15):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=40)
        res = ds.DeconvReg(rng.normal(np.cos(1.5 * x), 0.3), rng.normal(x, 1.5), ds.Normal(sd=1.5))
        lower, upper = np.asarray(res.fit().get_prediction(at).conf_int()).T
        covered.append((lower < np.cos(1.5 * at)) & (np.cos(1.5 * at) < upper))
    assert np.mean(covered) > 0.9


@pytest.mark.parametrize("long", [False, True])
def test_replicates_at_a_ceiling_do_not_bend_the_curve(long):
    rng = np.random.default_rng(0)
    x = 3.7 * rng.beta(1, 3, 30_000)
    readings = (x[:, None] * rng.gamma(1.5, 1 / 1.5, (len(x), 2))).clip(max=1.5)
    y, at = rng.normal(np.sin(2 * x), 0.3), np.linspace(0.1, 1.3, 7)
    if long:
        subject = rng.permutation(len(x)).repeat(2)
        data = pd.DataFrame({"w": readings.ravel(), "y": y.repeat(2), "id": subject})
        data = data.sample(frac=1, random_state=0)
        model = ds.DeconvReg.from_formula("y ~ w", data, subject="id", transform="log")
    else:
        model = ds.DeconvReg.from_replicates(readings, y, transform="log")
    assert np.sqrt(np.mean((model.fit().evaluate(at) - np.sin(2 * at)) ** 2)) < 0.08

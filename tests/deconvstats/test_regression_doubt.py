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


def floored():
    rng = np.random.default_rng(0)
    x = rng.normal(size=1500)
    return rng.normal(x[:, None], 0.6, (len(x), 2)).clip(-0.3), rng.normal(x, 0.3)


def test_a_dropped_subject_leaves_the_others_their_single_readings(tmp_path):
    (readings, y), at = floored(), [-1.5, -1.0, 0.0]
    whole = ds.DeconvReg.from_replicates(readings, y).fit()
    y[5] = np.nan
    res = ds.DeconvReg.from_replicates(readings, y).fit()
    assert res.evaluate(at) == pytest.approx(whole.evaluate(at), abs=0.01)
    res.save(tmp_path / "fit.npz")
    assert ds.load(tmp_path / "fit.npz").model.fit().evaluate(at) == pytest.approx(res.evaluate(at))


def test_an_error_that_is_used_again_does_not_lend_its_readings_to_other_rows():
    (readings, y), at = floored(), [-1.0, 0.0, 1.0]
    first = ds.DeconvReg.from_replicates(readings, y)
    res = ds.DeconvReg(y[::-1], first.exog[::-1], first.error, censored=(-0.3, None)).fit()
    assert res.evaluate(at) == pytest.approx(at, abs=0.15)

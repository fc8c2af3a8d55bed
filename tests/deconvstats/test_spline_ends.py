"""The default curve where rows are few, and past the last of them."""

import numpy as np
import pytest

import deconvstats as ds
from validation.realistic import scoring
from validation.realistic.scenarios import SEEDS, Scenario

X, U, NOISE = np.random.default_rng(0).normal(size=(3, 200))
W, ERROR = X + 0.2 * U, ds.Normal(sd=0.2)


@pytest.fixture(scope="module")
def line():
    return ds.DeconvReg(X + 0.1 * NOISE, W, ERROR).fit()


@pytest.mark.parametrize("side", [-1, 1])
def test_far_intervals_widen_and_hold_a_trend_that_goes_on_or_stops(line, side):
    x = side * np.array([4.0, 6, 20, 1e3, 1e12])
    prediction = line.get_prediction(x)
    low, high = prediction.conf_int().T
    assert (np.abs(prediction.predicted_mean) < 2 * np.ptp(X)).all()
    assert (np.diff(high - low) > 0).all()
    for truth in (x, x.clip(X.min(), X.max())):
        assert ((low < truth) & (truth < high)).all()
    low, high = line.get_derivative(x).conf_int().T
    assert ((low < 0) & (high > 1)).all()


@pytest.mark.parametrize("y", [X + NOISE > 0, np.random.default_rng(1).poisson(np.exp(X))])
def test_other_links_reach_as_far(y):
    res = ds.DeconvReg(y, W, ERROR).fit()
    assert np.isfinite(res.evaluate([-1e9, -50, 50, 1e9])).all()
    assert not np.isnan(res.get_prediction([-1e9, 1e9]).conf_int()).any()


def test_five_rows_have_an_estimate_everywhere():
    scores = scoring.run("tune", [0], ["Reg"], scale=0.75)
    assert not scores["failure"].any()


def test_a_rise_in_the_tail_is_not_taken_for_noise(monkeypatch):
    monkeypatch.setitem(SEEDS, "rise", 11)
    scores = scoring.score(Scenario("rise", 13), {"Reg": scoring.MODELS["Reg"]}, 8)
    assert scores["squared"].mean() < 1.25**2 * scores["naive"].mean()


def test_intervals_admit_a_bend_that_few_rows_cannot_show():
    x, covered = np.linspace(-1.6, 1.6, 9), []
    for seed in range(12):
        true, u, noise = np.random.default_rng(seed).normal(size=(3, 12))
        res = ds.DeconvReg(np.sin(2.5 * true) + 0.3 * noise, true + 0.3 * u, ds.Normal(sd=0.3))
        low, high = res.fit().get_prediction(x).conf_int().T
        covered += list((low < np.sin(2.5 * x)) & (np.sin(2.5 * x) < high))
    assert np.mean(covered) > 0.88


def test_many_rows_whose_sds_tell_of_x_do_not_make_the_curve_swing(monkeypatch):
    monkeypatch.setitem(SEEDS, "swing", 8243)
    scenario = Scenario("swing", 33)
    assert "sds proportional to X; half the detection limit" in scenario.description
    scores = scoring.score(scenario, {"Reg": scoring.MODELS["Reg"]}, 1)
    assert scores["squared"].mean() < 0.25**2 * scores["naive"].mean()

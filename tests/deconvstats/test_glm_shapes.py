"""Slopes that lean on what the readings hardly show: X's shape or the error's. The truth is one."""

import warnings
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import deconvstats as ds
from deconvstats._likelihood import convergence
from deconvstats._likelihood.glm import shape
from validation.glm import sweep
from validation.realistic import scenarios


def slopes(fit, samples):
    """For each sample, the slope, and whether its interval covers the truth."""
    results = [fit(np.random.default_rng(seed)) for seed in range(samples)]
    lower, upper = np.transpose([res.conf_int().loc["x"] for res in results])
    return np.array([res.params["x"] for res in results]), (lower < 1) & (upper > 1)


def linear(rng, x, w, error, **options):
    data = {"y": rng.normal(x, 0.5), "x": w}
    return ds.DeconvGLM.from_formula("y ~ x", data, {"x": error}, **options).fit()


def spiked(rng, n, share):
    return rng.normal(0, (1 - share) ** -0.5, n) * (rng.random(n) > share)


def beside_a_spike(rng, n=4000):
    x = spiked(rng, n, 0.6)
    z = rng.normal(0.5 * x)
    data = {"y": rng.random(n) < expit(x + z / 2), "x": rng.normal(x, 0.9), "z": z}
    return ds.DeconvGLM.from_formula("y ~ x + z", data, {"x": ds.Normal(sd=0.9)}, "binomial").fit()


def test_a_related_covariate_does_not_smear_a_spike():
    assert slopes(partial(beside_a_spike, n=20000), 8)[0].mean() == pytest.approx(1, abs=0.06)


def test_intervals_allow_for_a_spike_that_a_wide_error_hides():
    def fit(rng, n=20000):
        x = spiked(rng, n, 0.6)
        z = rng.normal(0.5 * x)
        data = {"y": rng.random(n) < expit(x + z / 2), "x": rng.normal(x + 3, 1.8), "z": z}
        error = {"x": ds.Normal(sd=1.8)}
        return ds.DeconvGLM.from_formula("y ~ x + z", data, error, "binomial").fit()

    found, covered = slopes(fit, 16)
    assert found.mean() == pytest.approx(1, abs=0.15)
    assert covered.mean() >= 0.8


def test_a_logistic_interval_reaches_the_steep_side():
    def fit(rng, n=1000):
        x = spiked(rng, n, 0.85)
        data = {"y": rng.random(n) < expit(x), "x": rng.normal(x, 1.4)}
        with warnings.catch_warnings(action="ignore"):  # Some samples do not bound the slope.
            return ds.DeconvGLM.from_formula(
                "y ~ x", data, {"x": ds.Normal(sd=1.4)}, "binomial"
            ).fit()

    assert slopes(fit, 150)[1].mean() >= 0.92


def test_noisy_subjects_do_not_swamp_the_others():
    def fit(rng, n=1000):
        x, sd = rng.normal(size=n), np.where(np.arange(n) % 5, 0.5, 2.5)
        table = rng.normal(x, sd, (2, n)).T
        return linear(rng, x, table.mean(axis=1), ds.Replicates(table))

    assert np.mean((slopes(fit, 30)[0] - 1) ** 2) ** 0.5 < 0.04


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("limits", [(1, 3), (1.5, 2.5)])
def test_a_scale_of_three_levels(limits):
    def fit(rng):
        x = rng.normal(2, 1, 2000)
        w = rng.normal(x, 0.6).round().clip(1, 3)
        return linear(rng, x, w, ds.Normal(sd=0.6), censored=limits)

    found, covered = slopes(fit, 6)
    assert found.mean() == pytest.approx(1, abs=0.12)
    assert covered.sum() >= 5


def test_intervals_allow_for_a_tail_that_a_limit_hides():
    def fit(rng):
        x = rng.lognormal(0, 0.7, 2000)
        w = rng.normal(x, 1.9).clip(max=2.5)
        return linear(rng, x, w, ds.Normal(sd=1.9), censored=(None, 2.5))

    assert slopes(fit, 60)[1].mean() >= 0.92


@pytest.mark.parametrize("stuck", [0, 1], ids=["discarded", "kept"])
def test_only_the_shape_that_is_kept_may_warn(monkeypatch, stuck):
    fit_distribution, fits = shape.fit_distribution, []

    def failing(*arguments):
        fits.append(fit := fit_distribution(*arguments))
        if len(fits) != stuck + 1:
            return fit
        convergence.warn_of_models(fit.model_names, 1)
        numbers = fit.model_numbers.copy()
        numbers[:, -1] = 0
        return replace(fit, model_numbers=numbers)

    monkeypatch.setattr(shape, "fit_distribution", failing)
    with warnings.catch_warnings(record=True, action="always") as caught:
        beside_a_spike(np.random.default_rng(0))
    assert len(fits) == 2
    assert [each.filename for each in caught] == [__file__] * stuck


def test_a_ceiling_on_a_long_tail_leaves_the_slope_right():
    slopes = []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        x = rng.lognormal(0, 1.05, 2000)
        w = rng.normal(x, 0.3 * x).clip(max=2.4)
        data = pd.DataFrame({"y": rng.normal(x, 1.3), "x": w})
        error = {"x": ds.Normal(sd=0.3 * np.abs(w))}
        slopes.append(ds.DeconvGLM.from_formula("y ~ x", data, error).fit().params["x"])
    assert np.mean(slopes) == pytest.approx(1, abs=0.05)


def test_a_logistic_interval_reaches_the_slope_that_a_hidden_spike_would_give():
    def fit(rng, n=2000):
        x = spiked(rng, n, 0.72)
        data = {"y": rng.random(n) < expit(x - 0.5), "x": rng.normal(x + 3, 1.75)}
        return ds.DeconvGLM.from_formula("y ~ x", data, {"x": ds.Normal(sd=1.75)}, "binomial").fit()

    assert slopes(fit, 30)[1].mean() > 0.88


def test_a_line_allows_for_a_long_tail_below_a_limit(monkeypatch):
    monkeypatch.setitem(scenarios.SEEDS, "logs", 9903)
    scenario = scenarios.Scenario("logs", 15)
    assert "log; half the detection limit" in scenario.description
    found = sweep.ratios(scenario, "linear", 2000, 12)
    assert found[:, 0].mean() == pytest.approx(1, abs=0.025)
    assert sweep.covers(found).mean() > 0.9


def test_coarse_readings_that_stop_at_zero_are_no_exact_zeros():
    def fit(rng, n=2000):
        x = rng.gamma(4, 0.5, n) * (rng.random(n) < 0.4)
        w = ((x + rng.uniform(-1.4, 1.4, n)) / 1.35).round().clip(0) * 1.35
        return linear(rng, x, w, ds.Uniform(sd=1.4 / 3**0.5))

    assert slopes(fit, 4)[0].mean() == pytest.approx(1, abs=0.07)


@pytest.mark.parametrize("step", [1e-9, 0.5])
def test_zeros_far_below_the_other_readings_are_exact(step):
    def fit(rng, n=2000):
        x = (3 + rng.lognormal(0, 0.5, n)) * (rng.random(n) < 0.8)
        w = (rng.normal(x, 0.3) / step).round() * step * (x > 0)
        return linear(rng, x, w, ds.Normal(sd=0.3))

    assert slopes(fit, 3)[0].mean() == pytest.approx(1, abs=0.015)

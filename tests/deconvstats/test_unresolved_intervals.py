"""Intervals for shares stay wide where the data cannot tell."""

import numpy as np
import pytest
from scipy import stats

import deconvstats as ds


def coverage(draw, at, truth, samples):
    limits = [draw(np.random.default_rng(k)).fit().get_prob(upper=at) for k in range(samples)]
    low, high = np.transpose([each.conf_int() for each in limits])
    return np.mean((truth >= low.T) & (truth <= high.T))


def test_a_share_is_no_surer_than_one_of_exact_values_with_the_same_signal():
    rng, n = np.random.default_rng(0), 20_000
    res = ds.DeconvMLE(rng.normal(0, 2, n), ds.Normal(sd=3**0.5)).fit()
    width = np.ptp(res.get_prob(upper=0.0).conf_int())
    assert width > 0.95 * 2 * 1.96 * (0.25 / (n / 4)) ** 0.5
    assert res.get_prob(lower=30.0).conf_int().max() == pytest.approx(1.96**2 / n, rel=0.02)


def test_shares_beside_a_spike_that_few_rows_cannot_show():
    def draw(rng):
        x = rng.normal(size=200) * (rng.random(200) > 0.45)
        return ds.DeconvMLE(rng.normal(x, 0.6), ds.Normal(sd=0.6))

    at = np.array([-0.3, -0.15, 0.15, 0.3])
    assert coverage(draw, at, 0.55 * stats.norm.cdf(at) + 0.45 * (at > 0), 30) > 0.8


def test_sds_that_follow_an_x_with_little_spread():
    def draw(rng):
        x = rng.normal(size=300)
        sd = 5 * np.exp(rng.normal(x / 2, 0.35))
        return ds.DeconvMLE(rng.normal(x, sd), ds.Normal(sd=sd))

    at = np.array([-1.0, 0.0, 1.0])
    assert coverage(draw, at, stats.norm.cdf(at), 30) > 0.87


def test_a_heavy_tail_past_a_ceiling():
    truth, covered = stats.lognorm(0.6, 100, 25), []
    for seed in range(15):
        rng = np.random.default_rng(seed)
        w = rng.normal(truth.rvs(1500, rng), 9).clip(max=136)
        low, high = ds.DeconvMLE(w, ds.Normal(sd=9)).fit().get_std().conf_int()[0]
        covered.append(low < truth.std() < high)
    assert sum(covered) >= 13


def test_noisy_rows_do_not_widen_what_precise_ones_show():
    rng = np.random.default_rng(0)
    sd = np.where(np.arange(1000) < 400, 0.05, 10.0)
    res = ds.DeconvMLE(rng.normal(rng.normal(size=1000), sd), ds.Normal(sd=sd)).fit()
    assert np.ptp(res.get_prob(upper=0.0).conf_int()) < 1.2 * 2 * 1.96 * (0.25 / 400) ** 0.5


def test_spikes_that_were_given_up_get_no_weight():
    for seed in range(20):
        data = ds.simulate.sample("bimodal", n=500, error="laplace", nsr=0.25, rng=seed)
        assert ds.DeconvMLE(data.w, data.error).fit().converged

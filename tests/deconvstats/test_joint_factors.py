"""Joint distributions from amounts and counts whose error grows with the level."""

import numpy as np
import pytest
from scipy import stats

import deconvstats as ds

SHAPES = {"lognormal": stats.lognorm(1, scale=20), "exponential": stats.expon(scale=20)}


def fitted(shape, n=2000):
    rng = np.random.default_rng(0)
    z = rng.multivariate_normal([0, 0], [[1, 0.6], [0.6, 1]], n)
    x = SHAPES[shape].ppf(stats.norm.cdf(z))
    w = x[..., None] * rng.lognormal(-0.08, 0.4, (n, 2, 2))
    return x, w, ds.DeconvJoint.from_replicates([w[:, 0], w[:, 1]]).fit()


@pytest.mark.parametrize("shape", SHAPES)
def test_shares_and_moments_are_in_the_readings_units(shape):
    x, w, res = fitted(shape)
    for at in (5, 12, 40):
        assert res.prob(lower=at) == pytest.approx(np.mean((x > at).all(axis=1)), abs=0.02)
        assert res.marginal(0).prob(lower=at) == pytest.approx(np.mean(x[:, 0] > at), abs=0.02)
    assert res.mean() == pytest.approx(x.mean(axis=0), rel=0.03)
    assert np.sqrt(res.cov().diagonal()) == pytest.approx(x.std(axis=0), rel=0.1)
    assert res.corr()[0, 1] == pytest.approx(np.corrcoef(x.T)[0, 1], abs=0.05)
    assert np.std(res.get_posterior().mean - x) < np.std(w.mean(axis=2) - x)


def test_the_density_and_the_draws_agree_with_the_shares():
    res = fitted("lognormal", 500)[2]
    middles = np.arange(10.25, 30, 0.5)
    share = res.prob(10, 30)
    grid = np.stack(np.meshgrid(middles, middles), axis=-1)
    assert res.evaluate(grid).sum() / 4 == pytest.approx(share, rel=0.01)
    draws = res.rvs(100_000, 0)
    assert ((draws > 10) & (draws <= 30)).all(axis=1).mean() == pytest.approx(share, abs=0.005)
    assert res.evaluate([-1, 10]) == pytest.approx(0)
    assert res.prob(lower=0) == pytest.approx(1)


def test_new_rows_have_their_error_in_their_own_units(tmp_path):
    fitted("lognormal", 500)[2].save(tmp_path / "fit")
    res = ds.load(tmp_path / "fit")
    found = res.get_posterior([[30, 40]], ds.Normal(sd=1))
    assert np.append(found.mean, found.sd) == pytest.approx([30, 40, 1, 1], abs=0.1)
    assert res.chart().log_x
    assert res.without_data().corr() == pytest.approx(res.corr())


def test_counts_with_zeros(tmp_path):
    rng = np.random.default_rng(0)
    x = np.exp(1.2 + 0.9 * rng.multivariate_normal([0, 0], [[1, 0.6], [0.6, 1]], 2000))
    w = rng.poisson(x[..., None] * rng.lognormal(-0.125, 0.5, (2000, 2, 3)))
    ds.DeconvJoint.from_replicates([w[:, 0], w[:, 1]]).fit().save(tmp_path / "fit")
    res = ds.load(tmp_path / "fit")
    for at in (2.1, 4.1, 9.1):
        assert res.prob(lower=at) == pytest.approx(np.mean((x > at).all(axis=1)), abs=0.03)
        assert res.marginal(0).prob(lower=at) == pytest.approx(np.mean(x[:, 0] > at), abs=0.04)
    assert res.mean() == pytest.approx(x.mean(axis=0), rel=0.04)
    assert res.corr()[0, 1] == pytest.approx(np.corrcoef(x.T)[0, 1], abs=0.06)
    assert res.get_posterior([[3, 8]], ds.Normal(sd=0.1)).mean[0] == pytest.approx([3, 8], abs=0.05)
    assert np.nanmax(res.chart().layers[0].x) > 10


def test_the_summary_says_when_no_log_steadies_the_error():
    x, w, _ = fitted("lognormal", 500)
    w *= x[..., None] > 10
    res = ds.DeconvJoint.from_replicates([w[:, 0], w[:, 1]]).fit()
    assert "taken as constant" in str(res.summary())


@pytest.mark.parametrize("w", [-1, 3, 12])
def test_a_new_reading_may_be_small_beside_its_error(w):
    res = fitted("lognormal", 500)[2]
    x = res.rvs(200_000, 0)
    exact = np.average(x, axis=0, weights=stats.norm.pdf(x, w, 4).prod(axis=1))
    found = res.get_posterior([[w, w]], ds.Normal(sd=4))
    assert np.abs(found.mean[0] - exact).max() < found.sd.min() / 2


def test_a_marginal_has_the_joint_moments_and_the_likelihood_follows_the_unit():
    _, w, res = fitted("exponential", 500)
    assert res.marginal(0).mean() == pytest.approx(res.mean()[0], rel=0.04)
    assert res.marginal(0).std() ** 2 == pytest.approx(res.cov()[0, 0], rel=0.3)
    larger = ds.DeconvJoint.from_replicates([1000 * w[:, 0], w[:, 1]]).fit()
    assert res.llf - larger.llf == pytest.approx(500 * np.log(1000), abs=0.5)

"""Replicates whose error is skewed or changes with the level, and their long-run mean."""

import numpy as np
import pytest
from scipy import stats

import deconvstats as ds
from deconvstats.errors.reading_laws.shapes import GeneralisedGamma, Hurdle, NormalInverseGaussian

P = np.array([0.1, 0.3, 0.5, 0.7, 0.9])
ROOT = (np.sqrt, np.square)
READINGS = {
    "lognormal": lambda x, rng, size: x * rng.lognormal(-0.18, 0.6, size),
    "gamma": lambda x, rng, size: x * rng.gamma(1.2, 1 / 1.2, size),
    "proportional normal": lambda x, rng, size: rng.normal(x, 0.45 * x, size),
    "constant and skewed": lambda x, rng, size: x + rng.exponential(6, size) - 6,
    "valley": lambda x, rng, size: rng.normal(x, np.hypot(1, 0.8 * (x - 11)), size),
    "compound Poisson": lambda x, rng, size: rng.gamma(2 * rng.poisson(x / 8, size), 4),
}


def draw(kind, n=2500, columns=3, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.gamma(4, 2.75, (n, 1))
    return x.ravel(), READINGS[kind](x, rng, (n, columns))


def miss(res, x):
    return np.abs(res.prob(upper=np.quantile(x, P)) - P).max()


def mean_of(res):
    return res.quantile((np.arange(4000) + 0.5) / 4000).mean()


def test_the_shapes_are_scipys():
    w, x, one = np.linspace(0.2, 9, 12), np.array(3.0), np.array(1.0)
    gamma, shape, form = stats.gamma(3 * 4, scale=1 / 4), GeneralisedGamma(), np.zeros(1)
    np.testing.assert_allclose(shape.cdf(w, x, one / 2, form, 3.0), gamma.cdf(w), atol=1e-4)
    np.testing.assert_allclose(shape.pdf(w, x, one / 2, form, 3.0), gamma.pdf(w), atol=1e-4)
    lognormal = stats.lognorm(0.5, scale=3 * np.exp(-0.125))
    np.testing.assert_allclose(shape.cdf(w, x, one / 2, form - 7, 1.0), lognormal.cdf(w), atol=1e-3)

    unit = stats.norminvgauss(2, 1)
    mean, variance, skewness, kurtosis = unit.stats("mvsk")
    form = np.array([skewness, np.log(kurtosis - 5 / 3 * skewness**2)])
    of_two, shape = stats.norminvgauss(4, 2, loc=3 - mean), NormalInverseGaussian()
    np.testing.assert_allclose(shape.pdf(w, x, variance**0.5, form, 2.0), of_two.pdf(w), atol=1e-9)
    np.testing.assert_allclose(shape.cdf(w, x, variance**0.5, form, 2.0), of_two.cdf(w), atol=1e-4)


def test_a_hurdle_has_the_zeros_mean_and_sd_of_a_poisson_sum():
    w, x, cv, form = np.linspace(0, 300, 60_001), np.array(4.0), np.array(1.5), np.zeros(2)
    cdf = Hurdle().cdf(w, x, cv, form, 2.0)
    middles, mass = np.append(0, w[1:] / 2 + w[:-1] / 2), np.diff(cdf, prepend=0)
    assert cdf[0] == pytest.approx(np.exp(-2 * 2 / 1.5**2))
    assert [mass @ middles, mass @ (middles - 4) ** 2] == pytest.approx([4, 36 / 2], rel=1e-3)
    density = Hurdle().pdf(middles[1:], x, cv, form, 2.0)
    np.testing.assert_allclose(density[20:] * w[1], mass[21:], atol=1e-6)


@pytest.mark.parametrize("kind", READINGS)
def test_shares_and_the_mean_are_right(kind):
    x, table = draw(kind, *[10_000, 5] * (kind == "compound Poisson"))
    res = ds.DeconvMLE.from_replicates(table).fit()
    naive = np.abs(np.mean(table.mean(axis=1)[:, None] <= np.quantile(x, P), axis=0) - P).max()
    assert not res.model.error.additive
    assert miss(res, x) < min(0.035, 0.7 * naive)
    assert mean_of(res) == pytest.approx(table.mean(), rel=0.015)


def test_a_skewed_error_of_constant_size_is_not_taken_for_a_growing_one():
    error = ds.DeconvMLE.from_replicates(draw("constant and skewed", columns=2)[1]).error
    sds = error.sd_at(np.array([5.0, 20.0]), error.sd)
    np.testing.assert_allclose(sds, 6 / np.sqrt(2), rtol=0.08)


@pytest.mark.parametrize("model", [ds.DeconvKDE, ds.DeconvCDF, ds.DeconvMLE])
def test_a_log_keeps_the_long_run_mean(model):
    x, table = draw("lognormal", columns=2)
    res = model.from_replicates(table, transform="log").fit()
    assert res.model.error.additive
    assert res.model.error.mean == pytest.approx(-0.18, abs=0.015)
    assert miss(res, x) < 0.05


@pytest.mark.parametrize("transform", ["log", (np.log, np.exp), ROOT])
def test_any_transform_keeps_the_mean_of_skewed_readings(transform):
    x, table = draw("gamma")
    res = ds.DeconvMLE.from_replicates(table, transform=transform).fit()
    assert miss(res, x) < 0.05
    assert mean_of(res) == pytest.approx(table.mean(), rel=0.025)


def test_a_constant_error_on_the_root_scale_lifts_low_levels_most():
    rng = np.random.default_rng(2)
    z = rng.uniform(3, 6, (3000, 1))
    res = ds.DeconvMLE.from_replicates(rng.normal(z, 0.9, (3000, 3)) ** 2, transform=ROOT).fit()
    assert mean_of(res) == pytest.approx(np.mean(z**2 + 0.81), rel=0.01)


@pytest.mark.parametrize("noise", ["normal", "laplace", "uniform"])
def test_a_constant_symmetric_error_keeps_the_papers_estimator(noise):
    for seed in range(20):
        rng = np.random.default_rng(seed)
        table = rng.gamma(2, size=(400, 1)) + getattr(rng, noise)(size=(400, 2))
        error = ds.DeconvKDE.from_replicates(table).error
        assert error.additive
        assert not error.notes()


def test_a_slight_trend_is_ignored_however_significant():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200_000, 1))
    error = ds.DeconvKDE.from_replicates(rng.normal(x, 0.5 + 0.01 * x, (200_000, 2))).error
    assert error.additive
    assert error.readings.trend[1] < 1e-4


def test_real_zeros_under_a_log():
    x, table = draw("compound Poisson", 10_000, 5)
    res = ds.DeconvMLE.from_replicates(table, transform="log").fit()
    assert np.mean(table == 0) > 0.25
    assert res.quantile(0) >= 0
    assert miss(res, x) < 0.035


@pytest.mark.parametrize(("side", "declared"), [("lower", False), ("upper", True)])
@pytest.mark.parametrize("kind", ["lognormal", "constant and skewed"])
def test_readings_at_a_limit(kind, side, declared):
    table = draw(kind)[1]
    limits = (6.0, None) if side == "lower" else (None, 17.0)
    cut, between = table.clip(*limits), np.array([8.0, 11, 14])
    res = ds.DeconvMLE.from_replicates(cut, censored=limits if declared else None).fit()
    whole = ds.DeconvMLE.from_replicates(table).fit()
    np.testing.assert_allclose(res.prob(upper=between), whole.prob(upper=between), atol=0.03)
    wanted = table.mean(axis=1).clip(*limits).mean()
    assert abs(res.model.endog.mean() - wanted) < abs(cut.mean() - wanted) / 3


def test_coarse_rounding_beside_a_limit():
    rng = np.random.default_rng(0)
    x = rng.normal(3, 1, (3000, 1))
    table = rng.normal(x, 0.9, (3000, 2)).round().clip(1)
    res = ds.DeconvMLE.from_replicates(table, censored=(1, None)).fit()
    error = res.model.error
    expected = np.sqrt((0.9**2 + 1 / 12) / 2)
    assert error.sd_at(np.array([2.0, 4.0]), error.sd) == pytest.approx(expected, rel=0.06)
    assert miss(res, x) < 0.04


def test_subjects_with_their_own_spread_give_no_zigzag():
    rng = np.random.default_rng(0)
    x = rng.gamma(40, 3, (1500, 1))
    table = rng.normal(x, 0.07 * x * rng.lognormal(0, 0.35, x.shape), (1500, 4))
    error, levels = ds.DeconvMLE.from_replicates(table).error, np.linspace(100, 145, 20)
    expected = 0.07 * levels * np.exp(0.35**2) / 2
    np.testing.assert_allclose(error.sd_at(levels, error.sd), expected, rtol=0.15)


def test_subjects_who_always_read_zero_do_not_shrink_the_error():
    rng = np.random.default_rng(0)
    table = rng.normal(rng.normal(10, 2, (1000, 1)), 1, (1000, 2))
    table[:400] = 0
    assert ds.DeconvMLE.from_replicates(table).error.reading_sd == pytest.approx(1, rel=0.08)


def test_zeros_that_are_codes_count_as_missing():
    rng = np.random.default_rng(0)
    table = rng.normal(rng.normal(70, 11, (1500, 1)), 4, (1500, 3)).round()
    table[:5], table[5:30, 1] = 0, 0
    coded = ds.DeconvCDF.from_replicates(table).fit()
    missing = ds.DeconvCDF.from_replicates(np.where(table == 0, np.nan, table)).fit()
    np.testing.assert_array_equal(coded.quantile(P), missing.quantile(P))
    assert "40 readings of zero" in str(coded.summary())


@pytest.mark.parametrize("transform", [None, "log"])
def test_a_shift_between_columns_is_removed(transform):
    rng = np.random.default_rng(0)
    working = rng.normal(rng.normal(2, 0.5, (1500, 1)), 0.2, (1500, 3))
    working[::3, 2] = np.nan
    back = np.exp if transform else np.positive
    shifted = back(working + np.array([0.4, 0, -0.3]))
    res = ds.DeconvMLE.from_replicates(shifted, transform=transform).fit()
    assert res.model.error.reading_sd == pytest.approx(0.2, rel=0.03)
    assert mean_of(res) == pytest.approx(np.nanmean(shifted), rel=0.015)


def test_order_units_and_a_mistyped_reading():
    table, x = draw("gamma", 600)[1], np.array([5.0, 10.0, 20.0])

    def sds(table, unit=1.0):
        error = ds.DeconvMLE.from_replicates(table).error
        return error.sd_at(x * unit, error.sd) / unit

    plain = sds(table)
    np.testing.assert_allclose(sds(table[::-1, ::-1] * 1e6, 1e6), plain, rtol=1e-4)
    table[0, 0] = 1e12
    np.testing.assert_allclose(sds(table), plain, rtol=0.03)


def test_variants_hold_the_sampling_error_of_the_sd():
    estimates, ses, x = [], [], np.array([11.0])
    for seed in range(20):
        error = ds.DeconvMLE.from_replicates(draw("gamma", 150, seed=seed)[1]).error
        estimates.append(sd := error.sd_at(x, error.sd))
        ses.append(np.linalg.norm([v.sd_at(x, error.sd) - sd for v in error.variants()]))
    assert np.mean(estimates) == pytest.approx(11 / np.sqrt(3.6), rel=0.04)
    assert 0.6 < np.std(estimates) / np.mean(ses) < 1.5


@pytest.mark.parametrize("transform", [None, "log"])
@pytest.mark.parametrize("kind", ["gamma", "lognormal"])
def test_a_saved_fit_keeps_its_error(kind, transform, tmp_path):
    table = draw(kind, 700)[1]
    table[::4, 0], table[1] = np.nan, np.nan
    res = ds.DeconvMLE.from_replicates(table, transform=transform).fit()
    res.save(tmp_path / "fit")
    copy = ds.load(tmp_path / "fit")
    np.testing.assert_array_equal(copy.posterior_mean(), res.posterior_mean())
    np.testing.assert_array_equal(copy.model.fit().conf_int(), res.conf_int())
    assert str(copy.summary()) == str(res.summary())


def test_the_top_of_a_three_point_scale_is_no_ceiling():
    rng = np.random.default_rng(0)
    scores = rng.binomial(2, rng.beta(2, 2, (500, 1)), (500, 2))
    res = ds.DeconvMLE.from_replicates(scores).fit()
    assert res.mean() == pytest.approx(1, abs=0.1)
    assert res.std() == pytest.approx(np.cov(scores.T)[0, 1] ** 0.5, abs=0.1)

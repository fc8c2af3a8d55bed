"""Sds that depend on X, spikes, bounds, gaps and little signal, against the truth."""

import numpy as np
import pytest
from scipy import stats

import deconvstats as ds
from validation.realistic import scenarios


def holds(prediction, truth):
    lower, upper = prediction.conf_int().T
    return (lower <= truth) & (truth <= upper)


DEPENDENCE = {
    "step": lambda x, rng: np.where(x < 3, 1.2, 0.2),
    "falling": lambda x, rng: np.exp(0.8 - 0.3 * x + 0.3 * rng.normal(size=len(x))),
    "proportional": lambda x, rng: 0.3 * x,
    "both tails": lambda x, rng: (0.2 + 0.5 * np.abs(x - 3)) * rng.uniform(0.8, 1.2, len(x)),
}


@pytest.mark.parametrize("kind", DEPENDENCE)
def test_sds_that_depend_on_x(kind):
    truth, rng = stats.gamma(4), np.random.default_rng(1)
    x, q = truth.rvs(4000, rng), np.array([0.15, 0.4, 0.6, 0.85])
    sd = DEPENDENCE[kind](x, rng)
    w = rng.normal(x, sd)
    res = ds.DeconvMLE(w, ds.Normal(sd=sd)).fit()
    assert "related to the true values" in str(res.summary())
    np.testing.assert_allclose(res.prob(upper=truth.ppf(q)), q, atol=0.03)
    # The sd is a second measurement, so corrected values beat the best that ignore it.
    grid = np.linspace(0, 25, 500)
    joint = truth.pdf(grid) * stats.norm.pdf(w[:, None], grid, sd[:, None])
    unaware = joint @ grid / joint.sum(axis=1)
    assert np.mean((res.posterior_mean() - x) ** 2) < 0.95 * np.mean((unaware - x) ** 2)


def test_independent_sds_are_seldom_taken_for_dependent():
    rng, found = np.random.default_rng(2), []
    for n in (20, 200, 2000) * 60:
        sd = rng.uniform(0.3, 1.5, n)
        w = rng.normal(rng.gamma(2, size=n), sd)
        found.append(ds.DeconvMLE(w, ds.Normal(sd=sd)).sample.dependent)
    assert np.mean(found) < 0.06


def test_a_spike_on_a_bound_is_an_atom():
    rng = np.random.default_rng(3)
    x = np.where(rng.random(8000) < 0.7, 2, 2 + rng.gamma(8, 0.4, 8000))
    res = ds.DeconvMLE(rng.normal(x, 0.4), ds.Normal(sd=0.4), bounds=(2, None)).fit()
    assert res.prob(upper=2.3) == pytest.approx(np.mean(x <= 2.3), abs=0.01)
    assert res.get_prob(upper=2.3).predicted_mean == pytest.approx(res.prob(upper=2.3))
    assert res.quantile(0.4) == pytest.approx(2, abs=0.01)
    assert res.prob(lower=4) == pytest.approx(np.mean(x > 4), abs=0.01)


@pytest.mark.parametrize("place", [0, 7])
def test_a_spike_leaves_the_share_at_it_open_and_others_sharp(place):
    rng, hits = np.random.default_rng(4), []
    for _ in range(4):
        x = place + np.where(rng.random(3000) < 0.85, 0, rng.normal(0, 3, 3000))
        res = ds.DeconvMLE(rng.normal(x), ds.Normal(sd=1)).fit()
        hits += [*holds(res.get_prob(place), 0.075), *holds(res.get_quantile([0.2, 0.8]), place)]
        assert np.ptp(res.get_prob(place + 3).conf_int()) < 0.02
    assert np.mean(hits) > 0.8


@pytest.mark.parametrize(
    "truth", [stats.expon(), stats.gamma(3), stats.beta(2, 3), stats.uniform()]
)
def test_a_true_bound_does_no_harm(truth):
    rng, x, errors = np.random.default_rng(5), truth.ppf(np.linspace(0.02, 0.98, 40)), []
    error = ds.Normal(sd=0.5 * truth.std())
    for _ in range(6):
        w = truth.rvs(800, rng) + error.rvs(800, rng)
        fits = (ds.DeconvMLE(w, error, bounds=bounds).fit() for bounds in ((0, None), None))
        errors.append([np.mean((fit.evaluate(x) - truth.pdf(x)) ** 2) for fit in fits])
    told, untold = np.mean(errors, axis=0)
    assert told < 1.1 * untold


def test_one_value_in_a_gap_leaves_room_for_more():
    rng = np.random.default_rng(6)
    w = np.r_[rng.normal(0, 1, 300), rng.normal(24, 1, 300), 12]
    upper = ds.DeconvMLE(w, ds.Normal(sd=0.3)).fit().get_prob(8, 16).conf_int()[0, 1]
    assert upper == pytest.approx(stats.beta(2, 600).ppf(0.975), rel=0.25)


@pytest.mark.parametrize("model", [ds.DeconvKDE, ds.DeconvCDF, ds.DeconvMLE])
def test_no_signal_is_answered(model):
    rng = np.random.default_rng(7)
    for n in (4, 8, 30, 300, 3000):
        sd = rng.uniform(0.5, 1.5, n)
        res = model(rng.normal(5, sd), ds.Normal(sd=sd)).fit()
        assert res.prob(4, 6) > (0.9 if n > 100 else 0.3)


@pytest.mark.parametrize("error", [ds.Normal(sd=1), ds.Laplace(sd=1), ds.StudentT(scale=1, df=2.2)])
def test_only_an_error_that_is_clearly_too_large_is_refused(error):
    rng = np.random.default_rng(8)
    for n in (3, 10, 100, 10_000) * 25:
        assert ds.DeconvMLE(error.rvs(n, rng), error).nobs == n
    with pytest.raises(ValueError, match="rather than a variance"):
        ds.DeconvMLE(error.rvs(200, rng) / 3, error)


def test_counts_that_no_shape_explains_give_a_smooth_and_cautious_fit():
    rng, x = np.random.default_rng(9), np.linspace(-1.5, 1.5, 7)
    w = rng.normal(0, 2**0.5, 100_000)
    # Values bunch in a way that is no rounding, and that the error could not leave.
    res = ds.DeconvMLE(w + 0.1 * np.sin(8 * w), ds.Normal(sd=1)).fit()
    naive = np.abs(stats.norm.pdf(x, 0, 2**0.5) - stats.norm.pdf(x)).max()
    assert np.abs(res.evaluate(x) - stats.norm.pdf(x)).max() < naive
    assert holds(res.get_prob(upper=x), stats.norm.cdf(x)).all()


def test_a_few_pure_errors_do_not_bend_a_large_sample():
    rng, x = np.random.default_rng(10), np.linspace(-1.5, 1.5, 7)
    error = ds.EmpiricalError(rng.normal(0, 1.2, 300))
    res = ds.DeconvMLE(rng.normal(0, 2.44**0.5, 200_000), error).fit()
    np.testing.assert_allclose(res.evaluate(x), stats.norm.pdf(x), atol=0.07)


def test_a_spike_on_a_bound_grows_no_second_one():
    rest, at = stats.gamma(4, scale=0.7), np.linspace(1, 6, 21)
    for seed in range(3):
        rng = np.random.default_rng(seed)
        x = rest.rvs(30_000, random_state=rng) * (rng.random(30_000) < 0.45)
        res = ds.DeconvMLE(rng.normal(x, 1.3), ds.Normal(sd=1.3), bounds=(0, None)).fit()
        np.testing.assert_allclose(res.evaluate(at), 0.45 * rest.pdf(at), atol=0.025)


def test_sds_that_step_with_x_bend_no_shape():
    rng, truth = np.random.default_rng(0), stats.gamma(3)
    x, at = truth.rvs(8000, random_state=rng), np.linspace(1, 7, 25)
    sd = 0.3 * np.exp(rng.normal(1.2 * (x < 3), 0.25))
    res = ds.DeconvMLE(rng.normal(x, sd), ds.Normal(sd=sd)).fit()
    np.testing.assert_allclose(res.evaluate(at), truth.pdf(at), atol=0.025)


def test_a_few_rows_show_that_sds_are_a_share_of_the_readings():
    w = np.array([3.0, 5, 5, 8, 12, 5])
    error = ds.DeconvMLE(w, ds.Normal(sd=0.3 * w)).sample.error
    np.testing.assert_allclose(error.sd_at(np.array([4.0, 20]), 1.0), [1.2, 6], rtol=1e-6)


@pytest.mark.parametrize("w", [[0, 0, 0, 0, 0.7], [10, 10, 10, 10, 11]])
def test_a_few_tied_rows_are_not_refused(w):
    low, high = ds.DeconvMLE(w, ds.Normal(sd=2)).fit().get_mean().conf_int()[0]
    assert low < np.mean(w) - 1 < np.mean(w) + 1 < high


def test_a_log_does_not_stretch_a_few_rows_upper_quantile():
    truth, ours, naive = stats.lognorm(0.9), [], []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        w = truth.rvs(6, random_state=rng) * rng.lognormal(0, 0.5, 6)
        ours.append(ds.DeconvMLE(w, ds.Normal(sd=0.5), transform="log").fit().quantile(0.95))
        naive.append(np.quantile(w, 0.95))
    errors = np.linalg.norm(np.array([ours, naive]) - truth.ppf(0.95), axis=1)
    assert errors[0] < 1.25 * errors[1]


@pytest.mark.parametrize("seed", [0, 2])
def test_sds_that_step_in_a_large_sample_open_no_gap(seed):
    truth, rng = stats.lognorm(0.8), np.random.default_rng(seed)
    x = truth.rvs(100_000, rng)
    sd = np.where(x < truth.mean(), 4.0, 1.2) * rng.lognormal(0, 0.3, len(x))
    res, q = ds.DeconvMLE(rng.normal(x, sd), ds.Normal(sd=sd)).fit(), np.linspace(0.1, 0.9, 9)
    np.testing.assert_allclose(res.prob(upper=truth.ppf(q)), q, atol=0.06)


def test_an_error_in_proportion_to_x_leaves_no_peak_at_zero():
    rng, at = np.random.default_rng(3), np.linspace(0.02, 2, 100)
    readings = rng.exponential(size=(30_000, 1)) * rng.lognormal(-0.245, 0.7, (30_000, 2))
    res = ds.DeconvMLE.from_replicates(readings, bounds=(0, None)).fit()
    np.testing.assert_allclose(res.evaluate(at), np.exp(-at), atol=0.08)


def test_a_few_pure_errors_leave_room_for_a_narrow_x():
    truth, q, held = stats.norm(0, 0.18), np.linspace(0.05, 0.95, 10), []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        w = truth.rvs(3000, rng) + rng.normal(size=3000)
        res = ds.DeconvMLE(w, ds.EmpiricalError(rng.normal(size=300))).fit()
        held.append(holds(res.get_prob(upper=truth.ppf(q)), q))
    assert np.mean(held) > 0.85


def test_a_dozen_sds_in_proportion_to_x_are_related_to_it():
    found = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        x = rng.exponential(size=13)
        res = ds.DeconvMLE(rng.normal(x, 0.35 * x), ds.Normal(sd=0.35 * x)).fit()
        found += "related to the true values" in str(res.summary())
    assert found >= 18


def test_a_slight_skew_of_the_error_gives_a_large_sample_no_false_peaks():
    rng, at = np.random.default_rng(0), np.linspace(55, 190, 28)
    low, high = stats.beta(2, 2, 50, 50), stats.beta(2, 3, 130, 75)
    x = np.append(low.rvs(330_000, rng), high.rvs(170_000, rng))
    readings = x[:, None] * rng.gamma(16, 1 / 16, (len(x), 2))
    res = ds.DeconvMLE.from_replicates(readings, transform="log").fit()
    truth = 0.66 * low.pdf(at) + 0.34 * high.pdf(at)
    np.testing.assert_allclose(res.evaluate(at), truth, atol=0.008)


def shares_covered(draw, cdf, at, error, samples, **options):
    """The coverage and the RMSE of the shares below `at`."""
    found = [
        ds.DeconvMLE(draw(np.random.default_rng(seed)), error, **options).fit().get_prob(upper=at)
        for seed in range(samples)
    ]
    errors = [each.predicted_mean - cdf(at) for each in found]
    return np.mean([holds(each, cdf(at)) for each in found]), np.sqrt(np.mean(np.square(errors)))


def test_a_skewed_shape_beside_a_blurred_spike_on_a_bound_leaves_it_its_share():
    rest, n = stats.gamma(8), 20_000

    def draw(rng):
        return rest.rvs(n, rng) * (rng.random(n) < 0.5) + 9 * 0.6**0.5 * rng.standard_t(5, n)

    at, error = rest.ppf(np.linspace(0.05, 0.95, 10)), ds.StudentT(df=5, scale=9 * 0.6**0.5)
    covered, rmse = shares_covered(
        draw, lambda x: (1 + rest.cdf(x)) / 2, at, error, 16, bounds=(0, None)
    )
    assert covered > 0.88
    assert rmse < 0.027


def test_intervals_cover_shares_within_peaks_that_are_no_bells():
    low, high, n = stats.beta(2, 2, 1, 1), stats.beta(2, 3, 3, 1.5), 20_000

    def draw(rng):
        return rng.laplace(np.where(rng.random(n) < 0.5, low.rvs(n, rng), high.rvs(n, rng)), 0.3)

    at = np.ravel([part.ppf(np.linspace(0.1, 0.9, 5)) for part in (low, high)])
    error = ds.Laplace(sd=0.3 * 2**0.5)
    covered, _ = shares_covered(draw, lambda x: (low.cdf(x) + high.cdf(x)) / 2, at, error, 16)
    assert covered > 0.9


def test_a_peak_that_coarse_rounding_hides_is_no_spike(monkeypatch):
    monkeypatch.setitem(scenarios.SEEDS, "coarse", 6030)
    scenario = scenarios.Scenario("coarse", 44)
    assert "gap; sds stepping with X" in scenario.description
    at = scenario.truth.quantile(np.array([0.08, 0.18, 0.27, 0.37]))
    res = scenario.draw(101).model("MLE").fit()
    assert res.prob(upper=at) == pytest.approx(scenario.truth.cdf(at), abs=0.05)


def test_sds_in_proportion_to_a_long_tailed_x_leave_no_false_peaks_in_a_large_sample():
    truth, rng = stats.lognorm(1.05), np.random.default_rng(0)
    x, at = truth.rvs(200_000, rng), np.linspace(0.15, 2, 38)
    res = ds.DeconvMLE(rng.normal(x, 0.33 * x), ds.Normal(sd=0.33 * x)).fit()
    np.testing.assert_allclose(res.evaluate(at), truth.pdf(at), atol=0.04)


def test_a_curve_stays_steady_where_a_limit_hides_most_of_many_rows():
    rng = np.random.default_rng(0)
    x = rng.beta(1, 2.5, 120_000) * 2.8
    w, at = x + rng.logistic(0, 0.226, len(x)), np.linspace(1.1, 2.0, 7)
    step = rng.choice([1, 0.5, 0.1], len(x), p=[0.3, 0.25, 0.45])
    w = np.where((w := (w / step).round() * step) < 1, 0.5, w)
    y, error = rng.normal(np.sin(2 * x) + x, 0.3), ds.EmpiricalError(rng.logistic(0, 0.226, 30_000))
    curve = ds.DeconvReg(y, w, error).fit().evaluate(at)
    np.testing.assert_allclose(curve, np.sin(2 * at) + at, atol=0.15)

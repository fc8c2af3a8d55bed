"""Moments, each unit's table, spikes and modes, against closed forms and known truths."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import deconvstats as ds
from validation.effects.few import reml

SCHOOLS = pd.DataFrame(
    {"effect": [28, 8, -3, 7, -1, 1, 18, 12], "se": [15, 10, 16, 11, 9, 11, 10, 18]},
    list("ABCDEFGH"),
)


def fit(x, seed=0, sd=None, **options):
    rng = np.random.default_rng(seed)
    sd = rng.uniform(0.5, 1.5, len(x)) if sd is None else sd
    return ds.DeconvMLE(x + sd * rng.normal(size=len(x)), ds.Normal(sd=sd), **options).fit()


def sparse(n, share, seed=1):
    rng = np.random.default_rng(seed)
    return np.where(np.arange(n) < share * n, 0.0, rng.normal(0, 3, n))


@pytest.fixture(scope="module")
def normal():
    return fit(np.random.default_rng(1).normal(1, 2, 20_000))


@pytest.fixture(scope="module")
def schools():
    return ds.DeconvMLE.from_formula("effect", SCHOOLS, ds.Normal(sd="se")).fit()


@pytest.fixture(scope="module")
def spiked():
    return fit(sparse(2000, 0.8), spike=0)


def test_moments_have_normal_theorys_standard_errors(normal):
    precision = 1 / (4 + normal.model.error.variance)
    for found, truth, se in [
        (normal.get_mean(), 1, precision.sum() ** -0.5),
        (normal.get_std(), 2, (precision @ precision / 2) ** -0.5 / 4),
    ]:
        assert found.predicted_mean[0] == pytest.approx(truth, abs=3 * se)
        assert found.se_mean[0] == pytest.approx(se, rel=0.2)
        assert np.ptp(found.conf_int()) == pytest.approx(2 * 1.96 * se, rel=0.25)


@pytest.mark.parametrize("model", [ds.DeconvKDE, ds.DeconvCDF, ds.DeconvMLE])
def test_moments_are_in_the_users_units_and_free_of_smoothing(model):
    rng = np.random.default_rng(0)
    x = rng.lognormal(3, 0.4, 3000)
    res = model(x * rng.lognormal(0, 0.3, 3000), ds.Normal(sd=0.3), transform="log").fit()
    assert res.mean() == pytest.approx(x.mean(), rel=0.02)
    assert res.std() == pytest.approx(x.std(), rel=0.05)
    table = res.get_posterior().summary_frame()
    assert np.mean((table.ci_lower < x) & (x < table.ci_upper)) == pytest.approx(0.95, abs=0.015)
    assert np.std((table["mean"] - x) / table.sd) == pytest.approx(1, abs=0.05)
    assert (table.prob_positive > 1 - 1e-9).all()


def test_the_sds_interval_reaches_zero_only_if_x_may_be_constant(schools, normal):
    assert schools.get_std().conf_int()[0, 0] == 0
    assert fit(np.full(2000, 3.0)).get_std().conf_int()[0, 0] == 0
    x = np.random.default_rng(1).normal(0, 3, 12)
    assert 0 < fit(x).get_std().conf_int()[0, 0] < x.std()


def test_summaries_lead_with_the_moments(schools, normal):
    assert list(schools.summary().rows)[1:4] == [
        "Mean (95% interval)",
        "Sd (95% interval)",
        "95% range for a new unit",
    ]
    kde = ds.DeconvKDE(normal.model.endog, normal.model.error).fit()
    rows = kde.summary().rows
    assert float(rows["Mean, by moments"]) == pytest.approx(normal.mean(), abs=0.005)
    assert float(rows["Sd, by moments"]) == pytest.approx(normal.std(), abs=0.01)
    assert not kde.fitted.prior.is_made


def test_the_table_of_a_normal_x_has_its_closed_form(normal):
    w, noise = normal.model.endog, normal.model.error.variance
    centre, variance = normal.mean(), normal.std() ** 2
    shrink = variance / (variance + noise)
    truth = stats.norm(centre + shrink * (w - centre), np.sqrt(shrink * noise))
    posterior = normal.get_posterior()
    table, bulk = posterior.summary_frame(alpha=0.2), np.abs(w - 1) < 5
    rank = stats.norm.cdf((truth.mean() - centre) / np.sqrt(variance + truth.var()))
    expected = {
        "mean": truth.mean(),
        "sd": truth.std(),
        "ci_lower": truth.ppf(0.1),
        "ci_upper": truth.ppf(0.9),
        "prob_positive": truth.sf(0),
        "lfsr": np.minimum(truth.sf(0), truth.cdf(0)),
        "rank": rank,
    }
    assert list(table) == list(expected)
    assert table["rank"].mean() == pytest.approx((len(w) + 1) / 2, rel=1e-6)
    np.testing.assert_array_equal(posterior.conf_int(0.2), table[["ci_lower", "ci_upper"]])
    np.testing.assert_array_equal([posterior.mean, posterior.sd], table[["mean", "sd"]].T)
    table["rank"] /= len(w)
    np.testing.assert_allclose(table[bulk], pd.DataFrame(expected)[bulk], atol=0.02)
    between = truth.cdf(2) - truth.cdf(1)
    np.testing.assert_allclose(posterior.prob(1, 2), between, atol=0.01)


@pytest.mark.parametrize("sd", [0.0, 1e-4])
def test_precise_units_keep_their_order_and_their_side(sd):
    w = np.random.default_rng(0).normal(size=200)
    table = ds.DeconvMLE(w, ds.Normal(sd=sd)).fit().get_posterior().summary_frame()
    np.testing.assert_allclose(table["rank"], stats.rankdata(w), atol=0.5)
    np.testing.assert_allclose(table.prob_positive, w > 0, atol=1e-6)
    np.testing.assert_allclose(table.sd, sd, atol=1e-6)


def test_many_precise_units_near_a_threshold(normal):
    w = np.linspace(0.9, 1.1, 20_000)
    shares = normal.get_posterior(w, sd=0.002).prob(lower=1)
    np.testing.assert_allclose(shares, stats.norm.sf(1, w, 0.002), atol=0.002)


def test_few_units_carry_the_doubt_about_their_distribution(schools):
    """Against quadrature over a normal X's mean and its half-Cauchy sd."""
    w, noise = SCHOOLS.effect.to_numpy(), SCHOOLS.se.to_numpy() ** 2
    mean, sd = np.meshgrid(np.linspace(-30, 45, 151), np.linspace(0.05, 80, 200))
    chance = stats.norm.pdf(w, mean[..., None], np.sqrt(sd[..., None] ** 2 + noise)).prod(axis=-1)
    chance /= 1 + (sd / 11) ** 2
    shrink = sd**2 / (sd**2 + noise[0])
    given = stats.norm(mean + shrink * (w[0] - mean), np.sqrt(shrink * noise[0]))
    posterior = schools.get_posterior()
    assert list(posterior.summary_frame().index) == list(posterior.mean.index) == list("ABCDEFGH")
    levels = [np.average(given.cdf(limit), weights=chance) for limit in posterior.conf_int(0.2)[0]]
    np.testing.assert_allclose(levels, [0.1, 0.9], atol=0.04)
    pd.testing.assert_series_equal(posterior.mean, schools.posterior_mean(), check_names=False)


def test_censored_units_lie_past_their_limit():
    rng = np.random.default_rng(0)
    x = rng.normal(size=2000)
    w = np.maximum(x + rng.normal(0, 0.5, 2000), -0.5)
    table = ds.DeconvMLE(w, ds.Normal(sd=0.5)).fit().get_posterior().summary_frame()[w == -0.5]
    x = x[w == -0.5]
    assert table["mean"].mean() == pytest.approx(x.mean(), abs=0.1)
    assert np.mean((table.ci_lower < x) & (x < table.ci_upper)) > 0.9


def test_new_units_and_bad_arguments(schools):
    assert list(schools.get_posterior(pd.Series([3], ["new"]), sd=2).sd.index) == ["new"]
    assert schools.get_posterior([], sd=1).summary_frame().shape == (0, 7)
    for call, message in [
        (lambda: schools.get_posterior(sd=1), "for new observations"),
        (lambda: schools.get_posterior([[1, 2]], sd=1), "single column"),
        (lambda: schools.get_posterior().prob([1, 2]), "one number"),
        (lambda: schools.get_posterior().prob(2, 1), "Swap"),
        (lambda: schools.get_posterior().conf_int(95), "between 0 and 1"),
        (schools.get_spike, "spike=0"),
        (lambda: fit(np.arange(9.0, 20), spike=0, transform="log"), "not a value that X can"),
        (lambda: fit(np.arange(9.0), spike=np.nan), "not a value that X can"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    with pytest.raises(TypeError, match="such as 0"):
        fit(np.arange(9.0), spike=True)


def test_a_spikes_share_and_false_discovery_rates_are_cautious(spiked):
    x, share = sparse(2000, 0.8), spiked.get_spike()
    assert 0.8 < share.predicted_mean[0] < 0.87
    assert share.conf_int()[0, 0] < 0.8 < share.conf_int()[0, 1]
    table = spiked.get_posterior().summary_frame()
    assert table.lfdr.mean() == pytest.approx(share.predicted_mean[0], abs=0.01)
    assert (table.lfsr >= table.lfdr - 1e-12).all()
    found = table.lfdr < 0.2
    assert found.sum() > 100
    assert np.mean(x[found] == 0) < table.lfdr[found].mean() + 0.02
    assert np.mean((table.ci_lower <= x) & (x <= table.ci_upper)) > 0.95


def test_a_spike_with_all_rows_with_none_and_with_a_far_few():
    everything = fit(np.zeros(2000), spike=0)
    assert everything.get_spike().predicted_mean[0] > 0.97
    assert np.abs(everything.posterior_mean()).mean() < 0.02
    x = np.random.default_rng(1).normal(40, 2, 500)
    assert fit(x, spike=0).get_spike().predicted_mean[0] < 0.01
    x[:4] = 0
    lfdr = fit(x, spike=0).get_posterior().summary_frame().lfdr
    np.testing.assert_allclose(lfdr, x == 0, atol=0.02)


def test_a_spike_follows_the_unit_and_origin_and_is_saved(spiked, tmp_path):
    model = spiked.model
    moved = ds.DeconvMLE(5 + 10 * model.endog, ds.Normal(sd=10 * model.error.sd), spike=5).fit()
    moved.save(tmp_path / "fit")
    table = ds.load(tmp_path / "fit").get_posterior().summary_frame()
    columns = ["lfsr", "lfdr"]
    np.testing.assert_allclose(
        table[columns], spiked.get_posterior().summary_frame()[columns], atol=0.01
    )
    assert "% at 5" in moved.summary().rows["Atoms, not in the density"]


def test_modes(normal, spiked):
    rng = np.random.default_rng(1)
    two = fit(np.where(np.arange(10_000) < 3000, -3, 2) + rng.normal(0, 0.8, 10_000)).modes()
    np.testing.assert_allclose(two, [[-3, 0.3, 1], [2, 0.7, 1]], atol=0.2)
    np.testing.assert_allclose(normal.modes(), [[1, 1, 1]], atol=0.1)
    assert 0 in spiked.modes().place.to_numpy()
    outlier = fit(np.append(rng.normal(size=300), 40)).modes()
    assert (outlier.probability > 0.5).sum() == 1


def test_a_caterpillar_plot_names_few_units_and_thins_many(schools, normal):
    posterior = schools.get_posterior()
    names = [text.get_text() for text in posterior.plot().get_yticklabels()]
    assert names == list(posterior.mean.sort_values().index)
    intervals = normal.get_posterior().chart().layers[0]
    assert len(intervals.y) == 200
    assert list(intervals.y[[0, -1]]) == [1, 20_000]


def test_a_caterpillar_plots_legend_keeps_clear_of_the_intervals():
    rng = np.random.default_rng(0)
    trials = rng.integers(1, 40, 800)
    res = ds.DeconvMLE(rng.binomial(trials, rng.beta(0.3, 1, 800)), ds.Binomial(trials)).fit()
    posterior = res.get_posterior()
    ax, bars = posterior.plot(), posterior.chart().layers[0]
    ax.figure.set_size_inches(5, 3)
    ax.figure.draw_without_rendering()
    box = ax.get_legend().get_window_extent().transformed(ax.transData.inverted())
    assert not np.any(
        (bars.y > box.y0) & (bars.y < box.y1) & (bars.x < box.x1) & (bars.upper > box.x0)
    )


def test_a_zero_that_may_be_censored_is_not_certain_and_other_readings_are_not_zero():
    rng = np.random.default_rng(0)
    x = rng.gamma(4, size=3000) * (rng.random(3000) > 0.1)
    w = np.maximum(x + rng.normal(0, 1.5, 3000), 0) * (x > 0)
    res = ds.DeconvMLE(w, ds.Normal(sd=1.5)).fit()
    table = res.get_posterior().summary_frame()
    assert table.prob_positive[w > 0].min() > 0.999
    assert table.prob_positive[w == 0].mean() == pytest.approx(np.mean(x[w == 0] > 0), abs=0.12)

    chart = res.chart()
    stem, naive = ({layer.kind: layer for layer in chart.layers}[k] for k in ("stem", "dashed"))
    assert stem.x == 0
    assert float(stem.label.split("%")[0]) == pytest.approx(10, abs=2.5)
    assert np.trapezoid(naive.y, naive.x) == pytest.approx(np.mean(w > 0), abs=0.02)


def test_few_studies_have_a_smooth_density_and_a_band_that_fits_the_plot(schools):
    assert len(schools.modes()) == 1
    assert np.count_nonzero(np.diff(np.sign(np.diff(schools.density)))) == 1
    assert schools.density[[0, -1]].max() < 0.02 * schools.density.max()
    chart = schools.chart()
    upper = chart.layers[0].upper
    assert upper.max() < chart.ylim[1]
    assert np.abs(np.diff(upper, 2)).max() < 0.002 * upper.max()


def test_a_plot_cuts_a_long_tail_and_hides_rounding():
    rng = np.random.default_rng(0)
    w = rng.lognormal(0, 1.3, 3000) * rng.lognormal(0, 0.2, 3000)
    chart = ds.DeconvKDE(w, ds.Normal(sd=0.2), transform="log").fit().chart(log_x=False)
    assert 0.9 < np.mean(w < chart.xlim[1]) < 0.99
    rounded = ds.DeconvKDE(rng.normal(0, 1.5, 50_000).round(), ds.Normal(sd=0.5)).fit()
    naive = rounded.chart().layers[-1]
    np.testing.assert_allclose(naive.y, stats.norm.pdf(naive.x, 0, 1.53), atol=0.025)


def test_labelled_fits_take_different_colours_and_all_stay_in_view(schools, spiked):
    ax = spiked.plot(schools.plot(label="schools"), label="tests")
    assert len({line.get_color() for line in ax.lines}) == 2
    assert ax.get_xlim()[1] > 30


def test_the_default_finds_sparse_effects_and_leaves_nulls_at_zero():
    x = sparse(2000, 0.98)
    res = fit(x)
    w, sd = res.model.endog, res.model.error.sd
    slab = 0.02 * stats.norm.pdf(w, 0, np.hypot(3, sd))
    oracle = w * 9 / (9 + sd**2) * slab / (slab + 0.98 * stats.norm.pdf(w, 0, sd))
    assert np.sum((res.posterior_mean() - oracle) ** 2) < 0.08 * np.sum((oracle - x) ** 2)
    nulls = fit(np.zeros(2000))
    assert abs(nulls.posterior_mean().mean()) < 0.005
    assert nulls.get_mean().se_mean[0] > 0.9 * np.sum(sd**-2) ** -0.5


@pytest.mark.parametrize("seed", range(4))
def test_a_few_widely_spread_studies_keep_their_own_sd(seed):
    rng = np.random.default_rng([2, 10, 300, seed])
    sd = rng.lognormal(0, 0.4, 10)
    w = rng.normal(0.5, np.hypot(3, sd))
    assert ds.DeconvMLE(w, ds.Normal(sd=sd)).fit().std() == pytest.approx(reml(w, sd), rel=0.1)


@pytest.mark.parametrize("kind", ["rates", "near zero", "elsewhere"])
def test_intervals_hold_values_that_pass_for_a_spike(kind):
    rng, large = np.random.default_rng(3), np.arange(3000) < 240
    if kind == "rates":
        x = np.where(large, rng.gamma(20, 0.4, 3000), rng.gamma(2, 0.001, 3000))
        res, naive = ds.DeconvMLE(rng.poisson(x), ds.Poisson()).fit(), 3.69
    else:
        x = rng.normal(3 * (kind == "elsewhere"), np.where(large, 5, 0.12))
        res, naive = fit(x, sd=1.0), 3.92
    assert "spike" in res.models["model"][0]
    low, high = res.get_posterior().conf_int().T
    assert np.mean((low <= x) & (x <= high)) > 0.94
    assert np.median(high - low) < naive / 3
    assert kind != "rates" or low.min() == 0


def test_no_note_goes_by_the_precise_rows_alone_when_the_others_differ():
    rng, rough = np.random.default_rng(0), np.arange(600) < 200
    x, sd = rng.normal(-3.0 * rough, 0.3), np.where(rough, 6.0, 1.0) * rng.uniform(0.9, 1.1, 600)
    res = fit(x, sd=sd)
    assert res.model.sample.observations.spread.reliability < 0.5
    assert res.std() == pytest.approx(x.std(), rel=0.3)
    assert "little detail" not in str(res.summary())

"""Rates and shares that come with standard errors which were computed from their counts."""

import numpy as np
import pandas as pd
import pytest

import deconvstats as ds
from validation import rates
from validation.shares import LEVELS

COUNTED = "read off the sds"


def fitted(w, sd, **options):
    return ds.DeconvMLE(w, ds.Normal(sd=sd), **options).fit()


@pytest.fixture(scope="module", params=[rates.rates, rates.percentages_near_the_top])
def drawn(request):
    x, w, sd = rates.draw(request.param, 1500, 1)
    return x, w, sd, fitted(w, sd)


@pytest.mark.parametrize("kind", rates.KINDS)
def test_shares_are_right(kind):
    x, w, sd = rates.draw(kind, 8000, 7)
    at = np.quantile(x, LEVELS)
    error = fitted(w, sd).prob(upper=at) - LEVELS
    naive = (w[:, None] <= at).mean(axis=0) - LEVELS
    assert np.abs(error).max() < min(0.06, np.abs(naive).max() / 3)


@pytest.mark.parametrize("kind", [rates.rates_with_exact_limits, rates.rates_with_pooled_sds])
def test_sds_that_show_every_size_give_the_fit_of_the_counts(kind):
    rng = np.random.default_rng(2)
    size = rng.lognormal(0, 1, 600)
    x, w, sd = kind(rng, rng.normal(size=600), size)
    exposure = size * (4 if kind is rates.rates_with_exact_limits else 2)
    counts = ds.DeconvMLE((w * exposure).round(), ds.Poisson(exposure=exposure)).fit()
    at = np.quantile(x, LEVELS)
    assert fitted(w, sd).prob(upper=at) == pytest.approx(counts.prob(upper=at), abs=0.002)


def test_corrected_values_cover_their_truths_and_zeros_are_not_exact(drawn):
    x, _, sd, res = drawn
    low, high = np.asarray(res.get_posterior().conf_int()).T
    held = (low <= x) & (x <= high)
    assert held.mean() == pytest.approx(0.95, abs=0.025)
    assert held[sd == 0].mean() > 0.88


def test_rows_that_differ_in_nothing_get_one_corrected_value(drawn):
    x, _, sd, res = drawn
    corrected = res.posterior_mean()[sd == 0]
    assert np.ptp(corrected) < 1e-9
    assert corrected[0] == pytest.approx(x[sd == 0].mean(), abs=0.25 * x.std())


def test_the_order_of_the_rows_has_no_say(drawn):
    x, w, sd, res = drawn
    order, at = np.random.default_rng(0).permutation(len(w)), np.quantile(x, LEVELS)
    assert fitted(w[order], sd[order]).prob(upper=at) == pytest.approx(res.prob(upper=at), 1e-5)


@pytest.mark.parametrize("unit", [1e3, 1 / 7])
def test_nor_has_the_unit(drawn, unit):
    x, w, sd, res = drawn
    at = np.quantile(x, LEVELS)
    found = fitted(unit * w, unit * sd).prob(upper=unit * at)
    assert found == pytest.approx(res.prob(upper=at), abs=0.003)


def test_a_saved_fit_corrects_new_rows_by_their_sds(drawn, tmp_path):
    x, w, sd, res = drawn
    res.without_data().save(tmp_path / "fit")
    found = ds.load(tmp_path / "fit").posterior_mean(w, sd=sd)
    assert found == pytest.approx(res.posterior_mean(), abs=0.15 * x.std())


def test_the_kernel_models_answer_alike(drawn):
    x, w, sd, res = drawn
    at = np.quantile(x, LEVELS)
    for model in ds.DeconvKDE, ds.DeconvCDF:
        own = model(w, ds.Normal(sd=sd)).fit()
        assert own.prob(upper=at) == pytest.approx(res.prob(upper=at), abs=0.01)
        assert COUNTED in str(own.summary())


@pytest.mark.parametrize("kind", [rates.rates, rates.percentages_near_the_top])
def test_relations_to_other_variables_are_right(kind):
    x, w, sd = rates.draw(kind, 8000, 3)
    rng, u = np.random.default_rng(4), (x - x.mean()) / x.std()
    data = pd.DataFrame({"w": w, "sd": sd, "z": rng.normal(0.5 * u, 0.9)})
    data["y"] = rng.normal(u + 0.5 * data["z"], 0.3)
    glm = ds.DeconvGLM.from_formula("y ~ w + z", data, {"w": ds.Normal(sd="sd")}).fit()
    assert glm.params[["w", "z"]].to_numpy() == pytest.approx([1 / x.std(), 0.5], rel=0.08)
    at = np.quantile(x, LEVELS)
    curve = ds.DeconvReg(rng.normal(np.tanh(u), 0.3), w, ds.Normal(sd=sd)).fit()
    assert curve.evaluate(at) == pytest.approx(np.tanh((at - x.mean()) / x.std()), abs=0.12)


@pytest.mark.parametrize("digits", [0, 1, 8])
@pytest.mark.parametrize("share", [1 / 3, 0.25, 0.2, None])
@pytest.mark.parametrize("rows", [30, 400])
def test_measurements_are_not_taken_for_counts(rows, share, digits):
    rng = np.random.default_rng(rows + digits)
    x = rng.lognormal(1.5, 0.5, rows)
    sd = rng.uniform(0.3, 1.5, rows).round(digits + 1)
    w = rng.normal(x, sd).round(digits).clip(1)
    model = ds.DeconvMLE(w, ds.Normal(sd=share * w if share else sd))
    assert COUNTED not in repr(model.sample.error)


def test_means_of_few_ratings_have_no_ceiling():
    rng = np.random.default_rng(6)
    x, raters = 1 + 4 * rng.beta(14, 6, 3000), np.ceil(rng.lognormal(1.5, 1.2, 3000)).astype(int)
    w = 1 + rng.binomial(4 * raters, (x - 1) / 4) / raters
    res = fitted(w, 0.9 / np.sqrt(raters))
    assert "Censored" not in str(res.summary())
    assert res.prob(upper=np.quantile(x, LEVELS)) == pytest.approx(LEVELS, abs=0.04)


def test_nor_are_whole_readings_whose_sds_come_from_their_number():
    rng = np.random.default_rng(0)
    sd = 1 / np.sqrt(rng.integers(1, 5, 1000))
    w = rng.normal(rng.normal(4, 1, 1000), sd).round().clip(1)
    assert COUNTED not in repr(ds.DeconvMLE(w, ds.Normal(sd=sd)).sample.error)


@pytest.mark.parametrize("mean", [1.5, 8])
def test_nor_are_measurements_beside_exact_zeros(mean):
    rng = np.random.default_rng(0)
    sd = rng.uniform(0.5, 1.5, 1000) * (rng.random(1000) > 0.3)
    w = np.abs(rng.normal(rng.gamma(9, mean / 9, 1000), sd)) * (sd > 0)
    assert COUNTED not in repr(ds.DeconvMLE(w, ds.Normal(sd=sd)).sample.error)


def test_very_rare_events_are_recognised_in_any_order():
    rng = np.random.default_rng(1)
    x, w, sd = rates.rates(rng, rng.normal(size=20_000), rng.lognormal(-4.5, 1, 20_000))
    assert (w > 0).mean() < 0.1
    for order in (slice(None), np.argsort(w, kind="stable")):
        assert fitted(w[order], sd[order]).mean() == pytest.approx(x.mean(), rel=0.15)


SHORT_TABLE = (
    [0, 10.9, 0, 5, 9.7, 6.8, 6.2, 14.5, 6.5, 0],
    [0, 6.3, 0, 3.6, 4, 6.8, 4.4, 7.2, 6.5, 0],
)


def test_the_zeros_of_a_short_printed_table_are_not_exact():
    assert fitted(*SHORT_TABLE).posterior_mean().min() > 3


def test_equal_exact_rows_are_not_all_that_the_spread_is_judged_by():
    res = ds.DeconvMLE(SHORT_TABLE[0], ds.Laplace(sd=SHORT_TABLE[1])).fit()
    assert "outliers" not in str(res.summary())


def test_zeros_whose_sds_are_blank_are_kept():
    _, w, sd = rates.draw(rates.rates, 400, 1)
    data = pd.DataFrame({"w": w, "sd": np.where(w > 0, sd, np.nan), "y": np.sin(np.arange(400))})
    error = ds.Normal(sd="sd")
    assert ds.DeconvMLE.from_formula("w", data, error).fit().mean() == fitted(w, sd).mean()
    assert ds.DeconvGLM.from_formula("y ~ w", data, {"w": error}).fit().nobs == 400


def test_an_edited_row_a_last_bit_and_the_weights_unit_change_little():
    _, w, sd = rates.draw(rates.percentages_near_the_top, 600, 1)
    edited = np.where(np.arange(600) == w.argmin(), 60, sd)
    found = fitted(np.where(w == 100, np.nextafter(100, 0), w), edited, weights=np.full(600, 1e200))
    assert found.std() == pytest.approx(fitted(w, sd).std(), rel=0.05)


def test_new_rows_in_another_unit_are_refused():
    with pytest.raises(ValueError, match=r"from 0 to 1.*same unit"):
        fitted(*rates.draw(rates.shares, 300, 1)[1:]).posterior_mean([25.0], sd=[8.0])


def test_a_joint_fit_corrects_the_zeros():
    x, w, sd = rates.draw(rates.rates, 1000, 1)
    z = np.random.default_rng(0).normal(x, 0.5)
    res = ds.DeconvJoint(np.c_[w, z], ds.Normal(sd=np.c_[sd, np.full(1000, 0.2)])).fit()
    assert res.get_posterior().mean[w == 0, 0].mean() == pytest.approx(x[w == 0].mean(), abs=0.1)


@pytest.mark.parametrize("counted", [True, False])
def test_a_response_is_not_weighted_by_its_own_value(counted):
    rng = np.random.default_rng(8)
    z, size = rng.uniform(size=4000), rng.lognormal(-1, 0.9, 4000)
    level = (8 + 10 * z) * rng.gamma(25, 1 / 25, 4000)
    y = rng.poisson(size * level) / size if counted else rng.normal(level, level / 4)
    options = {"endog_sd": np.sqrt(y / size) if counted else np.abs(y) / 4}
    data, error = pd.DataFrame({"y": y, "z": rng.normal(z, 0.05)}), ds.Normal(sd=0.05)
    line = ds.DeconvGLM.from_formula("y ~ z", data, {"z": error}, **options).fit()
    assert line.params.to_numpy() == pytest.approx([8, 10], rel=0.08)
    assert "expected level" in " ".join(str(line.summary()).split())
    curve = ds.DeconvReg(y, data["z"], error, **options).fit()
    assert curve.evaluate(0.5) == pytest.approx(13, rel=0.04)


def test_a_close_covariate_does_not_flatten_the_slope_of_shares_that_reach_the_top():
    x, w, sd = rates.draw(rates.percentages_near_the_top, 6000, 11)
    rng, u = np.random.default_rng(12), (x - x.mean()) / x.std()
    data = pd.DataFrame({"w": w, "sd": sd, "z": rng.normal(0.85 * u, 0.53)})
    data["y"] = rng.normal(u + 0.5 * data["z"], 0.3)
    res = ds.DeconvGLM.from_formula("y ~ w + z", data, {"w": ds.Normal(sd="sd")}).fit()
    assert res.params["w"] * x.std() == pytest.approx(1, abs=0.15)

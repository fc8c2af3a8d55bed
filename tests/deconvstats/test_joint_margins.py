"""Joint distributions of variables that a normal error would not describe."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import deconvstats as ds
from validation.joint import readings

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


@pytest.mark.parametrize("kind", readings.KINDS)
def test_every_kind_of_reading_gives_the_true_shares(kind):
    x, naive, model = readings.sample(kind, "normal", 3000, 7, corr=0.5)
    res, corners = model.fit(), readings.corners_of(x)
    truth = readings.answers(x, corners)
    assert res.prob(corners) == pytest.approx(truth[:-1], abs=0.035)
    assert res.corr()[0, 1] == pytest.approx(truth[-1], abs=0.08)
    assert np.abs(res.get_posterior().mean - x).mean() < np.abs(naive - x).mean()


@pytest.mark.parametrize("kind", ["Subjects of zero", "Counts", "A floor"])
def test_a_relation_may_fall_and_then_rise(kind):
    x, _, model = readings.sample(kind, "folded", 3000, 7)
    corners = readings.corners_of(x)
    assert model.fit().prob(corners) == pytest.approx(readings.answers(x, corners)[:-1], abs=0.04)


def visits(n, occasions, seed=0):
    """Counts, their cost with a rare huge bill, and a level whose error goes with both."""
    rng = np.random.default_rng(seed)
    z = rng.multivariate_normal([0, 0, 0], 0.5 + 0.5 * np.eye(3), n)
    x = np.column_stack([np.exp(0.4 + 0.6 * z[:, 0]), np.exp(3.5 + 0.6 * z[:, 1]), z[:, 2]])
    luck = rng.normal(size=(n, occasions))
    count = stats.poisson.ppf(stats.norm.cdf(luck), x[:, :1])
    cost = count * (x[:, 1] / x[:, 0])[:, None] * rng.lognormal(-0.18, 0.6, count.shape)
    level = x[:, 2:] + 0.8 * luck + rng.normal(0, 0.6, count.shape)
    return x, {"count": count, "cost": cost, "level": level}


def test_errors_that_share_their_zeros_add_no_correlation():
    x, tables = visits(3000, 3)
    res = ds.DeconvJoint.from_replicates(tables).fit()
    assert res.corr().to_numpy() == pytest.approx(np.corrcoef(x.T), abs=0.07)


def test_a_marginal_is_the_fit_of_that_variable_alone():
    tables = visits(400, 3)[1]
    res = ds.DeconvJoint.from_replicates(tables).fit()
    alone = ds.DeconvMLE.from_replicates(tables["cost"]).fit()
    for ask in (lambda r: r.get_prob(lower=40), lambda r: r.get_mean()):
        expected = ask(alone).summary_frame()
        pd.testing.assert_frame_equal(ask(res.marginal("cost")).summary_frame(), expected)
    assert res.prob(lower={"cost": 40}) == pytest.approx(alone.prob(lower=40), abs=1e-3)
    assert res.mean()["cost"] == pytest.approx(alone.mean())
    assert res.cov().loc["cost", "cost"] == pytest.approx(alone.std() ** 2)
    assert "marginal(name)" in str(res.summary())


def test_the_order_the_unit_and_the_layout_do_not_matter():
    tables = visits(300, 2)[1]
    del tables["level"]
    order, box = np.random.default_rng(1).permutation(300), {"count": 1.5, "cost": 30}
    res = ds.DeconvJoint.from_replicates(tables).fit()
    other = {"count": tables["count"][order], "cost": 64 * tables["cost"][order]}
    long = pd.DataFrame({name: table.ravel() for name, table in other.items()})
    for model in (
        ds.DeconvJoint.from_replicates(other),
        ds.DeconvJoint(long, subject=np.arange(600) // 2),
    ):
        again = model.fit()
        assert again.prob(box | {"cost": 64 * 30}) == pytest.approx(res.prob(box), abs=0.003)
        assert again.corr().iloc[0, 1] == pytest.approx(res.corr().iloc[0, 1], abs=0.015)


def test_exact_zeros_stay_in_the_answers(tmp_path):
    x, _, model = readings.sample("Subjects of zero", "normal", 1000, 3)
    res = model.fit()
    assert res.prob(upper=0) == pytest.approx(np.mean((x == 0).all(axis=1)), abs=0.025)
    assert np.mean(res.rvs(20_000, 0) == 0) == pytest.approx(np.mean(x == 0), abs=0.01)
    assert res.get_posterior().mean[x == 0].mean() < x[x > 0].min() / 20
    assert any(layer.label.endswith("% at 0") for layer in res.chart().layers)
    res.without_data().save(tmp_path / "fit")
    bare = ds.load(tmp_path / "fit")
    assert bare.prob(lower=2) == pytest.approx(res.prob(lower=2))
    assert bare.get_corr().conf_int() == pytest.approx(res.get_corr().conf_int())
    whole, left = pickle.dumps(res), pickle.dumps(bare)
    for rows in (model.sample.occasions.values, model.endog, res.scores.observed):
        held = [
            [value.tobytes() in text for value in np.unique(rows)[50::50]] for text in (whole, left)
        ]
        assert all(held[0])
        assert sum(held[1]) <= 1


def levels(n, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.multivariate_normal([10, 10], [[9, 6], [6, 9]], n)
    return x, pd.DataFrame(rng.normal(x, 1.5), columns=["a", "b"]), rng


def test_each_row_may_have_its_own_limit():
    x, data, rng = levels(2000)
    data["limit"] = rng.uniform(7, 11, len(x))
    data["a"] = np.maximum(data.a, data.limit)
    data.loc[:99, "a"] = np.nan
    options = {"censored": {"a": ("limit", None)}}
    res = ds.DeconvJoint.from_formula("a + b", data, ds.Normal(sd=1.5), **options).fit()
    assert res.prob(upper=9) == pytest.approx(np.mean((x < 9).all(axis=1)), abs=0.025)
    assert res.corr().loc["a", "b"] == pytest.approx(2 / 3, abs=0.05)
    assert data.a.corr(data.b) < 0.5


@pytest.mark.parametrize("layout", ["wide", "long"])
def test_declared_limits_reach_repeated_readings(layout):
    x, _, rng = levels(1000)
    limit = rng.uniform(7, 11, len(x))
    a, b = np.maximum(rng.normal(x[:, :1], 1.5, (1000, 2)), limit[:, None]), x[:, 1]
    if layout == "wide":
        model = ds.DeconvJoint.from_replicates({"a": a, "b": b}, censored={"a": (limit, None)})
    else:
        long = pd.DataFrame({"a": a.ravel(), "b": b.repeat(2)})
        options = {"subject": np.arange(2000) // 2, "censored": {"a": (limit.repeat(2), None)}}
        model = ds.DeconvJoint(long, **options)
    assert model.fit().prob(upper=9) == pytest.approx(np.mean((x < 9).all(axis=1)), abs=0.03)


def test_a_bound_holds():
    x, _, rng = levels(2000)
    x[:, 0] = stats.expon.ppf(stats.norm.cdf(x[:, 0], 10, 3))
    res = ds.DeconvJoint(rng.normal(x, 0.6), ds.Normal(sd=0.6), bounds={"x1": (0, None)}).fit()
    assert res.rvs(1000, 0)[:, 0].min() >= 0
    assert res.get_posterior().mean[:, 0].min() > 0
    assert res.prob(upper=[0.4, 9]) == pytest.approx(np.mean((x < [0.4, 9]).all(axis=1)), abs=0.035)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bounds": (0, None)}, "must name the variables"),
        ({"censored": {"c": (0, None)}}, "In 'censored': There is no variable 'c'"),
        ({"bounds": {"a": (50, None)}}, "In 'a': The bounds"),
    ],
)
def test_bad_limits_are_refused(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        ds.DeconvJoint(levels(50)[1], ds.Normal(sd=1.5), **options)


def test_values_may_be_missing_for_a_reason_that_was_seen():
    x, data, rng = levels(4000)
    data["a"] = data.a.clip(lower=7).mask((data.b > 10) & (rng.random(len(x)) < 0.8))
    res = ds.DeconvJoint(data, ds.Normal(sd=1.5)).fit()
    alone = ds.DeconvMLE(data.a, ds.Normal(sd=1.5), missing="drop").fit()
    assert alone.prob(lower=10) < 0.4
    assert res.prob(lower={"a": 10}) == pytest.approx(np.mean(x[:, 0] > 10), abs=0.03)


def test_a_margins_mean_is_paired_with_the_others():
    _, data, _ = levels(1000)
    res = ds.DeconvJoint(data, ds.Normal(sd=1.5), bounds={"a": (-5, None)}).fit()
    difference = res.marginal("a").get_mean() - res.marginal("b").get_mean()
    assert difference.se_mean[0] == pytest.approx((data.a - data.b).sem(), rel=0.2)


def test_three_foods_on_two_days():
    """No two may share a day, so each pair in turn has the two to itself."""
    rng, n = np.random.default_rng(0), 4000
    x = np.exp(1.2 + 0.7 * rng.multivariate_normal([0, 0, 0], 0.5 + 0.5 * np.eye(3), (n, 1)))
    hunger, chance = (
        rng.multivariate_normal([0, 0, 0], 0.6 + 0.4 * np.eye(3), (n, 2)),
        -np.expm1(-x / 4),
    )
    w = x / chance * (stats.norm.cdf(hunger) < chance) * rng.gamma(5, 0.2, hunger.shape)
    res = ds.DeconvJoint.from_replicates(list(np.moveaxis(w, 2, 0))).fit()
    for a, b in ((0, 1), (0, 2), (1, 2)):
        low, high = res.get_corr(a, b).conf_int()[0]
        assert low < np.corrcoef(x[:, 0].T)[a, b] < high < low + 0.3


def test_a_close_relation_of_sums_of_amounts_is_not_lost():
    x, naive, model = readings.sample("Sums of amounts", "close", 3000, 7)
    res, corners = model.fit(), readings.corners_of(x)
    low, high = res.get_corr().conf_int()[0]
    assert np.corrcoef(naive.T)[0, 1] + 0.2 < low < np.corrcoef(x.T)[0, 1] < high
    assert res.prob(corners) == pytest.approx(readings.answers(x, corners)[:-1], abs=0.035)


@pytest.mark.parametrize("bounds", [None, {1: (0, None)}])
@pytest.mark.parametrize("kind", ["binary", "count", "amount"])
def test_an_exact_variable_keeps_its_ties(kind, bounds):
    x, data, _ = levels(2000)
    above = (x[:, 1] - 10).clip(0)
    data["b"] = x[:, 1] = {"binary": np.sign(above), "count": np.ceil(above / 2), "amount": above}[
        kind
    ]
    res = ds.DeconvJoint(data, ds.Normal(sd=[1.5, 0]), bounds=bounds).fit()
    assert res.prob(upper=[9, 0]) == pytest.approx(np.mean((x <= [9, 0]).all(axis=1)), abs=0.03)
    assert res.corr().iloc[0, 1] == pytest.approx(np.corrcoef(x.T)[0, 1], abs=0.04)
    assert np.mean(res.rvs(5000, 0)[:, 1] == 0) == pytest.approx(0.5, abs=0.04)
    assert (res.get_posterior().mean["b"] == data["b"]).all()


def test_new_rows_are_read_as_the_samples_were():
    _, w, model = readings.sample("Sds from the readings", "normal", 500, 1)
    res = model.fit()
    again = res.get_posterior(w, ds.Normal(sd=abs(w) / 4))
    assert again.mean == pytest.approx(res.get_posterior().mean, rel=0.03)
    res = readings.sample("A floor, repeated", "normal", 500, 1)[2].fit()
    at_limit = res.get_posterior([[8, np.nan], [8.01, np.nan]], ds.Normal(sd=2.5)).mean[:, 0]
    assert at_limit[0] < at_limit[1] - 0.7


def test_a_subject_may_lack_a_variable():
    x, tables = visits(400, 3)
    tables["cost"][:40] = np.nan
    found = ds.DeconvJoint.from_replicates(tables).fit().get_posterior().mean["cost"][:40]
    assert np.corrcoef(found, x[:40, 1])[0, 1] > 0.3


def test_a_correlation_holds_where_one_variables_zeros_follow_the_other():
    x, _, model = readings.sample("Visits and their cost", "folded", 4000, 7)
    assert model.fit().corr()[0, 1] == pytest.approx(np.corrcoef(x.T)[0, 1], abs=0.06)

"""Joint fits of surveys and of long tables, against closed forms and the equivalent plain fits."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import deconvstats as ds

ERROR = ds.Normal(sd=0.5)
COV = [[1.0, 0.6], [0.6, 1.0]]


@pytest.fixture(scope="module")
def towns():
    """Towns differ in the level of a, and in how b follows it."""
    rng, town = np.random.default_rng(0), np.arange(1600) // 40
    own = rng.normal(size=1600)
    b = rng.normal(0.3, 0.5, 40)[town] * own + rng.normal(size=1600)
    x = np.column_stack([own + rng.normal(0, 0.4, 40)[town], b])
    data = pd.DataFrame(rng.normal(x, 0.5), columns=["a", "b"]).assign(town=town)
    return data, ds.DeconvJoint.from_formula("a + b", data, ERROR, clusters="town").fit()


def test_errors_are_those_of_the_clusters(towns):
    data, res = towns
    product = (data.a - data.a.mean()) * (data.b - data.b.mean())
    widening = stats.t.ppf(0.975, 39) / 1.96
    for found, values in ((res.get_mean().se_mean[0], data.a), (res.get_cov().se_mean, product)):
        assert stats.sem(values.groupby(data.town).mean()) > 1.7 * stats.sem(values)
        assert_allclose(found, widening * stats.sem(values.groupby(data.town).mean()), rtol=0.2)
    share = stats.sem((data.a > 0).groupby(data.town).mean())
    for found in (res.get_prob(lower={"a": 0}), res.marginal("a").get_prob(lower=0)):
        assert_allclose(found.se_mean, widening * share, rtol=0.2)


def test_replicate_weights_give_what_their_clusters_do(towns, tmp_path):
    data, res = towns
    jackknife = (data.town.to_numpy()[:, None] != np.arange(40)) * 40 / 39
    ds.DeconvJoint(data[["a", "b"]], ERROR, replicate_weights=jackknife).fit().save(
        tmp_path / "fit"
    )
    other = ds.load(tmp_path / "fit")
    assert_allclose(other.get_corr().se_mean, res.get_corr().se_mean, rtol=0.02)
    assert other.without_data().summary().rows["Survey design"] == "40 replicate weights"


def test_copies_within_clusters_add_no_precision():
    rng = np.random.default_rng(1)
    w = rng.normal(rng.multivariate_normal([0, 0], COV, 200), 0.5)
    once = ds.DeconvJoint(w, ERROR).fit()
    copied = ds.DeconvJoint(w.repeat(4, axis=0), ERROR, clusters=np.arange(800) // 4).fit()
    for ask in (lambda res: res.get_corr(), lambda res: res.get_prob(lower=[1, 1])):
        assert_allclose(np.ptp(ask(copied).conf_int()), np.ptp(ask(once).conf_int()), rtol=0.15)


def test_rows_without_a_cluster_are_refused_or_dropped(towns):
    data = towns[0].assign(town=towns[0].town.where(towns[0].index != 3))
    with pytest.raises(ValueError, match=r"missing values.*clusters"):
        ds.DeconvJoint(data[["a", "b"]], ERROR, clusters=data.town)
    model = ds.DeconvJoint.from_formula("a + b", data, ERROR, clusters=data.town[::-1])
    assert_allclose(model.sample.design.cluster, data.town.dropna())


@pytest.fixture
def visits():
    """Three visits with correlated errors, of which the first reads high in a."""
    rng = np.random.default_rng(2)
    x = rng.multivariate_normal([10, 10], COV, 300)
    wide = x[:, None] + rng.multivariate_normal([0, 0], [[0.5, 0.3], [0.3, 0.4]], (300, 3))
    wide[:, 0, 0] += 1
    wide[rng.random(wide.shape) < 0.1] = np.nan
    long = pd.DataFrame(wide.reshape(-1, 2), columns=["a", "b"])
    long = long.assign(id=long.index // 3, visit=long.index % 3)
    return wide, long.assign(age=long.id % 50, town=long.id // 10, weight=1 + long.id % 3)


def test_a_long_table_in_any_order_gives_the_model_of_the_wide_one(visits):
    wide, long = visits
    first = long[::3].reset_index(drop=True)
    tables = {"a": wide[..., 0], "b": wide[..., 1], "age": first.age}
    expected = ds.DeconvJoint.from_replicates(tables, weights=first.weight, clusters=first.town)
    options = {"subject": "id", "occasion": "visit", "weights": "weight", "clusters": "town"}
    found = ds.DeconvJoint.from_formula(
        "a + b + age", long.sample(frac=1, random_state=0), **options
    )
    assert_allclose(found.endog, expected.endog)
    assert_allclose(found.error.cov, expected.error.cov, atol=1e-12)
    assert_allclose(found.error.reading_cov[:2, :2], [[0.5, 0.3], [0.3, 0.4]], atol=0.08)
    assert_allclose(found.weights, first.weight)
    assert_allclose(found.sample.design.cluster, first.town)


def test_visits_are_told_by_the_order_of_the_rows(visits):
    named, unnamed = (
        ds.DeconvJoint.from_formula("a + b", visits[1], subject="id", occasion=occasion)
        for occasion in ("visit", None)
    )
    assert_allclose(unnamed.error.reading_cov, named.error.reading_cov)


def test_a_subject_with_very_many_readings_is_still_one(visits):
    more = pd.DataFrame(np.random.default_rng(3).normal(10, 0.7, (100, 2)), columns=["a", "b"])
    long = pd.concat([visits[1], more.assign(id=999)], ignore_index=True)
    long = long.sample(frac=1, random_state=0)
    model = ds.DeconvJoint(long[["a", "b"]], subject=long.id)
    assert model.sample.index[-1] == 999
    assert_allclose(model.endog[-1], more.mean())
    assert_allclose(model.error.cov[-1], model.error.reading_cov / 100)


def test_a_given_error_is_that_of_one_row(visits):
    long = visits[1].assign(sd=lambda rows: 1.0 + rows.visit).sample(frac=1, random_state=0)
    model = ds.DeconvJoint.from_formula("a + b", long, ds.Normal(sd=["sd", 0.5]), subject="id")
    precision = (long.a.notna() / long.sd**2).groupby(long.id).sum().replace(0, np.nan)
    assert_allclose(model.endog[:, 0], (long.a / long.sd**2).groupby(long.id).sum() / precision)
    assert_allclose(model.endog[:, 1], long.b.groupby(long.id).mean())
    assert_allclose(model.error.cov[precision.notna(), 0, 0], 1 / precision.dropna())
    shared = ds.DeconvJoint(long[["a", "b"]], ds.MultivariateNormal(cov=COV), subject=long.id)
    complete = ~np.isnan(visits[0]).any(axis=(1, 2))
    assert_allclose(shared.error.cov[complete], np.tile(COV, (complete.sum(), 1, 1)) / 3)


def test_sds_may_be_columns_or_expressions(towns):
    data = towns[0].assign(v=np.linspace(0.1, 0.3, 1600), se=0.2)
    for error in (ds.Normal(sd=["np.sqrt(v)", "se"]), ds.Normal(var=("v", 0.04))):
        model = ds.DeconvJoint.from_formula("a + b", data, error)
        assert_allclose(model.error.sd, np.column_stack([data.v**0.5, data.se]))
    with pytest.raises(ValueError, match="names the column 'sb'"):
        ds.DeconvJoint.from_formula("a + b", data, ds.Normal(sd=["se", "sb"]))
    with pytest.raises(ValueError, match="only with from_formula"):
        ds.DeconvJoint(data[["a", "b"]], ds.Normal(sd=["se", "se"]))
    with pytest.raises(ValueError, match="for each of the 2 variables"):
        ds.DeconvJoint.from_formula("a + b", data, ds.Normal(sd="se"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "name their subject="),
        ({"occasion": "visit"}, "needs subject="),
        ({"subject": "id", "weights": "visit"}, "constant within a subject"),
        ({"subject": np.arange(900)}, "No subject has two readings"),
    ],
)
def test_bad_long_tables_are_explained(visits, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        ds.DeconvJoint.from_formula("a + b", visits[1], **options)

"""Survey designs, against the textbook's variances."""

import numpy as np
import pandas as pd
import pytest
from scipy import linalg

import deconvstats as ds
from validation.surveys import ERROR_SD, survey

ERROR = ds.Normal(sd=ERROR_SD)
DESIGN = {"weights": "weight", "strata": "stratum", "clusters": "cluster"}


@pytest.fixture(scope="module")
def data():
    return survey(15, 2, 60, 0.15, np.random.default_rng(1))


def model(data, **options):
    return ds.DeconvMLE.from_formula("w", data, ERROR, **options)


def variance_of_mean(model):
    share = model.weights / model.weights.sum()
    scores = share * (model.endog - share @ model.endog)
    return float((model.sample.design.changes(scores[:, None]) ** 2).sum())


def textbook(data):
    scores = data.weight / data.weight.sum() * (data.w - np.average(data.w, weights=data.weight))
    totals = scores.groupby([data.stratum, data.cluster]).sum().groupby(level=0)
    return float((totals.var() * totals.size()).sum())


def jackknife(data):
    columns = []
    for (stratum, cluster), _ in data.groupby(["stratum", "cluster"]):
        size = data.cluster[data.stratum == stratum].nunique()
        inside = (data.cluster != cluster) * size / (size - 1)
        columns.append(np.where(data.stratum == stratum, inside, 1.0))
    return np.array(columns).T


def half_samples(data, kept=0.0):
    signs = linalg.hadamard(16)[1 + data.stratum] * (2 * data.cluster.to_numpy()[:, None] - 1)
    return 1 + (1 - kept) * signs


def paired(data):
    return 1 + np.eye(15)[data.stratum] * (2 * data.cluster.to_numpy()[:, None] - 1)


def test_clusters_are_nested_in_strata(data):
    made = model(data, **DESIGN)
    assert variance_of_mean(made) == pytest.approx(textbook(data))
    assert made.sample.design.freedom == 15
    named = data.assign(
        cluster=[f"{s}/{c}" for s, c in zip(data.stratum, data.cluster, strict=True)]
    )
    assert variance_of_mean(model(named, **DESIGN)) == pytest.approx(textbook(data))


def test_without_clusters_each_row_is_one(data):
    made = model(data, weights="weight", strata="stratum")
    assert variance_of_mean(made) == pytest.approx(textbook(data.assign(cluster=data.index)))


def test_a_cluster_whose_rows_are_dropped_still_counts(data):
    gone = (data.stratum == 0) & (data.cluster == 0)
    made = model(data.assign(w=data.w.mask(gone)), **DESIGN)
    assert variance_of_mean(made) == pytest.approx(
        textbook(data.assign(weight=data.weight * ~gone))
    )


def test_a_lone_cluster_is_compared_with_all_and_reported(data):
    lonely = data[(data.stratum > 0) | (data.cluster == 0)]
    made = model(lonely, **DESIGN)
    scores = lonely.weight * (lonely.w - np.average(lonely.w, weights=lonely.weight))
    own = scores[lonely.stratum == 0].sum() / lonely.weight.sum()
    assert variance_of_mean(made) == pytest.approx(textbook(lonely) + own**2)
    assert "single cluster (1)" in str(made.fit().summary())


@pytest.mark.parametrize("whole", [True, False])
@pytest.mark.parametrize("make", [jackknife, half_samples, paired, lambda d: half_samples(d, 0.3)])
def test_each_convention_of_replicates_gets_its_scale(data, make, whole):
    table = make(data) * (data.weight.to_numpy()[:, None] if whole else 1)
    made = model(data, weights="weight", replicate_weights=table)
    assert variance_of_mean(made) == pytest.approx(textbook(data))
    assert made.sample.design.freedom == 15


def test_a_jackknife_has_a_scale_for_each_stratum(data):
    uneven = data.assign(cluster=data.index % (2 + data.stratum % 4))
    made = model(uneven, weights="weight", replicate_weights=jackknife(uneven))
    assert variance_of_mean(made) == pytest.approx(textbook(uneven))


def test_a_bootstrap_and_a_given_scale(data):
    signs = np.random.default_rng(0).choice([-1, 1], (15, 400))[data.stratum]
    table = pd.DataFrame(1 + signs * (2 * data.cluster.to_numpy()[:, None] - 1)).add_prefix("r")
    both, names = data.join(table), list(table)
    inferred = model(both, weights="weight", replicate_weights=names)
    assert variance_of_mean(inferred) == pytest.approx(textbook(data), rel=0.15)
    given = model(both, weights="weight", replicate_weights=(names, 2 / 400))
    assert variance_of_mean(given) == pytest.approx(2 * variance_of_mean(inferred), rel=0.01)


@pytest.mark.parametrize("kind", [ds.DeconvMLE, ds.DeconvCDF, ds.DeconvKDE])
def test_the_mean_has_the_designs_error(data, kind, tmp_path):
    res = kind.from_formula("w", data, ERROR, **DESIGN).fit()
    student = 2.131 / 1.96
    assert res.get_mean().se_mean == pytest.approx(student * textbook(data) ** 0.5, rel=0.15)
    plain = kind.from_formula("w", data, ERROR, weights="weight").fit()
    assert res.get_prob(lower=1).se_mean > 1.4 * plain.get_prob(lower=1).se_mean
    res.save(tmp_path / "fit")
    loaded = ds.load(tmp_path / "fit")
    np.testing.assert_allclose(loaded.get_prob(1).conf_int(), res.get_prob(1).conf_int())
    assert "30 clusters in 15 strata" in str(loaded.summary())


def test_the_shares_of_distant_groups_follow_the_clusters():
    rng = np.random.default_rng(2)
    cluster = np.arange(40).repeat(50)
    w = rng.normal(size=2000) + 100 * (cluster % 2)
    res = ds.DeconvMLE(w, ERROR, clusters=cluster).fit()
    assert res.get_prob(lower=50).se_mean == pytest.approx(0.5 / 40**0.5, rel=0.2)


def test_a_curve_has_the_error_of_its_clusters():
    rng = np.random.default_rng(3)
    cluster, x = np.arange(1200) // 30, rng.normal(size=1200)
    shared = rng.normal(size=40)
    y, w = x + shared[cluster] + rng.normal(0, 0.5, 1200), rng.normal(x, ERROR_SD)
    res = ds.DeconvReg(y, w, ERROR, clusters=cluster).fit()
    assert res.get_prediction([0]).se_mean == pytest.approx(shared.std(ddof=1) / 40**0.5, rel=0.25)


def test_row_order_does_not_matter(data):
    first, second = (model(d, **DESIGN).fit() for d in (data, data.sample(frac=1, random_state=0)))
    np.testing.assert_allclose(first.get_prob(1).conf_int(), second.get_prob(1).conf_int(), 1e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (lambda d: {"clusters": np.ones(len(d))}, "one cluster"),
        (lambda d: {"clusters": d.cluster.mask(d.index == 3)}, "missing values .* in clusters"),
        (lambda d: {"strata": d.stratum[:5]}, "length of strata"),
        (lambda d: {"strata": "stratum"}, "only with from_formula"),
        (lambda d: {"strata": d.stratum, "replicate_weights": paired(d)}, "either"),
        (lambda d: {"replicate_weights": d.weight}, "two or more"),
        (lambda d: {"replicate_weights": np.ones((len(d), 3))}, "differ by column"),
        (lambda d: {"replicate_weights": (paired(d), -1)}, "positive number"),
        (lambda d: {"replicate_weights": paired(d) * d[["weight"]].to_numpy()}, "weights= that"),
    ],
)
def test_bad_designs_are_refused(data, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        ds.DeconvMLE(data.w, ERROR, **options(data))


def test_the_kernel_regression_has_the_error_of_a_jackknife_over_clusters():
    rng, town = np.random.default_rng(11), np.arange(960) // 40
    x, weights, points = rng.normal(size=960), rng.uniform(1, 3, 960), [-1.0, 0.0, 1.0]
    y = np.sin(x) + rng.normal(0, 0.3, 24)[town] + rng.normal(0, 0.3, 960)
    w = rng.normal(x, 0.3)

    def fit(weights, **design):
        return ds.DeconvReg(y, w, ds.Normal(sd=0.3), weights=weights, **design).fit(0.2, ridge=0.01)

    factors = np.where(town[:, None] // 6 == np.arange(24) // 6, 6 / 5, 1.0)
    factors[np.arange(960), town] = 0.0
    curves = np.array([fit(weights * column).predict(points) for column in factors.T])
    se = np.sqrt(5 / 6 * ((curves - fit(weights).predict(points)) ** 2).sum(axis=0))
    assert (se > 1.5 * fit(weights).get_prediction(points).se_mean).all()
    for design in ({"strata": town // 6, "clusters": town}, {"replicate_weights": factors}):
        found = fit(weights, **design).get_prediction(points)
        np.testing.assert_allclose(found.se_mean, se, rtol=0.06)
    # With each row a cluster, many share each change of the weights.
    alone, plain = (fit(weights, **d).get_prediction(points) for d in ({"strata": town * 0}, {}))
    np.testing.assert_allclose(alone.se_mean.mean(), plain.se_mean.mean(), rtol=0.2)

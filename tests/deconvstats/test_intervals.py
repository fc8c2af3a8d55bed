import numpy as np
import pandas as pd
import pytest
from scipy import stats

import deconvstats as ds
from tests import reference

X = np.linspace(-1.6, 1.6, 9)


def observations(n, seed, sd=0.5):
    rng = np.random.default_rng(seed)
    return rng.normal(size=n) + ds.Laplace(sd=sd).rvs(n, rng)


@pytest.mark.parametrize("n", [100, 3000, 25_000])
@pytest.mark.parametrize("weighted", [False, True])
def test_standard_error_is_that_of_a_weighted_mean(n, weighted):
    w, x = np.append(observations(n - 1, 0), 5000), np.append(X, 5000.1)
    share = np.linspace(1, 4, n) if weighted else np.ones(n)
    share /= share.sum()
    u = (x[:, None] - w) / 0.3
    terms = stats.norm.pdf(u) * (1 + 0.125 / 0.3**2 * (1 - u**2)) / 0.3
    expected = np.sqrt((terms - (terms @ share)[:, None]) ** 2 @ share**2)
    res = ds.DeconvKDE(w, ds.Laplace(sd=0.5), kernel="gaussian", weights=share).fit(0.3)
    np.testing.assert_allclose(res.get_prediction(x).se_mean, expected, rtol=3e-3)


@pytest.mark.parametrize("kernel", ["fourier-triweight", "flat-top"])
def test_standard_error_with_a_local_bandwidth(kernel):
    w, cf = observations(40, 1), reference.normal(0.5)
    res = ds.DeconvKDE(w, ds.Normal(sd=0.5), kernel=kernel).fit(lambda x: 0.25 + 0.05 * np.abs(x))
    terms = [[reference.density([v], cf, res.bw_at(x), x, kernel)[0] for v in w] for x in X]
    np.testing.assert_allclose(res.get_prediction(X).se_mean, np.std(terms, axis=1) / 40**0.5, 3e-3)


def replicated(seed, family):
    rng = np.random.default_rng(seed)
    readings = rng.normal(size=(400, 1)) + rng.normal(0, 0.9, (400, 2))
    readings[60:, 1] = np.nan
    return ds.DeconvCDF.from_replicates(readings, family=family)


SD = np.linspace(0.1, 1.2, 400)
MODELS = {
    "per row": lambda seed: ds.DeconvKDE(observations(400, seed, SD), ds.Laplace(sd=SD)),
    "per row cdf": lambda seed: ds.DeconvCDF(observations(400, seed, SD), ds.Laplace(sd=SD)),
    "bounded": lambda seed: ds.DeconvKDE(
        np.abs(observations(400, seed)) - 1.6, ds.Normal(sd=0.2), bounds=(-1.6, None)
    ),
    "few replicates": lambda seed: replicated(seed, "normal"),
    "few pure errors": lambda seed: ds.DeconvCDF(
        observations(2000, seed), ds.EmpiricalError(ds.Laplace(sd=0.5).rvs(100, seed + 999))
    ),
}


@pytest.mark.parametrize("name", MODELS)
def test_standard_error_matches_the_sampling_sd(name):
    x = X[:5] if name == "bounded" else X
    fits = [MODELS[name](seed).fit(0.5) for seed in range(100)]
    # By chance, a few samples' sds look related to X. Their estimate is not the formula's.
    predictions = [fit.get_prediction(x) for fit in fits if not fit.by_likelihood]
    assert len(predictions) > 90
    observed = np.std([p.predicted_mean for p in predictions], axis=0)
    np.testing.assert_allclose(np.mean([p.se_mean for p in predictions], axis=0), observed, 0.25)


def covers(prediction, truth, **options):
    lower, upper = prediction.conf_int(**options).T
    return (lower <= truth) & (truth <= upper)


def test_coverage():
    hits = {name: [] for name in ("density", "band", "cdf", "cdf band", "prob", "quantile")}
    for seed in range(80):
        w, error = observations(500, seed), ds.Laplace(sd=0.5)
        density, cdf = ds.DeconvKDE(w, error).fit().get_prediction(X), ds.DeconvCDF(w, error).fit()
        hits["density"].append(covers(density, stats.norm.pdf(X)))
        hits["band"].append(covers(density, stats.norm.pdf(X), simultaneous=True).all())
        hits["cdf"].append(covers(cdf.get_prediction(X), stats.norm.cdf(X)))
        hits["cdf band"].append(
            covers(cdf.get_prediction(X), stats.norm.cdf(X), simultaneous=True).all()
        )
        hits["prob"].append(
            covers(cdf.get_prob(X - 1, X), stats.norm.cdf(X) - stats.norm.cdf(X - 1))
        )
        hits["quantile"].append(covers(cdf.get_quantile(stats.norm.cdf(X)), X))
    for name, values in hits.items():
        assert 0.9 <= np.mean(values) < 0.995, name


def test_simultaneous_limit_of_independent_points_is_sidaks():
    w = observations(6000, 0) + 1000 * (np.arange(6000) % 10)
    prediction = ds.DeconvKDE(w, ds.Laplace(sd=0.5)).fit().get_prediction(1000 * np.arange(10))
    sidak = prediction.conf_int(alpha=1 - 0.95**0.1)
    np.testing.assert_allclose(
        prediction.conf_int(simultaneous=True, resamples=50_000), sidak, 3e-3
    )


@pytest.mark.parametrize("model", [ds.DeconvKDE, ds.DeconvCDF])
@pytest.mark.parametrize("kernel", reference.KERNELS)
def test_frames_and_plots(model, kernel):
    res = model(observations(300, 0), ds.Laplace(sd=0.5), kernel=kernel).fit()
    x = pd.Series([1.0, np.nan, -np.inf, 1e9, 0.0], list("abcde"))
    frame = res.get_prediction(x).summary_frame()
    assert list(frame.columns) == ["mean", "mean_se", "mean_ci_lower", "mean_ci_upper"]
    pd.testing.assert_series_equal(frame["mean"], res.predict(x), check_names=False)
    assert frame.loc["b"].isna().all()
    assert (frame.loc["c"] == 0).all()
    np.testing.assert_allclose(frame.loc[["e"]], res.get_prediction(0).summary_frame(), rtol=1e-9)

    nested = [res.conf_int(simultaneous=True), res.conf_int(), res.conf_int(alpha=0.3)]
    edges = [b[:, 0] for b in nested] + [res.predict()] + [b[:, 1] for b in nested[::-1]]
    assert (np.diff(edges, axis=0) >= -1e-12).all()
    assert nested[0].min() >= 0
    band = res.plot(band="simultaneous").collections[0]
    assert band.get_paths()[0].vertices[:, 1].max() == nested[0].max()
    assert not res.plot(band=None).collections


def test_many_points_are_interpolated_accurately():
    res = ds.DeconvKDE(observations(300, 0), ds.Laplace(sd=0.5)).fit()
    x = np.linspace(-3, 3, 100_001)
    many, few = res.get_prediction(x).conf_int(), res.get_prediction(x[::1000]).conf_int()
    np.testing.assert_allclose(many[::1000], few, atol=1e-4)


def test_bad_levels():
    res = ds.DeconvKDE(observations(50, 0), ds.Laplace(sd=0.5)).fit()
    with pytest.raises(ValueError, match="between 0 and 1"):
        res.conf_int(alpha=95)
    with pytest.raises(ValueError, match="at least 10,000"):
        res.conf_int(alpha=1e-4, simultaneous=True)


@pytest.mark.parametrize("orders", [0.5, 4])
def test_standard_error_with_one_sd_per_row_matches_quadrature(orders):
    rng, h = np.random.default_rng(5), 0.3
    sd = 10 ** rng.uniform(0.3 - orders, 0.3, 300)
    w = rng.normal(size=300) + sd * rng.normal(size=300)
    t, dt = reference.quadrature(1 / h, 20)
    cf, terms = reference.normal(sd)(t), reference.row_terms(w, reference.normal(sd), t)
    centred = terms - cf**2 / (cf**2).sum(axis=0) * terms.sum(axis=0)
    waves = ((1 - (h * t) ** 2) ** 3 * dt / np.pi)[:, None] * np.exp(-1j * np.outer(t, X))
    found = ds.DeconvKDE(w, ds.Normal(sd=sd)).fit(h).get_prediction(X).se_mean
    np.testing.assert_allclose(found, np.linalg.norm((centred @ waves).real, axis=0), rtol=1e-5)

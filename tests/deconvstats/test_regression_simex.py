"""What the SIMEX kernel regression promises: accuracy, invariance, and sanity on awkward data."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pytest

import deconvstats as ds
from validation.regression import rivals
from validation.regression.curves import CURVES, FAMILIES, RECORDED, Data

N = 500
RNG = np.random.default_rng(71)
X, NOISE, UNIT = RNG.normal(size=N), RNG.normal(0, 0.3, N), RNG.normal(size=N)
SDS, WEIGHTS = RNG.uniform(0.25, 0.5, N), RNG.uniform(0.5, 2, N)
ERROR, GRID = ds.Normal(sd=0.4), np.linspace(-1.5, 1.5, 31)


def truth(x):
    return np.sin(1.5 * x)


Y, W = truth(X) + NOISE, X + 0.4 * UNIT


def distance(estimate, x=GRID):
    return np.sqrt(np.mean((estimate - truth(x)) ** 2))


@pytest.fixture(scope="module")
def fitted():
    return ds.DeconvReg(Y, W, ERROR).fit("simex")


def test_it_beats_the_naive_smoother_and_the_recorded_peers():
    ratios, covered = [], []
    for (name, curve), family, index in itertools.product(RECORDED.items(), FAMILIES, range(2)):
        data, x = curve.sample(family, index), curve.grid
        prediction = data.model().fit("simex").get_prediction(x)
        peer = min(rivals.recorded(peer, name, index, data) for peer in rivals.PEERS)
        others = [peer, curve.ise(rivals.naive(data, x))]
        ratios.append(np.divide(curve.ise(prediction.predicted_mean), others))
        lower, upper = prediction.conf_int().T
        covered.append((lower <= curve.mean(x)) & (curve.mean(x) <= upper))
    assert (np.log(ratios).mean(axis=0) < np.log([0.7, 0.5])).all()
    assert np.mean(covered) > 0.87


def test_a_record_refuses_another_sample():
    with pytest.raises(rivals.session.CrosscheckError, match="not the one"):
        rivals.recorded("decon", "wave", 0, CURVES["wave"].sample("normal", 1))


@pytest.mark.parametrize("ties", [False, True])
def test_order_units_and_origins_do_not_matter(ties):
    w, order = (W.round(1) if ties else W), RNG.permutation(N)
    sd, weights = (SDS, WEIGHTS) if ties else (np.full(N, 0.4), np.ones(N))
    plain = ds.DeconvReg(Y, w, ds.Normal(sd=sd), weights=weights).fit("simex", rng=3)
    moved = ds.DeconvReg(
        5 - 1e-3 * Y[order],
        1e6 + 250 * w[order],
        ds.Normal(sd=250 * sd[order]),
        weights=7 * weights[order],
    ).fit("simex", rng=3)
    assert (moved.bw / 250, moved.ridge * 250) == pytest.approx((plain.bw, plain.ridge), rel=1e-5)
    before, after = plain.get_prediction(GRID), moved.get_prediction(1e6 + 250 * GRID)
    assert (5 - after.conf_int()[:, ::-1]) * 1e3 == pytest.approx(before.conf_int(), abs=1e-4)
    assert (5 - after.predicted_mean) * 1e3 == pytest.approx(before.predicted_mean, abs=1e-4)


def test_a_fit_can_be_repeated(fitted):
    model = fitted.model
    assert model.fit("simex").bw == fitted.bw != model.fit("simex", rng=1).bw
    again = model.fit(bw=fitted.bw, ridge=fitted.ridge)
    assert np.array_equal(again.evaluate(GRID), fitted.evaluate(GRID))
    assert fitted.evaluate(GRID[7]) == pytest.approx(fitted.evaluate(GRID)[7], abs=1e-12)
    assert model.fit(ridge=0.07).ridge == 0.07


def test_thin_data_give_a_sane_value_or_none(fitted):
    x = np.linspace(-8, 8, 801)
    curve = fitted.evaluate(x)
    assert np.nanmax(np.abs(fitted.evaluate(x, raw=True))) > 5
    assert np.nanmax(np.abs(curve)) < 1.5
    assert np.isnan(curve[np.abs(x) > 3.5]).all()
    assert np.isfinite(curve[np.abs(x) < 2]).all()
    frame = fitted.get_prediction([0, 50, np.inf, np.nan]).summary_frame(simultaneous=True)
    assert frame.isna().sum(axis=1).tolist() == [0, 4, 4, 4]


def test_there_is_no_estimate_where_only_the_error_reaches():
    rng = np.random.default_rng(1)
    x = rng.uniform(-1.5, 1.5, 50_000)
    w = x + ERROR.rvs(len(x), rng)
    res = ds.DeconvReg(truth(x) + rng.normal(0, 0.3, len(x)), w, ERROR).fit("simex")
    assert min(np.sum(w > 2.3), np.sum(w < -2.3)) > 30
    assert np.isnan(res.evaluate([-2.3, 2.3])).all()
    # With so many rows, a slightly smaller bandwidth would be far worse.
    inner, fits = 0.8 * GRID, [res.model.fit(bw=h) for h in (0.11, 0.125, 0.14, 0.16, 0.2)]
    best = min(distance(fit.evaluate(inner), inner) for fit in fits)
    assert distance(res.evaluate(inner), inner) < 1.25 * best


@pytest.mark.parametrize(
    "x",
    [0.7 * X + RNG.choice([-2.5, 2.5], N), X + RNG.choice([0, 1e4], N), RNG.standard_cauchy(N)],
    ids=["bimodal", "distant groups", "cauchy"],
)
def test_awkward_covariates(x):
    res = ds.DeconvReg(truth(x) + NOISE, x + 0.4 * UNIT, ERROR).fit("simex")
    points = np.quantile(x, [0.15, 0.2, 0.25, 0.3, 0.35, 0.65, 0.7, 0.75, 0.8, 0.85])
    assert distance(res.evaluate(points), points) < 0.13


@pytest.mark.parametrize(("y", "w"), [(0.0, 1e15), (1e12, 0.3), (-999.0, -999.0)])
def test_a_wild_row_changes_little(fitted, y, w):
    res = ds.DeconvReg(np.append(Y, y), np.append(W, w), ERROR).fit("simex")
    assert res.evaluate(GRID) == pytest.approx(fitted.evaluate(GRID), abs=0.08)
    assert ("Wild responses (1)" in str(res.summary())) == (y != 0)


def test_rare_events_and_skewed_responses_are_not_capped():
    rng = np.random.default_rng(2)
    costs = np.where(rng.random(N) < 0.02, 1e5, 10) * rng.gamma(4, 0.25, N)
    for y in (rng.random(N) < 0.02, np.exp(2 * X), rng.exponential(size=N) * (X > 1), costs):
        assert "Wild" not in str(ds.DeconvReg(y, W, ERROR).fit(bw=0.3).summary())


@pytest.mark.parametrize("n", [3, 4, 12])
def test_tiny_samples(n):
    res = ds.DeconvReg(Y[:n], np.arange(n), ERROR).fit("simex")
    lower, upper = res.conf_int().T
    assert Y[:n].min() - 1e-9 <= np.nanmin(lower) < np.nanmax(upper) <= Y[:n].max() + 1e-9


def test_a_constant_response():
    res = ds.DeconvReg(np.full(N, 2), W, ERROR).fit("simex")
    assert (res.get_prediction(GRID).conf_int() == 2).all()


def test_weights_count_like_repeated_rows():
    count = np.random.default_rng(3).integers(0, 4, N)
    weighted = ds.DeconvReg(Y, W, ERROR, weights=count).fit(bw=0.25, ridge=0.03)
    repeated = ds.DeconvReg(Y.repeat(count), W.repeat(count), ERROR).fit(bw=0.25, ridge=0.03)
    assert weighted.evaluate(GRID) == pytest.approx(repeated.evaluate(GRID), abs=2e-3)


READINGS = np.where(RNG.random((N, 3)) < 0.15, np.nan, X[:, None] + RNG.laplace(0, 0.5, (N, 3)))
SKEWED = RNG.gamma(2, 0.3, (2, N))
MODELS = {
    "one sd per row": lambda: ds.DeconvReg(Y, X + SDS * UNIT, ds.Normal(sd=SDS)),
    "replicates": lambda: ds.DeconvReg.from_replicates(READINGS, Y),
    "empirical": lambda: ds.DeconvReg(Y, X + SKEWED[0], ds.EmpiricalError(SKEWED[1])),
    "gaussian kernel": lambda: ds.DeconvReg(
        Y, X + ds.Laplace(sd=0.4).rvs(N, 0), ds.Laplace(sd=0.4), kernel="gaussian"
    ),
    "degree 0": lambda: ds.DeconvReg(Y, W, ERROR, degree=0),
}


@pytest.mark.parametrize("name", MODELS)
def test_other_models_are_accurate_and_can_be_saved(name, tmp_path):
    res = MODELS[name]().fit("simex")
    naive = rivals.naive(Data(res.model.endog, res.model.exog, "normal", 0), GRID)
    assert distance(res.evaluate(GRID)) < 0.75 * distance(naive)
    res.save(tmp_path / "fit")
    expected = res.get_prediction(GRID).summary_frame()
    for copy in (ds.load(tmp_path / "fit"), pickle.loads(pickle.dumps(res))):
        pd.testing.assert_frame_equal(copy.get_prediction(GRID).summary_frame(), expected)
        assert str(copy.summary()) == str(res.summary())


def test_standard_errors_match_the_spread_over_samples_and_estimated_errors():
    rng, points = np.random.default_rng(4), [-1.0, 0.0, 1.0]
    estimates, errors, known = [], [], []
    for index in range(60):
        x = rng.normal(size=2000)
        y, w = 2 * x + rng.normal(0, 0.3, 2000), x + ERROR.rvs(2000, rng)
        res = ds.DeconvReg(y, w, ds.EmpiricalError(ERROR.rvs(50, rng))).fit(bw=0.35)
        estimates.append(res.evaluate(points))
        if index < 10:
            errors.append(res.get_prediction(points).se_mean)
            known.append(ds.DeconvReg(y, w, ERROR).fit(bw=0.35).get_prediction(points).se_mean)
    spread = np.std(estimates, axis=0)
    assert np.mean(errors, axis=0) == pytest.approx(spread, rel=0.25)
    assert (np.mean(known, axis=0) < spread / 2).all()


def test_formulas_labels_and_booleans():
    data = pd.DataFrame({"ill": Y > 0, "dose": W, "sd": 0.4}, index=np.arange(N) * 2)
    data.loc[4, "dose"] = np.nan
    res = ds.DeconvReg.from_formula("ill ~ dose", data, ds.Normal(sd="sd")).fit(bw=0.25)
    same = ds.DeconvReg(data["ill"][::-1], data["dose"], ERROR, missing="drop").fit(bw=0.25)
    pd.testing.assert_series_equal(res.fittedvalues, same.fittedvalues)
    assert res.fittedvalues.index.equals(data.index.drop(4))
    assert res.fittedvalues[0] == pytest.approx(res.evaluate(W[0]))
    assert res.fittedvalues.dropna().between(0, 1).all()
    ax = res.plot()
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("dose", "ill")
    labels = {text.get_text() for text in ax.get_legend().get_texts()}
    assert labels == {"Observed, in bins", "Deconvolved", "Naive", "95% pointwise"}


def test_a_band_is_wider_than_pointwise_intervals(fitted):
    pointwise, band = (np.ptp(fitted.conf_int(simultaneous=s), axis=1) for s in (False, True))
    assert 1.2 < np.nanmedian(band / pointwise) < 1.8


@pytest.mark.parametrize(
    ("options", "tuning", "message"),
    [
        ({"degree": 2}, {}, "degree must be a whole number from 0 to 1"),
        ({"kernel": "sinc"}, {}, "Use kernel='fourier-triweight'"),
        ({"kernel": "flat-top"}, {}, "Use kernel='fourier-triweight'"),
        ({"kernel": "gaussian"}, {}, "Use kernel='fourier-triweight'"),
        ({"endog": Y[1:]}, {}, "length of endog"),
        ({"endog": None}, {}, "endog must be the response"),
        ({"endog": np.append(Y[1:], np.nan)}, {}, "missing values .* in endog"),
        ({}, {"bw": "pi"}, "must be one of 'simex'"),
        ({}, {"bw": 1e-3}, "too small"),
        ({}, {"ridge": -1}, "ridge must be positive"),
    ],
)
def test_bad_input_names_the_cause(options, tuning, message):
    with pytest.raises((ValueError, TypeError), match=message):
        ds.DeconvReg(**{"endog": Y, "exog": W, "error": ERROR} | options).fit(
            **{"bw": "simex"} | tuning
        )

"""Awkward data on which the regressions' defaults must give the known truth."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from statsmodels.tools.sm_exceptions import ConvergenceWarning

import deconvstats as ds
from deconvstats._likelihood.curve import rows
from validation.glm.designs import Case
from validation.regression.curves import CURVES


def visits(shift):
    rng = np.random.default_rng(0)
    x = rng.normal(size=1000)
    wide = pd.DataFrame({"id": range(1000), "y": rng.normal(2 * x, 0.5)})
    return pd.concat(
        [wide.assign(visit=k, w=rng.normal(x + shift * i, 0.5)) for i, k in enumerate("ab")],
        ignore_index=True,
    )


TABLES = {
    "in the order of the visits": visits(1.0).drop(columns="visit"),
    "with a shift that no error reverses": visits(5.0).drop(columns="visit"),
    "shuffled, with a column that is not named": visits(1.0).sample(frac=1, random_state=0),
    "sorted by reading": visits(0.0).sort_values("w"),
    "sorted but for a few rows": visits(0.0).sort_values("w", key=lambda w: w.mask(w.index < 9, 0)),
    "with a column of ranks": visits(0.0).assign(visit=lambda d: d.groupby("id").w.rank()),
}


@pytest.mark.parametrize("name", TABLES)
def test_a_shift_between_visits_is_not_error(name):
    res = ds.DeconvGLM.from_formula("y ~ w", TABLES[name], subject="id").fit()
    assert res.params["w"] == pytest.approx(2, abs=0.08)
    assert res.model.error["w"].sd == pytest.approx(0.5 / 2**0.5, rel=0.06)
    curve = ds.DeconvReg.from_formula("y ~ w", TABLES[name], subject="id")
    assert np.mean(curve.error.sd) == pytest.approx(0.5 / 2**0.5, rel=0.06)


def test_visits_that_differ_by_a_factor_are_not_taken_as_sorted():
    rng = np.random.default_rng(0)
    w = rng.lognormal(rng.normal(size=300) + np.array([[0], [0.6]]), 0.1).ravel()
    model = ds.DeconvKDE(w, subject=np.tile(range(300), 2), transform="log")
    assert model.error.readings.sd == pytest.approx(0.1, rel=0.1)


@pytest.mark.parametrize("error", [None, ds.Normal(sd=0.5)])
@pytest.mark.parametrize(
    "make",
    [
        lambda d, error: ds.DeconvKDE(d.w, error, subject=d.id),
        lambda d, error: ds.DeconvJoint(d[["w", "y"]], error, subject=d.id),
        lambda d, error: ds.DeconvGLM(d.y, d[["w"]], {"w": error}, subject=d.id),
        lambda d, error: ds.DeconvGLM.from_formula("y ~ w", d, {"w": error}, subject="id"),
    ],
)
def test_the_summary_says_when_the_order_of_the_rows_was_used(make, error):
    shifted, level = (visits(shift).drop(columns="visit").query("id < 100") for shift in (1.0, 0.0))
    assert "order of each subject's rows" in " ".join(make(shifted, error).fit().summary().notes)
    given, shuffled = make(level, error), make(level.sample(frac=1, random_state=0), error)
    assert not given.sample.notes
    np.testing.assert_allclose(shuffled.sample.observed, given.sample.observed)
    np.testing.assert_allclose(shuffled.sample.error.sd, given.sample.error.sd)


def test_replicates_whose_sds_span_six_orders_of_magnitude():
    rng = np.random.default_rng(10)
    x, sd = rng.normal(0, 2, (600, 1)), 10 ** rng.uniform(-4, 2, (600, 1))
    error = {"x": ds.Replicates(rng.normal(x, sd, (600, 3)))}
    res = ds.DeconvGLM.from_formula("y ~ x", {"y": rng.normal(x[:, 0])}, error).fit()
    assert res.params["x"] == pytest.approx(1, abs=0.1)
    assert res.bse["x"] < 0.06


def test_a_category_that_every_row_shares_changes_nothing():
    data, error = visits(0.0).query("visit == 'a' and id < 200"), ds.Normal(sd=0.5)
    new = data.head(3)
    for fit, ask in [
        (lambda f: ds.DeconvGLM.from_formula(f, data, {"w": error}), lambda r: r.predict(new)),
        (lambda f: ds.DeconvReg.from_formula(f, data, error), lambda r: r.predict(new)),
    ]:
        plain, shared = (ask(fit(f).fit()) for f in ("y ~ w + id", "y ~ w + visit + id"))
        np.testing.assert_allclose(shared, plain)
    plain, res = (
        ds.DeconvMLE.from_formula(f, data, error).fit() for f in ("w ~ y", "w ~ y + C(visit)")
    )
    assert res.given(y=1, visit="a").mean() == pytest.approx(plain.given(y=1).mean())
    with pytest.raises(ValueError, match="did not see"):
        res.given(y=1, visit="b")


def test_readings_tied_at_a_limit_may_fill_several_blocks(monkeypatch):
    monkeypatch.setattr(rows, "PILOT_ROWS", 500)
    monkeypatch.setattr(rows, "_BLOCK_ROWS", 3100)
    rng, grid = np.random.default_rng(1), np.linspace(-1.5, 0, 7)
    x = rng.normal(size=9300)
    y, w = rng.normal(np.sin(x), 0.3), np.minimum(rng.normal(x, 0.5), 0.0)
    res = ds.DeconvReg(y, w, ds.Normal(sd=0.5), censored=(None, 0)).fit()
    np.testing.assert_allclose(res.evaluate(grid), np.sin(grid), atol=0.06)


def test_exact_zeros_do_not_claim_the_readings_beside_them():
    rng, grid = np.random.default_rng(2), np.linspace(0.5, 3, 6)
    x = rng.normal(2, 1, 3000) * (rng.random(3000) < 0.5)
    y, w = rng.normal(x, 0.2), rng.normal(x, 0.5) * (x != 0)
    np.testing.assert_allclose(
        ds.DeconvReg(y, w, ds.Normal(sd=0.5)).fit().evaluate(grid), grid, atol=0.06
    )


def test_a_band_holds_a_curve_that_plunges_where_x_ends():
    curve = CURVES["long tail"]
    for family, index in [("normal", 5), ("normal", 7), ("laplace", 3)]:
        prediction = curve.sample(family, index).model().fit().get_prediction(curve.grid)
        lower, upper = prediction.conf_int(simultaneous=True).T
        assert np.all((lower < np.log(curve.grid)) & (np.log(curve.grid) < upper))


@pytest.mark.parametrize(
    ("formula", "culprit"), [("ill ~ w + z + rare", "rare"), ("I(1 * (w > 0)) ~ w + z", "w")]
)
def test_separation_in_a_curve_is_named(formula, culprit, tmp_path):
    x, u, z, noise = np.random.default_rng(3).normal(size=(4, 300))
    data = pd.DataFrame({"w": x + u / 2, "z": z, "ill": 1 * (x > noise), "rare": noise - x > 2})
    with pytest.warns(ConvergenceWarning) as caught:
        res = ds.DeconvReg.from_formula(formula, data, ds.Normal(sd=0.5)).fit()
    assert f"predicted exactly by {culprit}." in str(caught[0].message)
    res.save(tmp_path / "fit")
    assert not ds.load(tmp_path / "fit").converged
    assert "Perfect separation" in str(res.summary())
    assert ds.DeconvReg.from_formula("ill ~ w + z", data, ds.Normal(sd=0.5)).fit().converged


def skewed(n=3000):
    rng = np.random.default_rng(4)
    z = rng.normal(size=n)
    x = 0.3 * z + (rng.gamma(2, size=n) - 2) / 2**0.5
    w, again = rng.normal(x, 0.6, (2, n))
    y, v = rng.normal(x + 0.5 * z, 0.5), rng.normal(z, 0.3)
    return pd.DataFrame({"y": y, "x": w, "again": again, "z": z, "v": v, "true": x})


D, KNOWN = skewed(), {"x": ds.Normal(sd=0.6)}
FLOORED = D.assign(x=D.x.clip(-0.5), again=D.again.clip(-0.5), true=D.true[::3])
LIMITED = {
    "ceiling": (D.assign(x=D.x.clip(upper=0.7)), KNOWN, (None, 0.7)),
    "a code for the floor": (D.assign(x=D.x.mask(D.x < -0.5, -99)), KNOWN, (-0.5, None)),
    "not declared": (FLOORED, KNOWN, None),
    "by row": (
        D.assign(low=D.index % 2 - 1.0, x=D.x.clip(D.index % 2 - 1.0)),
        KNOWN,
        ("low", None),
    ),
    "validated": (FLOORED, {"x": ds.Validation("true")}, {"x": (-0.5, None)}),
    "replicated": (FLOORED[:1500], {"x": ds.Replicates(["x", "again"])}, (-0.5, None)),
}


@pytest.mark.parametrize("name", LIMITED)
def test_readings_at_a_limit_leave_the_coefficients_right(name):
    data, error, censored = LIMITED[name]
    res = ds.DeconvGLM.from_formula("y ~ x + z", data, error, censored=censored).fit()
    assert res.bse.max() < 0.05
    assert ((res.params - [0, 1, 0.5]) / res.bse).abs().max() < 2.5
    assert "censored" in str(res.summary())


def test_limits_are_named_among_several_covariates_and_in_long_tables():
    error = KNOWN | {"v": ds.Normal(sd=0.3)}
    res = ds.DeconvGLM.from_formula("y ~ x + v", FLOORED, error, censored={"x": (-0.5, None)}).fit()
    np.testing.assert_allclose(res.params, [0, 1, 0.5], atol=0.07)
    with pytest.raises(ValueError, match="must name those"):
        ds.DeconvGLM.from_formula("y ~ x + v", FLOORED, error, censored=(-0.5, None))
    with pytest.raises(ValueError, match="censored names 'z'"):
        ds.DeconvGLM.from_formula("y ~ x + v", FLOORED, error, censored={"z": (0, None)})
    wide = FLOORED[:300].assign(id=range(300))
    long = pd.concat([wide, wide.assign(x=wide.again)], ignore_index=True)
    options = {"censored": (-0.5, None)}
    one = ds.DeconvGLM.from_formula("y ~ x", wide, {"x": ds.Replicates(["again"])}, **options)
    other = ds.DeconvGLM(long.y, long[["x"]], subject=long.id, **options)
    np.testing.assert_allclose(other.sample.values, one.sample.values, atol=0.02)


def test_an_infinite_sd_marks_a_value_that_was_not_observed(tmp_path):
    blank = D.z > 0.3
    error = {"x": ds.Normal(sd=np.where(blank, np.inf, 0.6))}
    res, other = (
        ds.DeconvGLM.from_formula("y ~ x + z", D.assign(x=D.x.mask(blank, junk)), error).fit()
        for junk in (0, 1e9)
    )
    pd.testing.assert_frame_equal(res.summary_frame(), other.summary_frame())
    assert ((res.params - [0, 1, 0.5]) / res.bse).abs().max() < 2.5
    np.testing.assert_allclose(res.fittedvalues[blank], 0.8 * D.z[blank], atol=0.15)
    seen = ds.DeconvGLM.from_formula("y ~ x + z", D[~blank], KNOWN).fit()
    pd.testing.assert_frame_equal(res.naive.params_table(), seen.naive.params_table())
    res.save(tmp_path / "fit")
    assert ds.load(tmp_path / "fit").predict().isna().equals(blank.rename(None))


def test_residuals_and_plots_of_corrected_coefficients():
    res = ds.DeconvGLM.from_formula("y ~ x + z", D, KNOWN).fit()
    pd.testing.assert_series_equal(res.resid + res.fittedvalues, D.y, check_names=False)
    assert res.resid_pearson.std() == pytest.approx(1, abs=0.03)
    assert abs(res.resid_pearson.corr(D.x)) < 0.05
    band, _, line, naive = res.chart().layers
    np.testing.assert_allclose(line.y, line.x, atol=0.1)
    assert np.polyfit(naive.x, naive.y, 1)[0] == pytest.approx(res.naive.params["x"])
    at = np.array([1, line.x[0], D.z.mean()])
    half = 1.96 * np.sqrt(at @ res.cov_params() @ at)
    assert band.upper[0] - line.y[0] == pytest.approx(half, rel=0.03)
    assert (res.chart(band="simultaneous").layers[0].upper > band.upper).all()
    assert res.plot(Figure().add_subplot(), "residuals").get_ylabel() == "Pearson residual"


def test_a_square_is_not_flattened_by_the_sharp_end_of_x():
    case = Case("gaussian", "gamma", {"x": 1.0, "I(x ** 2)": -0.5}, noise=0.3)
    fits = [
        ds.DeconvGLM.from_formula(case.formula, *case.draw(1000, np.random.default_rng(k))).fit()
        for k in range(8)
    ]
    assert np.mean([res.params["I(x ** 2)"] for res in fits]) == pytest.approx(-0.5, abs=0.04)


def test_exact_zeros_have_no_error_in_a_coefficient():
    x = (D.true + 2) * (D.index % 2)
    data = D.assign(x=(D.x + 2) * (D.index % 2), y=D.y - D.true + x)
    res = ds.DeconvGLM.from_formula("y ~ x + z", data, KNOWN).fit()
    np.testing.assert_allclose(res.params, [0, 1, 0.5], atol=0.03)


def test_rounded_readings_may_have_a_limit_too():
    data = D.assign(x=D.x.round().clip(-1))
    res = ds.DeconvGLM.from_formula("y ~ x + z", data, KNOWN, censored=(-1, None)).fit()
    np.testing.assert_allclose(res.params, [0, 1, 0.5], atol=0.07)

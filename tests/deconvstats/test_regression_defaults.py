"""Awkward data on which the regressions' defaults must give the known truth."""

import numpy as np
import pandas as pd
import pytest
from statsmodels.tools.sm_exceptions import ConvergenceWarning

import deconvstats as ds
from deconvstats._likelihood.curve import rows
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
    "with a column of ranks": visits(0.0).assign(visit=lambda d: d.groupby("id").w.rank()),
}


@pytest.mark.parametrize("name", TABLES)
def test_a_shift_between_visits_is_not_error(name):
    res = ds.DeconvGLM.from_formula("y ~ w", TABLES[name], subject="id").fit()
    assert res.params["w"] == pytest.approx(2, abs=0.08)
    assert res.model.error["w"].sd == pytest.approx(0.5 / 2**0.5, rel=0.06)
    curve = ds.DeconvReg.from_formula("y ~ w", TABLES[name], subject="id")
    assert np.mean(curve.error.sd) == pytest.approx(0.5 / 2**0.5, rel=0.06)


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

"""Replicates that are equal but for their last bits get the answers of those that are equal."""

import numpy as np
import pandas as pd
import pytest

import deconvstats as ds
from deconvstats.errors.reading_tables.float_noise import without_float_noise

RNG = np.random.default_rng(1)
X, E, LOT = RNG.gamma(3, 1, (400, 1)), RNG.normal(0, 0.8, (400, 3)), RNG.random((400, 3))
TARE = RNG.uniform(100, 1000, E.shape)
TABLES = {
    "titres": 10 * 2 ** np.round(X + E),
    "yes or no": 1.0 * (X / (X + 3) > LOT),
    "ceiling": np.round(X + E, 1).clip(None, 4),
    "code": np.where(LOT < 0.03, 99, np.round(X + E, 1)),
}
NOISES = {
    "tare": lambda table: table + TARE - TARE,
    "ratio": lambda table: table * TARE / TARE,
    "single precision": lambda table: np.where(TARE > 500, table.astype(np.float32), table),
}


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("kind", TABLES)
def test_the_recorded_values_come_back(kind, noise):
    table = np.where(LOT > 0.95, np.nan, TABLES[kind])
    np.testing.assert_array_equal(without_float_noise(NOISES[noise](table)), table)


@pytest.mark.parametrize("kind", TABLES)
def test_shares_are_those_without_the_noise(kind):
    table = TABLES[kind]
    at = np.quantile(table.mean(axis=1), [0.3, 0.5, 0.8]) + 0.013
    clean, noisy = (
        ds.DeconvMLE.from_replicates(each).fit().prob(upper=at)
        for each in (table, NOISES["tare"](table))
    )
    assert noisy == pytest.approx(clean, abs=1e-6)


def test_a_slope_is_that_without_the_noise():
    def slope(table):
        data = pd.DataFrame(table, columns=["a", "b", "c"]).assign(y=X[:, 0] + LOT[:, 0])
        error = {"x": ds.Replicates(["a", "b", "c"])}
        return ds.DeconvGLM.from_formula("y ~ x", data, error=error).fit().params["x"]

    assert slope(NOISES["tare"](TABLES["code"])) == pytest.approx(slope(TABLES["code"]), rel=1e-6)


@pytest.mark.parametrize(
    "table",
    [
        X + E,
        np.round(X + E, 3) + 1.7e9,
        np.round(X + E, 1) + 1e8 * (X > 3),
        np.where(LOT < 0.2, 1e30, np.round(X + E, 1)),
        10 ** np.round(2 * X + E - 8),
    ],
    ids=[
        "continuous",
        "far from zero",
        "distant groups",
        "many wild codes",
        "many decades",
    ],
)
def test_values_that_truly_differ_stay_apart(table):
    np.testing.assert_array_equal(without_float_noise(table), table)


@pytest.mark.parametrize("unit", [0.7, 3])
def test_means_half_way_between_steps_take_one_side_in_any_unit(unit):
    table = np.where(LOT < 0.03, np.nan, np.round(X + E, 1))
    own, other = (ds.DeconvMLE.from_replicates(table * each).fit().std() for each in (1, unit))
    assert other == pytest.approx(own * unit, rel=1e-6)


def test_readings_that_are_tiny_beside_the_others_keep_their_logs():
    table = np.where(X < 2, 1e-9, 1) * np.exp(E / 3)
    np.testing.assert_allclose(without_float_noise(table), table, rtol=1e-4)

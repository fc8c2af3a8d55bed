"""Errors that are learnt from replicates are those of the weighted population."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import deconvstats as ds
from deconvstats.errors.readings import Readings

N = 3000
# The noisy half of the sample stands for a tenth of the population.
NOISY = np.arange(N) % 2 == 0
WEIGHTS = np.where(NOISY, 1.0, 9.0)


def additive(columns=2, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(rng.normal(size=(N, 1)), np.where(NOISY, 1.5, 0.5)[:, None], (N, columns))


@pytest.mark.parametrize("family", [None, "normal"])
def test_the_sd_of_x_is_the_populations(family, tmp_path):
    res = ds.DeconvMLE.from_replicates(additive(), family=family, weights=WEIGHTS).fit()
    res.save(tmp_path / "fit")
    for each in (res, ds.load(tmp_path / "fit")):
        assert each.error.reading_sd**2 == pytest.approx(0.1 * 1.5**2 + 0.9 * 0.5**2, rel=0.06)
    assert res.std() == pytest.approx(1, abs=0.06)


def test_the_shape_is_the_weighted_mixture():
    error, t = ds.DeconvKDE.from_replicates(additive(), weights=WEIGHTS).error, np.array([1.0, 3])
    expected = 0.1 * np.exp(-((1.5 * t) ** 2) / 4) + 0.9 * np.exp(-((0.5 * t) ** 2) / 4)
    np.testing.assert_allclose(error.cf_given(t, error.sd), expected, atol=0.025)


@pytest.mark.parametrize("noise", [0.3, 0.7])
def test_subjects_without_weight_do_not_count(noise):
    rng = np.random.default_rng(1)
    table = rng.gamma(2, 3, (600, 1)) * rng.lognormal(0, noise, (600, 3))
    table[400:] *= rng.lognormal(0, 1, (200, 3))
    weighted = ds.DeconvMLE.from_replicates(table, weights=1.0 * (np.arange(600) < 400)).error
    alone, x = ds.DeconvMLE.from_replicates(table[:400]).error, np.array([2.0, 9.0])
    np.testing.assert_allclose(weighted.sd_at(x, weighted.sd), alone.sd_at(x, alone.sd), rtol=1e-6)


@pytest.mark.parametrize("transform", [None, "log"])
def test_a_proportional_error(transform):
    rng, sd = np.random.default_rng(2), np.where(NOISY, 0.45, 0.3)[:, None]
    table = rng.gamma(4, size=(N, 1)) * rng.lognormal(-(sd**2) / 2, sd, (N, 2))
    error = ds.DeconvMLE.from_replicates(table, weights=WEIGHTS, transform=transform).error
    variance = 0.1 * 0.45**2 + 0.9 * 0.3**2
    if transform:
        assert error.mean == pytest.approx(-variance / 2, rel=0.08)
    else:
        cv = error.sd_at(np.array([4.0]), error.sd)[0] / 4 * np.sqrt(2)
        assert cv == pytest.approx(np.sqrt(np.expm1(variance)), rel=0.05)


def test_every_route_aligns_the_weights():
    table, weights = pd.DataFrame(additive()), pd.Series(WEIGHTS)
    expected = ds.DeconvKDE.from_replicates(table, weights=WEIGHTS).error.reading_sd
    long = table.assign(w=weights).melt("w", ignore_index=False).reset_index()
    models = [
        ds.DeconvKDE.from_replicates(table, weights=weights[::-1]),
        ds.DeconvReg.from_replicates(table, table[0], weights=weights[::-1]),
        ds.DeconvKDE(long["value"], subject=long["index"], weights=long["w"]),
    ]
    np.testing.assert_allclose([model.error.reading_sd for model in models], expected)
    joint = ds.DeconvJoint.from_replicates([table, additive(seed=1)], weights=weights[::-1])
    assert joint.error.reading_cov[0, 0] == pytest.approx(expected**2)


def test_the_trend_is_spearmans():
    table = (additive(3) * 2).round()
    expected = stats.spearmanr(table.sum(axis=1), (table.var(axis=1) * 9).round())
    assert Readings(table).trend == pytest.approx(tuple(expected))

"""Usual intake, against the truth and the Box-Cox mixed model."""

import numpy as np
import pytest

import deconvstats as ds
from deconvstats.errors.reading_laws.power import power_law
from validation.intake import CASES, LEVELS, box_cox_quantiles, scored


def draw(case, size=1000, seed=0):
    return CASES[case](np.random.default_rng(seed), size)


def test_where_box_cox_is_true_the_fit_is_its_own(tmp_path):
    x, readings = draw("Box-Cox, power 0.3", 2000)
    baseline = box_cox_quantiles(readings)
    np.testing.assert_allclose(baseline, np.quantile(x, LEVELS), rtol=0.05)
    ds.DeconvMLE.from_replicates(readings).fit().save(tmp_path / "fit")
    res = ds.load(tmp_path / "fit")
    np.testing.assert_allclose(res.quantile(LEVELS), baseline, rtol=0.01)
    power, se = res.error.power
    assert abs(power - 0.3) < 3 * se < 0.15


def test_the_law_has_the_readings_spread_in_any_unit_and_with_gaps():
    x, readings = draw("Box-Cox, power 0.5, 4 days", 3000)
    readings[::2, 1:3], readings[::7, 1:] = np.nan, np.nan
    law, levels = power_law(readings * 1e5, np.ones(3000)), np.quantile(x, [0.1, 0.9])
    # A reading is (1 + z / 2)^2, and z has an sd of 3.
    np.testing.assert_allclose(law.sd(levels * 1e5) / 1e5, 3 * np.sqrt(levels - 1.125), rtol=0.04)


@pytest.mark.parametrize("case", ["two peaks", "heavy tail"])
def test_other_shapes_halve_the_error_and_are_covered(case):
    scores = scored(case, range(200, 204))
    assert scores["ratio"] < 0.5
    assert scores["covered"] > 0.9


def test_rare_eaters_are_not_taken_for_people_who_never_eat():
    x, readings = draw("days of zero")
    res = ds.DeconvMLE.from_replicates(readings).fit()
    assert res.mean() == pytest.approx(readings.mean(), rel=0.03)
    truth, means = np.quantile(x, LEVELS), np.quantile(readings.mean(axis=1), LEVELS)
    assert np.linalg.norm(res.quantile(LEVELS) - truth) < 0.4 * np.linalg.norm(means - truth)
    low, high = res.get_quantile(LEVELS).conf_int().T
    assert ((low < truth) & (truth < high)).all()
    summary = str(res.summary())
    assert "Zero in every reading" in summary
    assert "Censored" not in summary
    assert "Fitted variance" not in summary


def test_people_who_never_eat_are_an_atom():
    readings = draw("days of zero")[1]
    readings[:200] = 0
    low, high = ds.DeconvMLE.from_replicates(readings).fit().get_prob(upper=0.01).conf_int()[0]
    assert 0.15 < low < 0.2 < high < 0.3


def test_readings_of_yes_or_no_keep_their_mean():
    rng = np.random.default_rng(0)
    readings = 1.0 * (rng.random((200, 5)) < rng.beta(8, 0.6, (200, 1)))
    mean = ds.DeconvMLE.from_replicates(readings).fit().mean()
    assert mean == pytest.approx(readings.mean(), rel=0.04)


def test_people_who_read_zero_by_chance_are_not_taken_for_true_zeros():
    rng, z = np.random.default_rng(0), np.arange(2000) % 2
    x = rng.lognormal(3 + 0.4 * z, 0.7)
    often = -np.expm1(-x / 20)[:, None]
    readings = (rng.random((2000, 2)) < often) * rng.gamma(3, 1 / 3, (2000, 2)) * x[:, None] / often
    zero = ~readings.any(axis=1)
    for options in {}, {"exog": z}:
        res = ds.DeconvMLE.from_replicates(readings, **options).fit()
        assert res.quantile(0.15) == pytest.approx(np.quantile(x, 0.15), rel=0.2)
        assert res.posterior_mean()[zero].mean() == pytest.approx(x[zero].mean(), rel=0.25)
    curve = ds.DeconvReg.from_replicates(readings, np.sqrt(x) + rng.normal(0, 0.5, 2000)).fit()
    assert curve.evaluate(8.0) == pytest.approx(8**0.5, abs=0.45)

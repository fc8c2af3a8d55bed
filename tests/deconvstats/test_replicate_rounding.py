"""Readings that were rounded one by one, and the exact distribution of a mean of readings."""

import numpy as np
import pytest
from scipy import stats

import deconvstats as ds
from deconvstats._data.recording.lattice import Lattice, Rounding
from deconvstats.errors.reading_laws.law import ReadingLaw
from deconvstats.errors.reading_laws.rounding import Grain
from deconvstats.errors.reading_laws.two_part import TwoPartLaw

P = np.array([0.05, 0.15, 0.3, 0.5, 0.7, 0.85, 0.95])
DRAWS, KNOTS = 100_000, np.array([0.0, 1.0])


def grain(steps, shares):
    return Grain.of(Rounding(tuple(Lattice(step, 0.0, 0.0) for step in steps), shares, 0.0))


def lognormal(sd, **options):
    theta = np.array([np.log(sd), np.log(sd), -7.0])
    return ReadingLaw("generalised gamma", KNOTS, theta, np.empty((0, 3)), **options)


def distance(law, x, readings):
    means = np.sort(readings.mean(axis=1))
    w = means[::1000] + 1e-6
    found = law.cdf(w, np.array(x), float(readings.shape[1]))
    return np.abs(found - means.searchsorted(w) / len(means)).max()


@pytest.mark.parametrize(("sd", "count"), [(0.8, 3), (1.4, 4)])
def test_the_mean_of_lognormal_readings(sd, count):
    readings = np.random.default_rng(0).lognormal(-(sd**2) / 2, sd, (DRAWS, count))
    law, w = lognormal(sd, convolved=True), np.geomspace(1e-4, 2, 3000)
    assert distance(law, 1.0, readings) < 0.005 < distance(lognormal(sd), 1.0, readings)
    mass = np.trapezoid(law.pdf(w, np.array(1.0), float(count)), w)
    assert mass == pytest.approx(np.mean(readings.mean(axis=1) <= 2), abs=0.004)


@pytest.mark.parametrize(("steps", "shares"), [((1.0,), (1.0,)), ((0.1, 0.5, 1), (0.4, 0.3, 0.3))])
@pytest.mark.parametrize(("x", "sd"), [(0.3, 0.5), (4.0, 0.9), (40.3, 0.005), (60.0, 0.2)])
def test_the_mean_of_rounded_readings(x, sd, steps, shares):
    rng = np.random.default_rng(0)
    step = rng.choice(steps, (DRAWS, 3), p=shares)
    readings = np.rint(x * rng.lognormal(-(sd**2) / 2, sd, step.shape) / step) * step
    law = lognormal(sd, grain=grain(steps, shares), convolved=True)
    assert distance(law, x, readings) < 0.005


def test_many_levels_and_counts_at_once_are_as_each_alone():
    law, rng = lognormal(0.3, grain=grain((1.0,), (1.0,))), np.random.default_rng(0)
    x, count = rng.uniform(0, 9, (150, 40)), rng.integers(1, 4, (150, 1)).astype(float)
    w = np.rint(rng.uniform(0, 9, (150, 1)) * count) / count
    alone = [law.pdf(w[k], x[k], count[k, 0]) for k in range(10)]
    np.testing.assert_allclose(law.pdf(w, x, count)[:10], alone, atol=2e-3)


@pytest.mark.parametrize("count", [1, 2, 6])
def test_the_mean_of_two_part_readings(count):
    # Gamma amounts with a cv of 0.5, and a frequency whose log has slope 0.5 and scatter 0.4.
    theta = np.array([np.log(0.5), np.log(0.5), np.log(0.5), 0.2, 0.0, 0.4])
    law = TwoPartLaw("two-part", KNOTS, theta, np.empty((0, 6)), steepest=1.0)
    rng = np.random.default_rng(0)
    chance = -np.expm1(-np.exp(rng.normal(0.2 + (np.log(2) - 1) / 2, 0.4, (DRAWS, 1))))
    amounts = rng.gamma(4, 2 / chance / 4, (DRAWS, count))
    readings = (rng.random(amounts.shape) < chance) * amounts
    # Each lump has only the mean and the variance of its kinds of subject.
    assert distance(law, 2.0, readings) < 0.012
    assert law.sd(np.array(2.0)) == pytest.approx(readings.std(), rel=0.01)


def assert_right(res, truth, within):
    shares = res.get_prob(upper=truth.ppf(P))
    low, high = shares.conf_int(alpha=0.01).T
    assert np.abs(shares.predicted_mean - P).max() < within
    assert ((low < P) & (high > P)).all()


def test_zeros_from_rounding_are_no_atom(tmp_path):
    rng, truth = np.random.default_rng(0), stats.expon(0, 1.6)
    table = np.rint(truth.rvs((20_000, 1), rng) * rng.lognormal(-0.08, 0.4, (20_000, 2)))
    table[:60, 0] = table.mean()
    res = ds.DeconvMLE.from_replicates(table).fit()
    assert np.mean(table.sum(axis=1) == 0) > 0.2
    assert_right(res, truth, 0.015)
    res.save(tmp_path / "fit")
    summary = str(ds.load(tmp_path / "fit").summary())
    assert summary == str(res.summary())
    assert "60 readings were filled in" in summary
    assert "Censored" not in summary


@pytest.mark.parametrize("sd", [0.3, 0.7])
def test_a_constant_error_within_one_step(sd):
    rng, truth = np.random.default_rng(1), stats.norm(20.2, 0.8)
    table = np.rint(rng.normal(truth.rvs((40_000, 1), rng), sd, (40_000, 3)))
    table[::3, 2] = np.nan
    assert_right(ds.DeconvCDF.from_replicates(table).fit(), truth, 0.008)


def test_a_limit_in_the_bulk_gives_the_error_no_trend():
    rng = np.random.default_rng(0)
    table = np.rint(rng.normal(1.8 + 0.5 * rng.standard_t(4, (4000, 1)), 1, (4000, 2))).clip(1)
    error = ds.DeconvMLE.from_replicates(table, censored=(1, None)).error
    sds = error.sd_at(np.array([1.0, 3.0]), error.sd)
    assert sds[0] == pytest.approx(sds[1], rel=0.02)
    # Over samples, it scatters by 3.5%.
    assert sds[0] == pytest.approx(np.sqrt((1 + 1 / 12) / 2), rel=0.1)


@pytest.mark.parametrize("limit", [0.35, 7.0146353729979, 9.0])
def test_a_limit_that_a_log_does_not_give_back_exactly(limit):
    rng = np.random.default_rng(0)
    table = limit * rng.lognormal(0.6, 0.8, (500, 1)) * rng.lognormal(0, 0.4, (500, 2))
    model = ds.DeconvMLE.from_replicates(table.clip(limit), transform="log")
    assert model.sample.censoring.lower == limit
    assert model.error.sd_at(np.log([2 * limit]), model.error.reading_sd) == pytest.approx(
        0.42, rel=0.1
    )


def test_many_readings_past_a_limit_give_no_false_peak():
    rng, truth = np.random.default_rng(0), stats.norm(2.24, 1.1)
    table = np.rint(rng.normal(truth.rvs((120_000, 1), rng), 1.15, (120_000, 4)))
    res, x = (
        ds.DeconvMLE.from_replicates(table.clip(1), censored=(1, None)).fit(),
        np.arange(1.1, 4, 0.2),
    )
    np.testing.assert_allclose(res.evaluate(x), truth.pdf(x), rtol=0.1)


def test_counts_are_not_rounded_measurements():
    rng = np.random.default_rng(1)
    table = rng.poisson(rng.gamma(2, 0.08, (1500, 1)), (1500, 4))
    res = ds.DeconvMLE.from_replicates(table).fit()
    assert res.mean() == pytest.approx(table.mean(), rel=0.04)
    assert res.std() == pytest.approx(0.08 * 2**0.5, abs=0.04)


def test_rare_zeros_one_step_below_the_other_readings_are_no_codes():
    rng = np.random.default_rng(0)
    x = rng.gamma(4, 0.5, 2000)
    readings = rng.normal(x[:, None], 0.25, (2000, 3)).round().clip(0)
    res = ds.DeconvMLE.from_replicates(readings).fit()
    assert res.nobs == 2000
    assert not any("missing" in note for note in res.summary().notes)
    assert res.prob(upper=0.7) == pytest.approx(np.mean(x <= 0.7), abs=0.015)


def test_offsets_that_happen_to_divide_the_step_make_no_finer_rounding():
    rng = np.random.default_rng(0)
    x = rng.normal(70, 12, (3000, 1))
    readings = 2 * (rng.normal(x, 4 * np.exp((70 - x) / 100), (3000, 3)) / 2).round()
    # One step more in a third of the first column, and one less in a third of the last.
    excess = (readings.sum(axis=0) - readings[:, 1].sum()) / 2
    readings[: int(1000 - excess[0]), 0] += 2
    readings[: int(1000 + excess[2]), 2] -= 2
    summary = ds.DeconvMLE.from_replicates(readings).fit().summary()
    assert "differ on average, by up to 1.33" in summary.notes[0]
    assert "Error sd, low to high level" in summary.rows
    assert "Rounding of a reading" not in summary.rows


def test_a_new_reading_is_told_which_sd_to_pass():
    readings = np.random.default_rng(0).normal(np.arange(60)[:, None], 2, (60, 3))
    readings[:20, 2] = np.nan
    res = ds.DeconvMLE.from_replicates(readings).fit()
    with pytest.raises(ValueError, match=f"k readings it is {res.model.error.reading_sd:.4g} /"):
        res.get_posterior(30)

"""Repeated readings that are yes or no, debits, refunds, or gains and losses."""

import numpy as np
import pandas as pd
import pytest

import deconvstats as ds

LEVELS = np.array([0.25, 0.5, 0.75])


def amounts(rng, n=2000):
    x = 30 * rng.lognormal(0, 0.7, (n, 1))
    chance = -np.expm1(-x / 35)
    return x[:, 0], x / chance * (rng.random((n, 3)) < chance) * rng.lognormal(-0.125, 0.5, (n, 3))


def yes_or_no(rng):
    x = rng.beta(2, 3, 2000)
    return x, rng.binomial(1, x[:, None], (2000, 3))


def coded_one_and_two(rng):
    x, w = yes_or_no(rng)
    return 1 + x, np.where(np.arange(3) > rng.integers(0, 3, (2000, 1)), np.nan, 1.0 + w)


def debits(rng):
    x, w = amounts(rng)
    return -x, -w


def negative_counts(rng):
    x = rng.gamma(4, 0.6, 2000)
    return -x, -rng.poisson(x[:, None], (2000, 4))


def refunds(rng):
    x, w = amounts(rng)
    w[:80, 0] = -rng.uniform(1, 10, 80)
    return x, w


def gains_and_losses(rng):
    x = rng.normal(3, 6, 2000)
    return x, rng.normal(x[:, None] / 0.6, 5, (2000, 3)) * (rng.random((2000, 3)) < 0.6)


@pytest.mark.parametrize(
    "kind", [yes_or_no, coded_one_and_two, debits, negative_counts, refunds, gains_and_losses]
)
def test_the_long_run_mean_is_recovered(kind, tmp_path):
    x, w = kind(np.random.default_rng(4))
    ds.DeconvMLE.from_replicates(w).fit().save(tmp_path / "fit")
    res = ds.load(tmp_path / "fit")
    assert res.prob(upper=np.quantile(x, LEVELS)) == pytest.approx(LEVELS, abs=0.04)
    assert res.mean() == pytest.approx(x.mean(), abs=0.06 * x.std())
    assert res.std() == pytest.approx(x.std(), rel=0.1)
    assert np.std(res.posterior_mean() - x) < np.std(np.nanmean(w, axis=1) - x)
    assert res.without_data().quantile(0.5) == pytest.approx(res.quantile(0.5))


def test_yes_or_no_agrees_with_a_binomial_count():
    w = yes_or_no(np.random.default_rng(1))[1]
    res = ds.DeconvMLE.from_replicates(w).fit()
    counted = ds.DeconvMLE(w.sum(axis=1), ds.Binomial(trials=3)).fit()
    assert res.posterior_mean() == pytest.approx(counted.posterior_mean(), abs=0.01)
    assert res.prob(0, 1) == pytest.approx(1, abs=0.01)


def test_amounts_with_a_wide_lognormal_error_keep_their_lower_shares():
    rng = np.random.default_rng(2)
    x = rng.lognormal(0, 1, (4000, 1))
    chance = -np.expm1(-1.5 * np.sqrt(x))
    w = x / chance * (rng.random((4000, 3)) < chance) * rng.lognormal(-0.72, 1.2, (4000, 3))
    levels = np.array([0.1, 0.3, 0.5])
    found = ds.DeconvMLE.from_replicates(w).fit().prob(upper=np.quantile(x, levels))
    assert found == pytest.approx(levels, abs=0.025)


def test_an_age_that_rises_with_the_occasion_has_no_error():
    born = np.random.default_rng(0).integers(0, 60, 300)
    data = pd.DataFrame({"id": np.arange(900) // 3, "year": np.arange(900) % 3})
    data["age"] = born[data.id] + data.year
    model = ds.DeconvMLE.from_formula("age", data, subject="id", occasion="year")
    assert model.error.reading_sd == 0
    assert model.endog == pytest.approx(born + 1)


@pytest.mark.parametrize("credits", [0, 60])
def test_debits_mirror_amounts_in_every_model(credits):
    rng = np.random.default_rng(1)
    x, w = amounts(rng)
    x[:600], w[:600] = 0, 0
    w[-1 - credits : -1, 0] = -2
    data = pd.DataFrame({"y": rng.normal(x / x.std(), 0.5)})
    res = ds.DeconvMLE.from_replicates(-w).fit()
    assert res.prob(lower=-1) == pytest.approx(0.3, abs=0.05)
    assert res.mean() == pytest.approx(-x.mean(), rel=0.05)
    glm = ds.DeconvGLM.from_formula("y ~ x", data, {"x": ds.Replicates(-w)}).fit()
    assert glm.params["x"] * x.std() == pytest.approx(-1, abs=0.15)


def test_changes_that_mostly_round_to_zero_are_no_idle_days():
    rng = np.random.default_rng(0)
    x, levels = rng.normal(0, 0.25, 3000), np.array([0.1, 0.25, 0.75, 0.9])
    res = ds.DeconvMLE.from_replicates(rng.normal(x[:, None], 0.35, (3000, 4)).round()).fit()
    assert res.prob(upper=np.quantile(x, levels)) == pytest.approx(levels, abs=0.04)


def test_a_rare_yes_is_found_in_any_order():
    w = np.zeros((30_000, 3))
    w[1::500, 0] = 1
    for rows in (w, w[::-1]):
        assert ds.DeconvMLE.from_replicates(rows).fit().mean() == pytest.approx(w.mean(), rel=0.2)


def test_refunds_as_large_as_the_amounts_leave_the_shares_and_the_sd():
    rng = np.random.default_rng(4)
    x, w = amounts(rng)
    res = ds.DeconvMLE.from_replicates(np.where(rng.random(w.shape) < 0.03, -w, w)).fit()
    assert res.prob(upper=np.quantile(0.94 * x, LEVELS)) == pytest.approx(LEVELS, abs=0.04)
    assert res.std() == pytest.approx(0.94 * x.std(), rel=0.1)

"""Readings that were rounded in logs, such as titres, or to other uneven levels."""

import numpy as np
import pandas as pd
import pytest

import deconvstats as ds

SD = 0.35
ERROR = ds.Normal(sd=SD)
AT = np.array([12, 28, 40, 90])


def titres(count, lowest=-1, highest=5, n=3000, seed=0):
    """The true levels, and tubes counted from 10. Before rounding, a reading's mean is X."""
    rng = np.random.default_rng(seed)
    x = rng.lognormal(np.log(28), 1.1, n)
    w = x[:, None] * rng.lognormal(-(SD**2) / 2, SD, (n, count))
    return x, np.log2(w / 10).round().clip(lowest, highest), rng


def shares(x):
    return np.mean(x[:, None] > AT, axis=0)


def single(w, **options):
    return ds.DeconvMLE(w, ERROR.shifted(-(SD**2) / 2), transform="log", **options).fit()


@pytest.mark.parametrize("ends", [(-20, 20), (-1, 5), (0, 3)])
def test_doubling_dilutions_are_rounding(ends):
    x, tubes, _ = titres(1, *ends)
    res = single(10 * 2 ** tubes[:, 0])
    assert res.summary().rows["Rounding"] == "factors of 2"
    assert res.prob(lower=AT[1:3]) == pytest.approx(shares(x)[1:3], abs=0.02)


@pytest.mark.parametrize(
    ("printed", "unit"),
    [
        ([0.03, 0.06, 0.12, 0.25, 0.5, 1, 2], 160),
        (np.float32(0.065) * 2 ** np.arange(7), 1 / 0.013),
    ],
)
def test_levels_may_be_printed_briefly(printed, unit):
    x, tubes, _ = titres(1)
    res = single(np.take(printed, tubes[:, 0].astype(int) + 1))
    assert res.prob(lower=AT / unit) == pytest.approx(shares(x), abs=0.025)


@pytest.mark.parametrize("filled", [9999, 31.7])
def test_codes_and_fills_lie_off_the_series(filled):
    x, tubes, rng = titres(1)
    res = single(np.where(rng.random(len(x)) < 0.1, filled, 10 * 2 ** tubes[:, 0]))
    assert res.prob(lower=AT) == pytest.approx(shares(x), abs=0.025)


def test_zeros_lie_below_the_first_tube_without_a_transform():
    x, tubes, _ = titres(1)
    w = np.where(tubes[:, 0] < 0, 0, 10 * 2 ** tubes[:, 0])
    res = ds.DeconvMLE(w, ds.Normal(sd=lambda x: SD * x)).fit()
    assert res.prob(lower=AT) == pytest.approx(shares(x), abs=0.03)


@pytest.mark.parametrize("transform", [None, "log"])
@pytest.mark.parametrize("lowest", [0, 5])
def test_replicates(transform, lowest, tmp_path):
    x, tubes, rng = titres(3)
    table = np.where(tubes < 0, lowest, 10 * 2**tubes)
    table[:, 2][rng.random(len(x)) < 0.3] = np.nan
    res = ds.DeconvMLE.from_replicates(table, transform=transform).fit()
    assert res.prob(lower=AT) == pytest.approx(shares(x), abs=0.025)
    res.save(tmp_path / "fit")
    again = ds.load(tmp_path / "fit").model.fit()
    assert again.prob(lower=AT) == pytest.approx(res.prob(lower=AT), abs=1e-6)


def one_digit(w):
    step = 10 ** np.floor(np.log10(w))
    return (w / step).round() * step


@pytest.mark.parametrize("recorded", [np.round, np.ceil, one_digit])
@pytest.mark.parametrize("spread", [0.5, 1.2])
def test_skewed_values_on_other_lattices_are_no_series(recorded, spread):
    w = recorded(np.random.default_rng(0).lognormal(1, spread, 300))
    rows = ds.DeconvMLE(w, ds.Normal(sd=0.5)).fit().summary().rows
    assert "factors" not in rows["Rounding"]


@pytest.mark.parametrize("lowest", [-20, 0])
@pytest.mark.parametrize("replicated", [False, True])
def test_a_slope_on_the_log_of_a_titre(replicated, lowest):
    slopes = []
    for seed in range(3):
        rng = np.random.default_rng(seed)
        x = rng.lognormal(np.log(28), 1, 1500)
        w = np.abs(x[:, None] * rng.normal(1, 0.25, (1500, 2)))
        table = 10 * 2 ** np.log2(w / 10).round().clip(lowest)
        data = pd.DataFrame({"y": rng.normal(np.log(x), 0.5), "w": table[:, 0]})
        error = ds.Replicates(table) if replicated else ds.Normal(sd=lambda x: 0.25 * x)
        res = ds.DeconvGLM.from_formula("y ~ np.log(w)", data, {"w": error}).fit()
        slopes.append(res.params.iloc[1])
    assert np.mean(slopes) == pytest.approx(1, abs=0.05)
    assert slopes == pytest.approx([1] * 3, abs=0.07)


def test_a_slope_on_readings_with_one_significant_digit():
    rng = np.random.default_rng(0)
    x = rng.lognormal(np.log(28), 0.9, 4000)
    w = one_digit(np.abs(x * rng.normal(1, 0.25, 4000)))
    data = pd.DataFrame({"y": rng.normal(np.log(x), 0.5), "w": w})
    res = ds.DeconvGLM.from_formula("y ~ np.log(w)", data, {"w": ds.Normal(sd=lambda x: x / 4)})
    assert res.fit().params.iloc[1] == pytest.approx(1, abs=0.04)


@pytest.mark.parametrize("mark", [-1, 0.1, 1])
def test_any_mark_for_not_detected_lies_below_the_first_tube(mark):
    x, tubes, _ = titres(2)
    res = ds.DeconvMLE.from_replicates(np.where(tubes < 0, mark, 10 * 2**tubes)).fit()
    assert res.prob(lower=AT) == pytest.approx(shares(x), abs=0.025)


def test_codes_and_fills_among_replicated_titres_are_missing():
    x, tubes, rng = titres(2, highest=7)
    marks = rng.choice([888, 999, 51.3], tubes.shape)
    table = np.where(rng.random(tubes.shape) < 0.1, marks, 10 * 2**tubes)
    res = ds.DeconvMLE.from_replicates(table).fit()
    assert res.prob(lower=AT) == pytest.approx(shares(x), abs=0.025)


def test_a_few_missing_duplicates_hardly_widen_an_interval():
    _, tubes, rng = titres(2)
    whole, gaps = (
        np.ptp(ds.DeconvMLE.from_replicates(table).fit().get_prob(lower=40).conf_int())
        for table in (
            10 * 2**tubes,
            np.where(rng.random(tubes.shape) < 0.05, np.nan, 10 * 2**tubes),
        )
    )
    assert gaps == pytest.approx(whole, rel=0.15)


@pytest.mark.parametrize("count", [1, 2])
@pytest.mark.parametrize(
    "levels",
    [
        [10, 15, 20, 30, 45, 60, 90, 120],
        [5, 15, 25, 40, 62.5, 87.5, 150],
        [0, 5, 10, 30, 55, 70, 175],
    ],
)
def test_uneven_levels_stand_for_the_values_nearest_to_them(levels, count):
    rng, levels = np.random.default_rng(0), np.array(levels)
    x = rng.gamma(2.5, 14, 3000)
    w = x[:, None] * rng.lognormal(-0.045, 0.3, (3000, 300))
    many = levels[np.searchsorted(levels[1:] / 2 + levels[:-1] / 2, w)]
    # With replicates, X is the long-run mean of the answers.
    table, x = many[:, :count], many.mean(axis=1) if count > 1 else x
    model = ds.DeconvMLE.from_replicates(table) if count > 1 else None
    res = (model or ds.DeconvMLE(table[:, 0], ds.Normal(sd=lambda x: 0.3 * x))).fit()
    assert res.prob(lower=AT) == pytest.approx(shares(x), abs=0.035)

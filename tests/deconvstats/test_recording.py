"""Rounded, censored and filled-in values are recognised, and fitted as what they are."""

import io
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import deconvstats as ds
from deconvstats._io import files

# X is normal, and W has mean 130 and sd 15.
SD, ERROR = 6.0, ds.Normal(sd=6.0)
TRUTH = stats.norm(130, (15**2 - SD**2) ** 0.5)
AT = np.array([124.0, 131.0, 138.0, 144.0])


def measured(n, seed=0):
    """The measurements, and lots that choose some rows."""
    rng = np.random.default_rng(seed)
    return rng.normal(130, 15, n), rng.random(n)


def to(step, w):
    return np.round(w / step) * step


def heaped(w, u):
    return to(np.select([u < 0.3, u < 0.55], [10, 5], 1), w)


def filled(w, limit, ratio):
    return np.where(w < limit, limit / ratio, w)


def noisy(w, tare):
    return (w.astype(tare.dtype) + tare) - tare


def means(w, u):
    return to(2 / np.ceil(3 * u), w)


def recording(w, error=ERROR, **options):
    return ds.DeconvMLE(w, error, **options).sample.recording


# How the file is made; the steps; and the share of rows below, above, filled in, and zero.
KINDS = {
    "coarse": (lambda w, u: to(15, w), [15], None),
    "one imputed": (lambda w, u: np.append(w.mean(), to(15, w[1:])), [15], None),
    "a few exact": (lambda w, u: np.where(u < 0.01, w, to(15, w)), [15], None),
    "mostly exact": (lambda w, u: np.where(u < 0.7, w, to(10, w)), [10], None),
    "heaped": (heaped, [1, 5, 10], None),
    "means of readings": (means, [2 / 3, 1, 2], None),
    "converted": (lambda w, u: (to(2.54, w - 1) + 1).round(1), [2.54], None),
    "converted to whole numbers": (lambda w, u: to(2.54, w).round(), [2.54], None),
    "float noise": (lambda w, u: noisy(to(15, w), 1e4 * u), [15], None),
    "float32": (lambda w, u: noisy(to(0.7, w), np.float32(100 * u)), [0.7], None),
    "floor": (lambda w, u: w.clip(122), [], (0.297, 0, 0, 0)),
    "floor of coarse values": (lambda w, u: to(15, w).clip(120), [15], (0.434, 0, 0, 0)),
    "limits off a coarse lattice": (
        lambda w, u: to(7.5, w).clip(116, 151.5),
        [7.5],
        (0.180, 0.057, 0, 0),
    ),
    "limits on a coarse lattice": (
        lambda w, u: filled(to(7.5, w), 120, 2).clip(None, 150),
        [7.5],
        (0.180, 0.139, 0, 0),
    ),
    "both limits": (lambda w, u: w.clip(120, 150), [], (0.252, 0.091, 0, 0)),
    "half the limit": (lambda w, u: filled(w, 120, 2), [], (0.252, 0, 0, 0)),
    "limit over root 2": (lambda w, u: filled(w.round(), 120, 2**0.5), [1], (0.242, 0, 0, 0)),
    "zero under a limit": (lambda w, u: filled(w, 120, np.inf), [], (0.252, 0, 0, 0.252)),
    "code under a limit": (lambda w, u: np.where(w < 120, -99_999, w), [], (0.252, 0, 0, 0)),
    "code for missing": (lambda w, u: np.where(u < 0.1, -999, w), [], (0, 0, 0.1, 0)),
    "two limits": (lambda w, u: w.clip(np.where(u < 0.5, 110, 122)), [], (0.194, 0, 0, 0)),
    "two halved limits": (
        lambda w, u: filled(w, np.where(u < 0.5, 110, 122), 2),
        [],
        (0.194, 0, 0, 0),
    ),
    "imputed": (lambda w, u: np.where(u < 0.2, w.mean(), w), [], (0, 0, 0.2, 0)),
    "imputed on the lattice": (lambda w, u: np.where(u < 0.2, 130, w.round()), [1], (0, 0, 0.2, 0)),
    "imputed beside the lattice": (
        lambda w, u: np.where(u < 0.2, 135.003, to(15, w)),
        [15],
        (0, 0, 0.2, 0),
    ),
    "all at once": (
        lambda w, u: np.where(u > 0.9, 131.27, heaped(w, u).clip(113, 157)),
        [1, 5, 10],
        (0.125, 0.036, 0.1, 0),
    ),
}


def pile_shares(found):
    groups = [[x.pile for x in found.floors], [x.pile for x in found.ceilings], found.imputed]
    return [sum(p.share for p in piles) for piles in (*groups, filter(None, [found.zeros]))]


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_is_recognised_and_undone(kind):
    record, steps, shares = KINDS[kind]
    w, u = measured(60_000)
    model = ds.DeconvMLE(record(w, u), ERROR)
    found, res = model.sample.recording, model.fit()
    assert [lattice.step for lattice in found.rounding.lattices] == pytest.approx(steps, rel=0.01)
    assert pile_shares(found) == pytest.approx(shares or [0] * 4, abs=0.01)
    # Ignoring the error alone would be off by 0.02.
    np.testing.assert_allclose(res.prob(upper=AT), TRUTH.cdf(AT), atol=0.008)
    np.testing.assert_allclose(res.evaluate(AT), TRUTH.pdf(AT), rtol=0.08)


@pytest.mark.parametrize("kind", KINDS)
def test_thresholds_give_the_recorded_shares(kind):
    w = KINDS[kind][0](*measured(60_000, seed=1))
    found = recording(w)
    cuts = found.cuts(np.linspace(80, 180, 101))
    implied = sum(share * stats.norm.cdf(at, 130, 15) for share, at in found.thresholds(cuts))
    np.testing.assert_allclose(implied, np.sort(w).searchsorted(cuts) / len(w), atol=0.009)


@pytest.mark.parametrize("kind", ["heaped", "converted", "floor", "imputed", "all at once"])
@pytest.mark.parametrize(("unit", "origin"), [(1e-20, 0), (1 / 3, 1e6), (7e8, -1e12)])
def test_order_unit_origin_and_last_bits_decide_nothing(kind, unit, origin):
    w, u = measured(8000)
    w, weights = KINDS[kind][0](w, u), 1 + np.arange(8000) % 3
    moved, order = w * unit + origin, np.argsort(w)
    moved = np.where(u * 100 % 1 < 0.5, np.nextafter(moved, np.inf), moved)
    one = recording(w, weights=weights)
    two = recording(moved[order], ds.Normal(sd=SD * unit), weights=weights[order])
    assert two.rounding.shares == pytest.approx(one.rounding.shares, abs=1e-6)
    assert pile_shares(two) == pytest.approx(pile_shares(one), abs=1e-6)
    assert two.material == one.material


@pytest.mark.parametrize("n", [10, 100, 3000, 40_000])
def test_clean_and_plainly_rounded_data_show_nothing_else(n):
    rng = np.random.default_rng(n)
    shapes = [rng.normal(size=n), rng.exponential(size=n), rng.standard_t(2, n), rng.random(n) * 4]
    shapes += [rng.normal(size=n) + 1e6 * (np.arange(n) % 2), 3.0 * rng.integers(0, 6, n)]
    for x in shapes:
        w, error = x + rng.normal(0, 0.3, n), ds.Normal(sd=0.3)
        for values in w, w.astype(np.float32), rng.choice(w, n), np.repeat(w[: n // 2], 4):
            assert not any(pile_shares(recording(values, error)))
        assert recording(w, error).summary_rows() == {}
        for step in 0.05, 0.2, 0.5:
            found = recording(to(step, w), error)
            assert len(found.rounding.lattices) <= 1
            assert not any(pile_shares(found))


def test_significant_digits_and_a_limit_under_a_log():
    z = np.random.default_rng(0).normal(3, 1.5, 20_000)
    w = filled(to(10 ** np.floor(z / np.log(10) - 1), np.exp(z)), 4, 2)
    res, at = ds.DeconvMLE(w, ds.Normal(sd=0.7), transform="log").fit(), np.array([2.0, 3.0, 4.5])
    assert res.summary().rows["Rounding"] == "2 significant digits"
    right = stats.norm.cdf(at, 3, (1.5**2 - 0.7**2) ** 0.5)
    np.testing.assert_allclose(res.prob(upper=np.exp(at)), right, atol=0.01)


def test_zeros_inside_the_data_are_exact():
    w, u = measured(5000)
    res = ds.DeconvMLE(np.where(u < 0.6, 0, w - 125), ERROR).fit()
    assert res.model.sample.recording.exact == 0
    assert res.prob(-0.01, 0.01) == pytest.approx(0.6, abs=0.02)
    assert res.prob(lower=10) == pytest.approx(0.4 * TRUTH.sf(135), abs=0.015)


def test_zeros_that_censoring_explains_are_no_atom():
    rng = np.random.default_rng(0)
    x, sd = rng.normal(0.3, 0.04, 700), np.where(np.arange(700) < 60, 0.4, 0.03)
    res = ds.DeconvMLE(np.maximum(rng.normal(x, sd), 0), ds.Normal(sd=sd)).fit()
    assert "Zeros, exact or censored" in res.summary().rows
    assert res.prob(upper=0) < 0.5 / 700
    assert res.posterior_mean(0.0, sd=0.4) == pytest.approx(0.3, abs=0.015)


def test_a_tail_below_censored_zeros_is_no_atom():
    rng = np.random.default_rng(1)
    x, sd = 0.3 + 0.03 * rng.standard_t(3, 700), np.where(np.arange(700) < 100, 0.4, 0.03)
    res = ds.DeconvMLE(np.maximum(rng.normal(x, sd), 0), ds.Normal(sd=sd)).fit()
    assert res.prob(upper=0) < 1e-6
    assert res.prob(upper=0.25) == pytest.approx(np.mean(x <= 0.25), abs=0.02)


def test_without_an_error_piles_are_spikes_of_x():
    assert recording(measured(2000)[0].clip(122), ds.Normal(sd=0)).summary_rows() == {}


def test_a_pile_of_no_known_cause_stays_where_it_is():
    w, u = measured(5000)
    res = ds.DeconvMLE(np.where(u < 0.2, 150.5, w), ERROR).fit()
    assert res.summary().rows["Other piles"].endswith("at 150.5")
    assert res.prob(lower=135) == pytest.approx(0.2 + 0.8 * TRUTH.sf(135), abs=0.03)


def test_rounding_that_is_the_error_counts_once():
    w = np.random.default_rng(0).normal(size=200_000).round()
    error = ds.CustomError(lambda t: np.sinc(t / 2 / np.pi), sd=12**-0.5)
    assert ds.DeconvMLE(w, error).fit().prob(1) == pytest.approx(stats.norm.sf(1), abs=0.004)
    assert not recording(w, ds.Normal(sd=12**-0.5)).is_the_error


def test_only_what_would_mislead_the_kernel_formula_is_material():
    w, u = measured(2000)
    for values in w, w.round(), means(w, u), np.append(w.mean(), w), to(np.where(u < 0.8, 2, 1), w):
        assert not recording(values).material
    for kind in "coarse", "one imputed", "floor", "code for missing", "imputed":
        assert recording(KINDS[kind][0](w, u)).material
    assert recording(heaped(*measured(50_000))).material


def test_intervals_hold_the_measurements():
    w, u = measured(5000)
    values = np.where(u < 0.1, 131.27, to(2, w).clip(120))
    low, high = recording(values).intervals(values)
    assert np.all((low <= w) & (w <= high))
    width = np.where((u < 0.1) | (values == 120), np.inf, 2)
    np.testing.assert_allclose(high - low, width)
    np.testing.assert_allclose(high[values == 120], 121)
    np.testing.assert_array_equal(recording(w).intervals(w), [w, w])


@pytest.mark.parametrize("censored", [None, (122, None)])
def test_mapped_values_stay_out_of_memory(tmp_path, censored):
    w = np.memmap(tmp_path / "w", np.float32, "w+", shape=12_000_000)
    w.reshape(100, -1)[:] = measured(120_000)[0].round().clip(122)
    tracemalloc.start()
    rows = recording(w, censored=censored).summary_rows()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert rows["Censored below"].startswith("122 (3")
    assert peak < w.nbytes / 2


def test_a_code_outside_the_bounds_is_no_observation():
    w, u = measured(5000)
    res = ds.DeconvMLE(np.where(u < 0.1, -999, w), ERROR, bounds=(0, None)).fit()
    np.testing.assert_allclose(res.prob(upper=AT), TRUTH.cdf(AT), atol=0.02)


def test_a_recording_is_saved_whole():
    w, u = measured(5000)
    w, limits = KINDS["all at once"][0](w, u), (None, np.where(u < 0.5, 150, 155))
    found = recording(w, ds.Normal(sd=0.25), transform=(np.sqrt, np.square), censored=limits)
    files.write(found, file := io.BytesIO(), complete=True)
    loaded = files.read(io.BytesIO(file.getvalue()), "The file", {}, type(found))
    assert len(found.summary_rows()) == 4
    assert loaded.summary_rows() == found.summary_rows()
    np.testing.assert_allclose(loaded.intervals(w**0.5), found.intervals(w**0.5), rtol=1e-6)


# Declared limits


@pytest.mark.parametrize("curve", [lambda x: x, lambda x: np.sin(2 * x), np.exp])
def test_a_curve_is_right_inside_the_covariates_limits(curve):
    rng, at = np.random.default_rng(0), np.linspace(-0.4, 1, 8)
    x = rng.normal(size=4000)
    y, w = rng.normal(curve(x), 0.3), rng.normal(x, 0.3)
    res = ds.DeconvReg(y, np.where(w < -0.7, -999, w), ds.Normal(sd=0.3), censored=(-0.7, None))
    np.testing.assert_allclose(res.fit().evaluate(at), curve(at), atol=0.12)


@pytest.mark.parametrize("distinct", [1, 3, 20_000])
def test_declared_limits_are_undone_whatever_was_filled_in(distinct):
    w, u = measured(20_000)
    lower = 125 - 20 * np.floor(u * distinct) / distinct
    upper = np.where(u * 100 % 1 < 0.5, 148, np.nan)
    fits = [
        ds.DeconvMLE(
            np.select([w < lower, w > upper], [fill, 1e3], w), ERROR, censored=(lower, upper)
        ).fit()
        for fill in (lower, -999 * u)
    ]
    np.testing.assert_allclose(fits[0].prob(upper=AT), TRUTH.cdf(AT), atol=0.012)
    np.testing.assert_array_equal(fits[0].prob(upper=AT), fits[1].prob(upper=AT))
    sample = fits[0].model.sample
    low, high = sample.recording.intervals(sample.values)
    np.testing.assert_allclose(high, np.select([w < lower, w > upper], [lower, np.inf], w))
    np.testing.assert_allclose(low, np.select([w < lower, w > upper], [-np.inf, upper], w))


def test_zeros_below_a_declared_limit_pass_a_log():
    z = measured(5000)[0] / 15
    limit = np.exp(8.0)
    w = filled(np.exp(z), limit, np.inf)
    res = ds.DeconvMLE(w, ds.Normal(sd=SD / 15), transform="log", censored=(limit, None)).fit()
    np.testing.assert_allclose(res.prob(upper=np.exp(AT / 15)), TRUTH.cdf(AT), atol=0.02)
    assert res.summary().rows["Censored below"] == f"2981 ({np.mean(w == 0):.1%}, as given)"


@pytest.mark.parametrize("model", [ds.DeconvKDE, ds.DeconvCDF, ds.DeconvMLE, ds.DeconvReg])
def test_limits_are_aligned_named_and_saved(model, tmp_path):
    w, u = measured(300)
    data = pd.DataFrame({"w": w, "y": w + 9 * u, "lod": np.where(u < 0.5, 110, 118)})
    data.loc[0, "w"], data.loc[1, "lod"] = np.nan, np.nan
    columns, formula = ([data.y, data.w], "y ~ w") if model is ds.DeconvReg else ([data.w], "w")
    res = model(*columns, ERROR, censored=(data.lod[::-1], 170), missing="drop").fit()
    res.save(tmp_path / "fit.npz")
    named = model.from_formula(formula, data, ERROR, censored=("lod", 170)).fit()
    for other in named, ds.load(tmp_path / "fit.npz"):
        np.testing.assert_array_equal(other.model.sample.censoring.lower[1:], data.lod[2:])
        np.testing.assert_allclose(other.evaluate(AT), res.evaluate(AT))
        assert other.summary().rows["Censored below"].startswith("110 to 118 (")


@pytest.mark.parametrize(
    ("censored", "message"),
    [
        (120, "must be a pair"),
        ((1, 2, 3), "must be a pair"),
        ((150, 120), r"lower < upper, but is \(150, 120\)"),
        ((np.arange(50.0) + 100, 140), "at position 40"),
        ((np.ones(7), None), "length of the lower limit in censored is 7"),
        (("lod", None), "only with from_formula"),
        ((500, None), "Every observation is at or past"),
    ],
)
def test_bad_limits_are_refused(censored, message):
    with pytest.raises(ValueError, match=message):
        ds.DeconvMLE(measured(50)[0], ERROR, censored=censored)


@pytest.mark.parametrize("limit", [None, "declared", "undeclared"])
@pytest.mark.parametrize("steps", [{1: 0.6, 10: 0.4}, {1: 0.45, 5: 0.25, 10: 0.3}])
def test_heaps_that_are_wider_than_the_data_are_no_piles(steps, limit):
    rng = np.random.default_rng(3)
    x = rng.gamma(9, 1.6, 20_000)
    w = to(rng.choice(list(steps), len(x), p=list(steps.values())), rng.normal(x, 2.5))
    censored = (None, 20) if limit == "declared" else None
    model = ds.DeconvMLE(w.clip(max=20 if limit else np.inf), ds.Normal(sd=2.5), censored=censored)
    found = model.sample.recording
    assert {round(k.step): s for s, k in found.rounding.parts} == pytest.approx(steps, abs=0.03)
    assert [pile.value for pile in found.piles] == [20] * (limit == "undeclared")
    at = np.array([10.0, 14, 18])
    np.testing.assert_allclose(
        model.fit().prob(upper=at), stats.gamma.cdf(at, 9, 0, 1.6), atol=0.015
    )


def test_a_ceiling_and_heaps_show_in_a_few_dozen_rounded_rows():
    ceilings = heaps = false = 0
    for seed in range(40):
        w, u = measured(50, seed)
        ceilings += bool(recording(np.minimum(to(5, w), 140), ERROR).ceilings)
        heaps += (
            len(recording(heaped(130 + (w - 130) / 3, u), ds.Normal(sd=2)).rounding.lattices) > 1
        )
        false += bool(recording(to(5, w), ERROR).piles)
    assert ceilings >= 30
    assert heaps >= 25
    assert false <= 1


@pytest.mark.parametrize("rows", [30, 300])
def test_a_filled_in_mean_beside_a_limit_is_no_second_limit(rows):
    rng = np.random.default_rng(rows)
    w = np.maximum(
        to(5, rng.choice([4.5, 11.5], 60_000, p=[0.35, 0.65]) + rng.normal(0, 2.3, 60_000)), 5
    )
    w[:rows] = w.mean()
    found = recording(w, ds.Normal(sd=2.3))
    assert [limit.at for limit in found.floors] == [5]
    assert [pile.value for pile in found.imputed] == [pytest.approx(w[0])]


def test_float_noise_in_a_few_rounded_means_is_not_refused():
    readings = np.array([[0, 0], [1, 3], [1, 3], [5, 2], [2, 2], [0, 0], [1, 3], [1, 3]]) * 0.005
    res = ds.DeconvMLE.from_replicates(noisy(readings, np.linspace(1, 4, 16).reshape(8, 2))).fit()
    assert res.mean() == pytest.approx(readings.mean(), rel=0.25)


def test_a_few_steps_in_converted_units_are_no_limits():
    values = [-10160, -7620, -5080, -3800, -2540, -1280, 0, 1280]
    found = recording(np.repeat(values, [1, 2, 2, 8, 20, 38, 75, 70]), ds.Normal(sd=1500))
    assert [lattice.step for lattice in found.rounding.lattices] == [pytest.approx(1270, rel=0.01)]
    assert found.floors == found.imputed == found.spikes == ()

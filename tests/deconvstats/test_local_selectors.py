"""How the local and SIMEX selectors choose, and how they behave on awkward data."""

import pickle

import numpy as np
import pytest
from scipy import stats

import deconvstats as ds
from deconvstats.bandwidth.simex import simulated

BIAS = [family + form for family in ("ebbs", "ipi") for form in ("d", "d1", "i", "i1")]
LOCAL = [ds.EBBS(), ds.IPI(integral=True), ds.LocalSIMEX(reps=3)]
each_local = pytest.mark.parametrize("bw", LOCAL, ids=lambda bw: bw.name)
each_selector = pytest.mark.parametrize(
    "bw", [*LOCAL, ds.GlobalSIMEX(reps=3)], ids=lambda bw: bw.name
)
DATA = ds.simulate.sample(4, n=200, error="laplace", rng=3)
MODEL = ds.DeconvKDE(DATA.w, DATA.error)
X = np.linspace(-2, 2, 21)
RNG = np.random.default_rng(0)
SD = RNG.uniform(0.2, 0.6, 500)
W = RNG.normal(size=500) + RNG.normal(0, 0.4, 500)


def fit(w, error, bw, **options):
    return ds.DeconvKDE(w, error, **options).fit(bw, rng=1)


def distance_from_normal(res, centre=0.0, mass=1.0):
    return np.abs(res.evaluate(X + centre) / mass - stats.norm.pdf(X)).max()


@pytest.mark.parametrize("name", [*BIAS, "lsimex", "gsimex"])
def test_each_name_gives_a_proper_density(name):
    res = MODEL.fit(name.upper(), rng=0)
    x = np.linspace(-40, 40, 4001)
    assert res.bw_method == name
    assert res.density.min() >= 0
    assert np.trapezoid(res.evaluate(x), x) == pytest.approx(1, abs=2e-3)


@pytest.mark.parametrize(("integral", "rungs"), [(True, range(23)), (False, range(6, 22))])
def test_the_literal_selector_follows_the_paper_step_by_step(integral, rungs):
    found = MODEL.fit(ds.EBBS(integral, safeguard=False)).selection
    assert found.pilot_bw == MODEL.fit().bw
    np.testing.assert_allclose(found.candidates, found.pilot_bw / 4 * 1.1 ** np.array(rungs))
    np.testing.assert_allclose(found.criterion, found.variance + found.bias2, atol=1e-12)
    np.testing.assert_allclose(found.grid, np.linspace(DATA.w.min(), DATA.w.max(), 80))
    for point, amse in enumerate(found.criterion.T):
        first = next((j for j in range(len(amse) - 1) if amse[j + 1] > amse[j]), -1)
        assert found.raw_bw[point] == found.candidates[first]
        weights = np.maximum(5 - abs(np.arange(80) - point), 0)
        assert found.bw[point] == pytest.approx(np.average(found.raw_bw, weights=weights))


def test_simex_extrapolates_from_the_two_minimisers():
    found = MODEL.fit(ds.LocalSIMEX(safeguard=False), rng=0).selection
    first, second = (
        found.candidates[d.argmin(0)] for d in (found.criterion, found.second_criterion)
    )
    np.testing.assert_allclose(found.raw_bw, first**2 / second)
    guarded = MODEL.fit("lsimex", rng=0).selection
    assert found.raw_bw.min() < guarded.candidates[0] <= guarded.raw_bw.min()


def test_the_constants_can_be_changed():
    selector = ds.IPI(
        grid=[3, -1, 0], safeguard=False, ratio=1.2, limits=(0.5, 3), span=0, windows=[(2, 1)] * 2
    )
    res = MODEL.fit(selector)
    found = res.selection
    np.testing.assert_allclose(found.candidates, found.pilot_bw / 2 * 1.2 ** np.arange(2, 10))
    np.testing.assert_array_equal(res.bw_at([-1, 0, 3]), found.raw_bw)
    assert len(MODEL.fit(ds.EBBS(grid=30)).selection.grid) == 30


def test_the_safeguard_admits_small_bandwidths_only_with_evidence():
    def least(model):
        found = model.fit("ebbsd1").selection
        return found.candidates[0] / found.pilot_bw

    smooth = stats.norm.ppf((np.arange(200) + 0.5) / 200)
    assert least(MODEL) < 0.5
    assert least(ds.DeconvKDE(smooth, ds.Laplace(sd=0.3))) > 0.7


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ds.EBBS(diagonals="off"), "diagonals must be one of"),
        (lambda: ds.EBBS(integral="yes"), "True or False"),
        (lambda: ds.IPI(grid=[0, np.nan]), "grid must be finite"),
        (lambda: ds.IPI(grid=[]), "grid must have"),
        (lambda: ds.IPI(grid=10**6), "number of points"),
        (lambda: ds.IPI(ratio=1), "above 1"),
        (lambda: ds.IPI(ratio=1.0001), "candidates"),
        (lambda: ds.IPI(limits=(2, 1)), "must increase"),
        (lambda: ds.IPI(windows=(6, 3)), "two pairs"),
        (lambda: ds.LocalSIMEX(span=2), "span"),
        (lambda: ds.GlobalSIMEX(reps=0), "reps"),
        (lambda: MODEL.fit(ds.EBBS(limits=(0.9, 1))), "No bandwidth within"),
        (lambda: fit(W, ds.Normal(sd=0.4), "ipid1", kernel="sinc"), "fourier-triweight"),
        (lambda: fit(W, ds.Normal(sd=0.4), "gsimex", kernel="flat-top"), "fourier-triweight"),
        (lambda: fit(W, ds.Normal(sd=0.4), "ebbsd1", kernel="gaussian"), "fourier-triweight"),
    ],
)
def test_bad_settings_are_explained(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make()


@each_selector
@pytest.mark.parametrize("sd", [0.4, SD], ids=["shared", "per-row"])
@pytest.mark.parametrize(("unit", "origin"), [(1e-60, 0), (1e60, 0), (1, 1e6)])
def test_units_and_origin(bw, sd, unit, origin):
    plain = fit(W, ds.Normal(sd=sd), bw)
    moved = fit(W * unit + origin, ds.Normal(sd=sd * unit), bw)
    np.testing.assert_allclose(moved.bw_at(X * unit + origin) / unit, plain.bw_at(X), 1e-6)


@each_selector
def test_row_order_and_rows_without_weight(bw):
    w, weights = W.round(1), np.arange(500) % 3
    rows = np.random.default_rng(1).permutation(np.flatnonzero(weights))
    plain = fit(w, ds.Laplace(sd=SD), bw, weights=weights)
    shuffled = fit(w[rows], ds.Laplace(sd=SD[rows]), bw, weights=weights[rows])
    np.testing.assert_allclose(shuffled.bw_at(X), plain.bw_at(X), 1e-9)


@pytest.mark.parametrize("name", ["lsimex", "gsimex"])
def test_simex_is_reproducible(name):
    first, again, other = (MODEL.fit(name, rng=seed).selection.bw for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@each_selector
@pytest.mark.parametrize("wild", [15, 1e12, -1e300])
def test_one_wild_value(bw, wild):
    res = fit(np.append(W, wild), ds.Normal(sd=0.4), bw)
    assert distance_from_normal(res) < 0.07
    assert np.ptp(getattr(res.selection, "grid", 0)) < 1.05 * np.ptp(W)


@each_selector
@pytest.mark.parametrize("distance", [100, 1e7])
def test_distant_clusters_are_each_resolved(bw, distance):
    res = fit(np.append(W, W + distance), ds.Normal(sd=0.4), bw)
    assert max(distance_from_normal(res, centre, 0.5) for centre in (0, distance)) < 0.08
    if bw.name != "gsimex":
        assert np.sum(abs(res.selection.grid) < 4) > 25


@each_selector
@pytest.mark.parametrize("n", [1000, 30_000])
def test_cauchy_tails(bw, n):
    rng = np.random.default_rng(2)
    res = fit(rng.standard_cauchy(n) + rng.normal(0, 0.4, n), ds.Normal(sd=0.4), bw)
    assert np.abs(res.evaluate(X) - stats.cauchy.pdf(X)).max() < 0.08


@each_selector
@pytest.mark.parametrize("n", [500, 50_000])
@pytest.mark.parametrize("error", [ds.Normal(sd=0.3), ds.Laplace(sd=0.5), ds.Normal(sd=0)], ids=str)
def test_values_rounded_to_integers(bw, n, error):
    rng = np.random.default_rng(3)
    res = fit(np.round(rng.normal(size=n) + error.rvs(n, rng)), error, bw)
    assert distance_from_normal(res) < 0.08


@each_selector
@pytest.mark.parametrize("share", [0.5, 0.97])
@pytest.mark.filterwarnings("ignore::statsmodels.tools.sm_exceptions.ConvergenceWarning")
def test_heavy_ties(bw, share):
    res = fit(np.where(np.arange(500) < 500 * share, 0, 3 + W), ds.Normal(sd=0.1), bw)
    x = np.linspace(-2, 1, 3001)
    assert np.trapezoid(res.evaluate(x, raw=True), x) == pytest.approx(share, abs=0.06)
    assert res.prob(-1e-9, 0) == pytest.approx(share, abs=0.02)


@each_selector
@pytest.mark.parametrize("w", [[0, 1, 3], [0, 0, 0, 1], [1, 2, 2.5, 4, 9]], ids=str)
@pytest.mark.filterwarnings("ignore::statsmodels.tools.sm_exceptions.ConvergenceWarning")
def test_tiny_samples(bw, w):
    res = fit(w, ds.Normal(sd=0.2), bw)
    assert np.trapezoid(res.density, res.support) == pytest.approx(1, abs=0.02)


ERRORS = {
    "zero": ds.Normal(sd=0),
    "uniform": ds.CustomError(lambda t: np.sinc(t / np.pi), sd=3**-0.5),
    "skewed": ds.CustomError(lambda t: (1 - 0.2j * t) ** -4, sd=0.4),
    "empirical": ds.EmpiricalError(RNG.laplace(0, 0.3, 400)),
    "a-few-very-noisy": ds.Normal(sd=np.where(np.arange(500) < 3, 1e4, SD)),
}


@each_selector
@pytest.mark.parametrize("name", ERRORS)
@pytest.mark.filterwarnings("ignore::statsmodels.tools.sm_exceptions.ConvergenceWarning")
def test_every_kind_of_error(bw, name):
    rng = np.random.default_rng(4)
    model = ds.DeconvKDE(rng.normal(size=500) + ERRORS[name].rvs(500, rng), ERRORS[name])
    # The zeros of the uniform error's cf cost every selector some accuracy.
    limit = 1.15 * distance_from_normal(model.fit()) if name == "uniform" else 0.08
    assert distance_from_normal(model.fit(bw, rng=1)) < limit


@pytest.mark.parametrize("kernel", ["gaussian", "flat-top", "sinc"])
def test_local_simex_with_other_kernels(kernel):
    assert distance_from_normal(fit(W, ds.Laplace(sd=0.4), LOCAL[2], kernel=kernel)) < 0.08


@pytest.mark.parametrize("bw", [ds.IPI(True, safeguard=False), ds.LocalSIMEX(2, safeguard=False)])
def test_the_literal_reading_never_overflows(bw):
    w = np.random.default_rng(5).normal(0, 1.2, 100_000)
    res = fit(w, ds.Normal(sd=1), bw)
    assert np.isfinite(res.selection.criterion).all()
    assert np.isfinite(res.density).all()


@each_local
def test_saved_and_pickled_results_are_the_same(bw, tmp_path):
    res = MODEL.fit(bw, rng=0)
    res.save(tmp_path / "fit")
    for copy in (ds.load(tmp_path / "fit"), pickle.loads(pickle.dumps(res))):
        assert type(copy.selection) is type(res.selection)
        np.testing.assert_equal(vars(copy.selection), vars(res.selection))
        np.testing.assert_allclose(copy.density, res.density, atol=1e-12)


@each_local
def test_charts_show_the_choice(bw):
    res = MODEL.fit(bw, rng=0)
    local, plug_in = res.plot(kind="bandwidth").lines
    np.testing.assert_array_equal(local.get_ydata(), res.bw)
    assert plug_in.get_ydata()[0] == MODEL.fit().bw
    axes = res.plot(kind="criterion")
    marked = [points.get_offsets()[0, 0] for points in axes.collections]
    assert marked == list(res.selection.raw_bw[[20, 40, 60]])


def test_a_transform_leaves_the_bandwidth_on_the_errors_scale():
    plain = fit(W, ds.Normal(sd=0.4), "ebbsd1")
    logged = fit(np.exp(W), ds.Normal(sd=0.4), "ebbsd1", transform="log")
    np.testing.assert_allclose(logged.bw_at(np.exp(X)), plain.bw_at(X))
    assert logged.bw_at(-1) == pytest.approx(plain.bw_at(-np.inf))
    assert "log scale" in logged.plot(kind="bandwidth").get_xlabel()


@pytest.mark.parametrize("per_row", [False, True])
def test_reused_pseudo_errors_are_as_independent_as_fresh_ones(per_row):
    rng, n = np.random.default_rng(4), 30_000
    error = ds.Normal(sd=rng.uniform(0.5, 1.5, n) if per_row else 1.0)
    problem = ds.DeconvKDE(rng.gamma(4, size=n) + error.rvs(n, rng), error).problem()
    pairs = [[each.data for each in pair] for pair in simulated(problem, reps=3, depth=2)]
    added = [(b.rows.values - a.rows.values) / b.levels.row_sd for a, b in pairs]
    np.testing.assert_allclose(np.cov(added), np.eye(3), atol=0.03)
    first = [a.rows.values for a, _ in pairs]
    np.testing.assert_allclose(np.corrcoef([first[0], *added])[0, 1:], 0, atol=0.03)
    # Were the rows in order, neighbours would see the same errors, and so the same histogram.
    counts = [np.histogram(each, np.linspace(2, 6, 401))[0] for each in first]
    assert np.var(counts[0] - counts[1]) == pytest.approx(2 * counts[0].mean(), rel=0.25)

"""Kernel models give the likelihood's answer where their formula fails, and only there."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache

import numpy as np
import pytest
from scipy import stats

import deconvstats as ds
from tests import reference
from validation.realistic.truths import Truth

LEVELS = np.linspace(0.1, 0.9, 9)
GAMMA, NORMAL = Truth((stats.gamma(4),)), Truth((stats.norm(),))


def normal(sd):
    return lambda x, rng: (rng.normal(x, sd), ds.Normal(sd=sd))


def rounded(x, rng):
    return 2 * np.round(rng.normal(x, 0.5) / 2), ds.Normal(sd=0.5)


def by_level(x, rng):
    return rng.normal(x, 0.35 * x), ds.Normal(sd=lambda x: 0.35 * np.abs(x))


def related(x, rng):
    sd = np.exp(rng.normal(0.5 * x - 0.3, 0.2))
    return rng.normal(x, sd), ds.Normal(sd=sd)


def uniform(x, rng):
    return x + rng.uniform(-3, 3, len(x)), ds.Uniform(half_width=3)


@dataclass(frozen=True)
class Case:
    truth: Truth
    n: int
    measure: Callable
    #: Words of the reason, for each model that gives way.
    why: dict[str, str] = field(default_factory=dict)
    seeds: Sequence[int] = (0, 1)

    @property
    def x(self):
        """Points in the continuous part."""
        return self.truth.continuous.quantile(LEVELS)

    def model(self, kind, seed):
        rng = np.random.default_rng(seed)
        w, error = self.measure(self.truth.draw(self.n, rng), rng)
        return getattr(ds, f"Deconv{kind}")(w, error, bounds=self.truth.bounds)

    def expected(self, kind):
        return self.truth.cdf(self.x) if kind == "CDF" else self.truth.pdf(self.x)

    def naive(self, kind, w):
        return (
            stats.ecdf(w).cdf.evaluate(self.x) if kind == "CDF" else stats.gaussian_kde(w)(self.x)
        )


def both(words):
    return {"CDF": words, "KDE": words}


BROKEN = {
    "rounded": Case(GAMMA, 5000, rounded, both("recorded")),
    "level": Case(GAMMA, 5000, by_level, both("depends on the level")),
    "related sds": Case(NORMAL, 3000, related, both("related")),
}
CASES = BROKEN | {
    "few rows": Case(NORMAL, 25, normal(0.8), both("few rows"), range(12)),
    "little signal": Case(NORMAL, 2000, normal(2.0), both("little signal")),
    "spike": Case(Truth((stats.expon(0, 4),), atom=0.7), 5000, normal(2.6), both("sharper")),
    "heavy tail": Case(Truth((stats.lognorm(1),)), 20_000, normal(1.2), {"CDF": "sharper"}),
    "hidden peaks": Case(
        Truth((stats.norm(-2, 0.8), stats.norm(2, 0.8)), (0.5, 0.5)),
        3000,
        normal(2.2),
        {"CDF": "sharper"},
    ),
    "spike on a bound": Case(
        Truth((stats.expon(0, 3),), atom=0.5, bounds=(0, None)), 3000, normal(1.0), both("bound")
    ),
    "jump": Case(Truth((stats.expon(),), bounds=(0, None)), 3000, normal(0.4), {"CDF": "bound"}),
    "zeros": Case(
        Truth((stats.norm(-2, 0.5), stats.norm(2, 0.5)), (0.5, 0.5)),
        5000,
        uniform,
        {"CDF": "erases"},
    ),
    # In these samples, chance has made the plug-in bandwidth too small.
    "noise": Case(Truth((stats.uniform(),)), 2000, normal(0.38), {"KDE": "noise"}, (0, 3)),
}
PAIRS = [(name, kind) for name, case in CASES.items() for kind in case.why]


@cache
def fitted(name, kind, seed):
    return CASES[name].model(kind, seed).fit()


@pytest.mark.parametrize(("name", "kind"), PAIRS)
def test_the_default_beats_ignoring_the_error(name, kind):
    case, ours, naive = CASES[name], 0.0, 0.0
    truth = case.expected(kind)
    for seed in case.seeds:
        res = fitted(name, kind, seed)
        assert case.why[kind] in res.by_likelihood
        ours += np.sum((res.evaluate(case.x) - truth) ** 2)
        naive += np.sum((case.naive(kind, res.model.endog) - truth) ** 2)
    # Where the data say this little, there is little to gain, and the aim is to lose little.
    assert ours < (1.25**2 if name in ("few rows", "noise") else 0.5) * naive
    assert res.by_likelihood in " ".join(str(res.summary()).split())
    assert "Negative mass removed" not in res.summary().rows


@pytest.mark.parametrize("kind", ["CDF", "KDE"])
def test_intervals_cover(kind):
    held = []
    for name, seed in [(n, s) for n, k in PAIRS if k == kind for s in CASES[n].seeds[:2]]:
        lower, upper = fitted(name, kind, seed).get_prediction(CASES[name].x).conf_int().T
        held.append((lower <= (truth := CASES[name].expected(kind))) & (truth <= upper))
    assert np.mean(held) > 0.85


@pytest.mark.parametrize(("name", "kind"), PAIRS)
def test_a_saved_fit_keeps_its_reason_and_answers(name, kind, tmp_path):
    res, x = fitted(name, kind, 0), CASES[name].x
    res.save(tmp_path / "fit")
    copy = ds.load(tmp_path / "fit")
    assert copy.by_likelihood == res.by_likelihood
    for answer in (
        lambda fit: fit.evaluate(x),
        lambda fit: fit.evaluate(x, raw=True),
        lambda fit: fit.get_prob(x).conf_int(),
    ):
        np.testing.assert_allclose(answer(copy), answer(res), atol=1e-6)


@pytest.mark.parametrize("name", ["spike", "heavy tail", "jump", "noise"])
def test_each_model_answers_the_other_question_as_the_other_model_does(name):
    kde, cdf = fitted(name, "KDE", 0), fitted(name, "CDF", 0)
    np.testing.assert_array_equal(kde.prob(CASES[name].x), cdf.prob(CASES[name].x))
    np.testing.assert_allclose(cdf.density, kde.evaluate(cdf.support), atol=1e-12)


@pytest.mark.parametrize("kind", ["CDF", "KDE"])
@pytest.mark.parametrize("name", BROKEN)
def test_a_given_bandwidth_smooths_the_likelihood_fit(name, kind, tmp_path):
    case, h = CASES[name], 0.1
    model, truth = fitted(name, kind, 0).model, case.expected(kind)
    res = model.fit(h)
    assert case.why[kind] in res.by_likelihood
    errors = [each - truth for each in (res.evaluate(case.x), case.naive(kind, model.endog))]
    assert errors[0] @ errors[0] < 0.6 * errors[1] @ errors[1]
    assert np.ptp(model.fit(15 * h).evaluate(case.x)) < 0.9 * np.ptp(res.evaluate(case.x))
    res.save(tmp_path / "fit")
    np.testing.assert_allclose(ds.load(tmp_path / "fit").evaluate(case.x), res.evaluate(case.x))


@pytest.mark.parametrize(("name", "kind"), [pair for pair in PAIRS if pair[0] not in BROKEN])
def test_a_given_bandwidth_keeps_a_valid_formula(name, kind):
    default, x = fitted(name, kind, 0), CASES[name].x
    res = default.model.fit(default.bw)
    assert res.by_likelihood is None
    np.testing.assert_allclose(res.evaluate(x, raw=True), default.evaluate(x, raw=True))


def test_the_likelihood_beats_a_noisy_formula():
    case, errors = CASES["noise"], np.zeros(2)
    for res in (fitted("noise", "KDE", seed) for seed in case.seeds):
        errors += [np.sum((fit.evaluate(case.x) - 1) ** 2) for fit in (res, res.model.fit(res.bw))]
    assert errors[0] < errors[1]


def test_raw_is_the_formula_on_the_values_as_given():
    w = rounded(GAMMA.draw(500, rng := np.random.default_rng(0)), rng)[0]
    res, x = ds.DeconvKDE(w, ds.Laplace(sd=0.5)).fit(0.4), np.linspace(0, 10, 11)
    assert res.by_likelihood
    t, dt = reference.quadrature(1 / 0.4, 200)
    weight = (1 - (0.4 * t) ** 2) ** 3 * (1 + t**2 / 8) * dt / np.pi
    expected = np.cos((x[:, None] - w)[..., None] * t).mean(axis=1) @ weight
    np.testing.assert_allclose(res.evaluate(x, raw=True), expected, atol=1e-6)


@pytest.mark.parametrize("name", ds.simulate.DENSITIES)
def test_the_papers_densities_keep_the_plug_in_estimate(name):
    for seed, (n, family) in enumerate([(100, "laplace"), (250, "normal"), (10_000, "normal")]):
        data = ds.simulate.sample(name, n, family, 0.25, rng=seed)
        assert ds.DeconvKDE(data.w, data.error).fit().by_likelihood is None


@pytest.mark.parametrize("n", [300, 10_000, 300_000])
def test_a_smooth_cdf_keeps_the_formula_and_narrow_intervals(n):
    case = Case(GAMMA, n, normal(1.0))
    res = case.model("CDF", 0).fit()
    assert res.by_likelihood is None
    prediction = res.get_prediction(case.x)
    assert np.abs(prediction.predicted_mean - LEVELS).max() < 3 / n**0.5
    assert np.diff(prediction.conf_int()).mean() < 3 * 3.92 * prediction.se_mean.mean()


def test_intervals_at_a_given_bandwidth_do_not_explode_with_the_error():
    default = fitted("heavy tail", "CDF", 0)
    prediction = default.model.fit(default.bw).get_prediction(CASES["heavy tail"].x)
    assert np.diff(prediction.conf_int()).mean() < 3 * 3.92 * prediction.se_mean.mean()


def test_a_plug_in_density_has_intervals_that_hold_a_peak_that_it_flattens(tmp_path):
    data, x = ds.simulate.sample("kurtotic", 2000, "normal", 0.1, rng=0), np.array([0, 0.35, 1])
    res, truth = ds.DeconvKDE(data.w, data.error).fit(), data.density.pdf(x)
    assert res.by_likelihood is None
    assert res.evaluate(0) < 0.6 * truth[0]
    res.save(tmp_path / "fit")
    for fit in (res, ds.load(tmp_path / "fit")):
        lower, upper = fit.get_prediction(x).conf_int().T
        assert ((lower < truth) & (truth < upper)).all()


def test_rare_large_effects_beside_a_spike():
    rng = np.random.default_rng(0)
    x = np.append(np.zeros(1900), rng.normal(0, 10, 100))
    tail = ds.DeconvCDF(rng.normal(x), ds.Normal(sd=1)).fit().get_prob(3)
    assert tail.predicted_mean[0] == pytest.approx(np.mean(x > 3), abs=0.005)
    assert np.mean(x > 3) < tail.conf_int()[0, 1] < 0.05


@pytest.mark.parametrize("kind", ["CDF", "KDE"])
@pytest.mark.parametrize(
    ("shape", "bounds"),
    [
        (stats.gamma(3), (0, None)),
        (stats.beta(2, 3), (0, 1)),
        (stats.beta(1, 3), (0, 1)),
        (stats.gamma(0.6), (0, None)),
    ],
    ids=["falls to zero", "falls at both ends", "jumps at one end", "pole"],
)
def test_a_true_bound_does_not_make_the_formula_worse(shape, bounds, kind):
    model, sd = getattr(ds, f"Deconv{kind}"), 0.5 * shape.std()
    x = np.linspace(*shape.ppf([0.01, 0.99]), 100)
    truth, errors = shape.cdf(x) if kind == "CDF" else shape.pdf(x), np.zeros(2)
    for seed in range(5):
        rng = np.random.default_rng(seed)
        w = rng.normal(shape.rvs(5000, random_state=rng), sd)
        fits = [model(w, ds.Normal(sd=sd), bounds=b).fit(0.32 * sd) for b in (bounds, None)]
        errors += [np.sum((fit.evaluate(x) - truth) ** 2) for fit in fits]
    assert errors[0] < 1.001 * errors[1]

"""The likelihood engine's parts against quadrature, differences, closed forms and a plain MCMC."""

import numpy as np
import pytest
from scipy import integrate, optimize, special, stats
from statsmodels.stats.proportion import proportion_confint

import deconvstats as ds
from deconvstats._data.tally import Sketch, Tally
from deconvstats._likelihood.candidate import Candidates, normal_points
from deconvstats._likelihood.grid import lay_out, sd_strata
from deconvstats._likelihood.masses import Masses
from deconvstats._likelihood.objective import Likelihood, StratifiedLikelihood
from deconvstats._likelihood.piece import posed
from deconvstats._likelihood.search import candidates
from deconvstats._likelihood.segments import whole
from deconvstats._likelihood.strata import counted
from deconvstats._optimiser import maximise
from deconvstats.priors import DEFAULT, Prior


def problem_of(w, error, **options):
    sample = ds.DeconvMLE(w, error, **options).sample
    segment = whole(sample)
    grid = lay_out(segment)
    edges = sd_strata(np.min(error.sd), np.max(error.sd), grid.warp.scale, 0)
    (strata,) = counted(sample, [segment], [grid], edges)
    return grid, strata, posed(segment, grid, strata)[1]


@pytest.mark.parametrize(
    ("error", "law"),
    [(ds.Normal(sd=0.5), stats.norm(0, 0.5)), (ds.Laplace(scale=0.3), stats.laplace(0, 0.3))],
)
def test_the_likelihood_is_that_of_the_counts(error, law):
    truth, rng = stats.gamma(6, scale=0.5), np.random.default_rng(0)
    w = truth.rvs(2000, rng) + law.rvs(2000, rng)
    grid, (stratum,), problem = problem_of(w, error)
    counts = np.histogram(w, [-np.inf, *stratum.cuts, np.inf])[0]
    below = integrate.quad_vec(lambda x: truth.pdf(x) * law.cdf(stratum.cuts - x), 0, 20)[0]
    exact = counts @ np.log(np.diff(below, prepend=0, append=1))
    np.testing.assert_allclose(stratum.counts, counts, atol=1e-9)
    assert problem.likelihood(np.diff(truth.cdf(grid.edges))) == pytest.approx(exact, abs=0.3)


def spiked_with_dependent_sds():
    rng = np.random.default_rng(1)
    x = np.where(rng.random(1500) < 0.6, 1.0, rng.normal(3, 1.5, 1500))
    sd = 0.6 * np.exp(0.15 * (x - 2) + 0.2 * rng.normal(size=1500))
    return rng.normal(x, sd), ds.Normal(sd=sd)


def test_every_gradient_is_the_slope_of_the_likelihood():
    fits = candidates(problem_of(*spiked_with_dependent_sds())[2], DEFAULT)
    assert any("spike" in fit.name and "depend" in fit.name for fit in fits)
    rng = np.random.default_rng(0)
    for fit in fits:
        # In posterior sds, so that the slopes are about the root of the number of parameters.
        away, *steps = rng.normal(size=(4, len(fit.mode.theta))) @ fit.mode.root
        theta, step = fit.mode.theta + away / 4, 1e-4 * np.array(steps)
        value, gradient, _ = fit._objective(theta)
        slopes = fit.likelihood(fit.masses(theta + step)) - fit.likelihood(fit.masses(theta - step))
        assert value == pytest.approx(fit.likelihood(fit.masses(theta[None]))[0], abs=1e-6)
        np.testing.assert_allclose(step @ gradient * 1e4, slopes * 5e3, rtol=1e-3, atol=0.01)


class Gamma(Prior):
    """Its mean and its shape are lognormal."""

    size = 2

    def mass(self, theta, cells):
        shape, mean = np.exp(1.5 + 0.7 * theta[:, :1]), 2 * np.exp(0.7 * theta[:, 1:])
        below = special.gammainc(shape, (cells.edges - cells.edges[0]) * shape / mean)
        return np.diff(below) / below[:, -1:]


class Normal(Prior):
    size = 2

    def mass(self, theta, cells):
        below = special.ndtr((cells.edges - theta[:, :1]) / np.exp(0.5 * theta[:, 1:]))
        return np.diff(below)


class TwoNormals(Prior):
    size = 5

    def mass(self, theta, cells):
        first, second = (
            special.ndtr(
                (cells.edges - side - 0.4 * theta[:, [k]]) / np.exp(0.4 * theta[:, [k + 1]] - 0.8)
            )
            for side, k in ((-0.8, 0), (0.8, 2))
        )
        share = special.expit(0.7 * theta[:, 4:])
        return np.diff(share * first + (1 - share) * second)


def test_the_information_is_the_variance_of_the_score():
    rng = np.random.default_rng(2)
    problem = problem_of(rng.normal(size=500), ds.Normal(sd=0.4))[2]
    likelihood, derivatives = problem.likelihood, Normal().jacobian(np.zeros(2), problem.cells)
    chance = likelihood.chance(derivatives[0])
    scores = [
        Likelihood(likelihood.matrix, counts, 500.0).of_columns(
            *map(likelihood.chance, derivatives)
        )[1]
        for counts in rng.multinomial(500, chance / chance.sum(), 4000)
    ]
    information = likelihood.of_columns(*map(likelihood.chance, derivatives))[2]
    np.testing.assert_allclose(
        np.cov(scores, rowvar=False), information, atol=0.05 * information.max()
    )


@pytest.mark.parametrize(
    ("prior", "truth", "n", "bounds"),
    [
        (Normal(), stats.norm(), 25, None),
        (Gamma(), stats.gamma(3), 150, (0, None)),
        (TwoNormals(), ds.simulate.density("bimodal"), 300, None),
    ],
    ids=["normal", "gamma", "two normals"],
)
def test_intervals_are_those_of_a_plain_mcmc(prior, truth, n, bounds):
    """The chain has the rows' exact likelihood, with no bins, mode or normal approximation."""
    rng = np.random.default_rng(3)
    x = truth.rvs(n, rng) if hasattr(truth, "components") else truth.rvs(n, random_state=rng)
    sd = 0.6 * x.std()
    w, at = rng.normal(x, sd), np.quantile(x, [0.2, 0.5, 0.8])
    grid = problem_of(w, ds.Normal(sd=sd), bounds=bounds)[0]
    cells, rows = grid.cells, stats.norm.pdf(w, (grid.edges[1:] + grid.edges[:-1])[:, None] / 2, sd)

    def log_posterior(theta):
        return (
            np.log(prior.mass(theta, cells) @ rows + 1e-300).sum(axis=1)
            - (theta**2).sum(axis=1) / 2
        )

    theta = 0.3 * rng.normal(size=(60, prior.size))
    value, kept = log_posterior(theta), []
    for step in range(500):
        proposal = theta + 0.25 * rng.normal(size=theta.shape) * rng.uniform(0.2, 1.5, (60, 1))
        new = log_posterior(proposal)
        accepted = np.log(rng.random(60)) < new - value
        theta[accepted], value[accepted] = proposal[accepted], new[accepted]
        kept += [theta.copy()] * (step >= 150 and step % 5 == 0)
    below = prior.mass(np.concatenate(kept), cells).cumsum(axis=1)
    chain = np.array([np.interp(at, grid.edges[1:], row / row[-1]) for row in below])

    res = ds.DeconvMLE(w, ds.Normal(sd=sd), bounds=bounds).fit([prior])
    shares, spread = res.get_prob(upper=at), chain.std(axis=0)
    assert np.abs((shares.predicted_mean - chain.mean(axis=0)) / spread).max() < 0.25
    np.testing.assert_allclose(shares.se_mean, spread, rtol=0.15)
    # Intervals are never narrower than Wilson's for exact values.
    low, high = proportion_confint(n * shares.predicted_mean, n, method="wilson")
    low, high = (
        np.minimum(low, np.quantile(chain, 0.025, 0)),
        np.maximum(high, np.quantile(chain, 0.975, 0)),
    )
    assert np.abs((shares.conf_int().T - [low, high]) / spread).max() < 0.6


def test_the_evidence_is_the_integral_over_the_prior():
    rng = np.random.default_rng(4)
    problem = problem_of(rng.normal(size=200), ds.Normal(sd=0.5))[2]
    fit = Candidates(problem.likelihood, problem.cells).fit(Normal(), np.zeros(2))
    axis = np.linspace(-1.5, 1.5, 121)
    theta = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
    terms = problem.likelihood(fit.masses(theta)) + stats.norm.logpdf(theta).sum(axis=1)
    assert fit.score == pytest.approx(special.logsumexp(terms) + 2 * np.log(0.025), abs=0.1)


@pytest.mark.parametrize("dimension", [2, 17, 48, 90])
def test_posterior_points_have_full_rank(dimension):
    z = normal_points(dimension, 16)
    np.testing.assert_allclose(z.T @ z / len(z), np.eye(dimension), atol=1e-10)


@pytest.mark.parametrize("n", [100, 100_000])
@pytest.mark.parametrize("shape", ["comb", "beta-normals", "gamma-mixture"])
def test_every_model_with_weight_converges(shape, n):
    data = ds.simulate.sample(shape, n, rng=5)
    res = ds.DeconvMLE(data.w, data.error).fit()
    assert res.converged
    assert res.models["converged"].all()
    assert res.models["weight"].sum() == pytest.approx(1)
    assert res.llf == pytest.approx(res.models["llf"].iloc[0], abs=6)


def test_a_fit_that_is_cut_short_says_so(monkeypatch):
    monkeypatch.setattr("deconvstats._optimiser.MOST_STEPS", 1)
    data = ds.simulate.sample("bimodal", 5000, rng=5)
    with pytest.warns(Warning, match="did not converge"):
        assert not ds.DeconvMLE(data.w, data.error).fit().converged


@pytest.mark.parametrize("n", [40, 8000])
def test_llf_is_the_log_density_of_the_readings(n):
    rng = np.random.default_rng(6)
    sd = rng.uniform(0.01, 1, n)
    w = rng.normal(rng.gamma(5, size=n), sd)
    res = ds.DeconvMLE(w, ds.Normal(sd=sd)).fit()
    z, weights = np.polynomial.hermite_e.hermegauss(60)
    density = res.evaluate(w[:, None] + sd[:, None] * z) @ weights / weights.sum()
    assert res.llf == pytest.approx(np.log(density).sum(), abs=3e-4 * n)


def fitted(likelihood, masses, size):
    """The optimiser's mode, and scipy's, for any map from parameters to masses."""

    def objective(theta):
        nudged = masses(theta + 1e-6 * np.eye(size + 1, size, -1))
        chances = likelihood.chance(nudged)
        return likelihood.of_columns(chances[0], (chances[1:] - chances[0]) / 1e-6)

    mode = maximise(objective, np.zeros(size))
    other = optimize.minimize(lambda t: t @ t / 2 - likelihood(masses(t[None]))[0], np.zeros(size))
    assert mode.converged
    assert mode.value == pytest.approx(-other.fun, abs=0.02)
    return mode.theta


NODES = np.linspace(-5, 5, 81)


def normal_masses(mean, log_sd):
    return special.softmax(
        -0.5 * ((NODES - mean[..., None]) / np.exp(log_sd[..., None])) ** 2, axis=-1
    )


@pytest.mark.parametrize("outcome", ["intervals", "counts", "response"])
def test_any_row_likelihood_will_do(outcome):
    rng, x = np.random.default_rng(7), NODES[:, None]
    truth = rng.normal(0.5, 0.7, 3000)
    w = rng.normal(truth, 0.5)
    if outcome == "intervals":
        visit = rng.normal(0.5, 1, 3000)
        matrix = special.ndtr(np.where(w < visit, visit - x, x - visit) / 0.5)
    elif outcome == "counts":
        matrix = stats.poisson.pmf(rng.poisson(np.exp(truth)), np.exp(x))
    else:
        y = rng.random(3000) < special.expit(2 * truth)
        matrix = stats.norm.pdf(w, x, 0.5) * special.expit(np.where(y, 2 * x, -2 * x))
    theta = fitted(Likelihood(matrix, np.ones(3000), None), lambda t: normal_masses(*t.T), 2)
    np.testing.assert_allclose([theta[0], np.exp(theta[1])], [0.5, 0.7], atol=0.06)


def test_covariates_give_each_stratum_its_own_masses():
    rng, age = np.random.default_rng(8), np.array([-1.0, 0.0, 2.0])
    w = rng.normal(0.6 * age.repeat(800), np.hypot(0.7, 0.5))
    blocks = tuple(slice(k, k + 800) for k in (0, 800, 1600))
    likelihood = StratifiedLikelihood(
        stats.norm.pdf(w, NODES[:, None], 0.5), np.ones(2400), None, blocks
    )
    theta = fitted(
        likelihood, lambda t: normal_masses(t[:, :1] * age, t[:, 1:]).reshape(len(t), -1), 2
    )
    np.testing.assert_allclose([theta[0], np.exp(theta[1])], [0.6, 0.7], atol=0.05)


def test_cells_may_be_boxes_in_two_dimensions():
    rng = np.random.default_rng(9)
    w = rng.multivariate_normal([0, 0], [[1.25, 0.6], [0.6, 1.25]], 1500)
    a, b = (axis.ravel() for axis in np.meshgrid(NODES[::3], NODES[::3]))
    matrix = stats.norm.pdf(w[:, 0], a[:, None], 0.5) * stats.norm.pdf(w[:, 1], b[:, None], 0.5)

    def masses(theta):
        rho = np.tanh(theta)
        return special.softmax((2 * rho * a * b - a * a - b * b) / (2 - 2 * rho**2), axis=-1)

    assert np.tanh(fitted(Likelihood(matrix, np.ones(1500), None), masses, 1)) == pytest.approx(
        0.6, abs=0.06
    )


def test_the_curve_keeps_each_cells_mass_beside_a_spike_and_an_atom():
    rng = np.random.default_rng(10)
    edges, cells = np.sinh(np.linspace(-2, 2, 41)), rng.random(40) ** 8
    cells[17] = 50
    cells *= 0.7 / cells.sum()
    masses = Masses(edges, np.zeros(40, bool), cells[None], np.array([[1.0]]), np.array([[0.3]]))
    nodes, weights = np.polynomial.legendre.leggauss(3)
    x = edges[:-1] + np.diff(edges) * (nodes[:, None] + 1) / 2
    np.testing.assert_allclose(
        weights @ masses.density(x.ravel()).reshape(3, 40) * np.diff(edges) / 2, cells
    )
    assert np.ptp(masses.cdf(np.array([1 - 1e-12, 1.0]))) == pytest.approx(0.3)
    q = np.linspace(0.001, 0.999, 500)
    found = masses.quantile(q)
    assert np.mean(found == 1) == pytest.approx(0.3, abs=0.003)
    np.testing.assert_allclose(masses.cdf(found)[found != 1, 0], q[found != 1], atol=1e-6)


def test_summaries_merge_across_chunks():
    rng = np.random.default_rng(11)
    w, sd, weights = rng.standard_t(2, 90_000), rng.uniform(1, 2, 90_000), rng.random(90_000)
    cuts, strata, q = np.linspace(-5, 5, 30), np.array([1, 1.3, 2.0]), np.linspace(0.01, 0.99, 9)
    halves = slice(20_000), slice(20_000, None)
    parts = [Tally.of(w[k], weights[k], sd[k], cuts, strata) for k in halves]
    exact = np.histogram2d(sd, w, [strata, [-1e9, *cuts, 1e9]], weights=weights)[0]
    np.testing.assert_allclose(parts[0].counts + parts[1].counts, exact)
    sketch = Sketch.merged([Sketch.of(w[k], weights[k]) for k in halves])
    reached = [np.average(w <= value, weights=weights) for value in sketch.quantile(q)]
    np.testing.assert_allclose(reached, q, atol=0.002)
    assert sketch.values[[0, -1]].tolist() == [w.min(), w.max()]

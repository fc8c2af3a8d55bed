"""Joint distributions, against closed forms, quadrature, invariances and known truths."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import deconvstats as ds
from deconvstats._likelihood.joint import families
from deconvstats._likelihood.joint.objective import Objective
from deconvstats._likelihood.joint.rows import Rows
from validation.joint import coverage, peer, shapes

TRUE = np.array([[1.0, 0.8], [0.8, 1.0]])


def fit(w, cov, **options):
    return ds.DeconvJoint(w, ds.MultivariateNormal(cov=cov), **options).fit()


def noisy(n, seed=0, sd=0.7):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((n, 2)) @ np.linalg.cholesky(TRUE).T
    return x, rng.normal(x, sd)


def components(res):
    """The estimate's weights, means and covariances, in the user's units."""
    mixture, unit = res.fitted.estimate, res.fitted.unit
    means = res.fitted.centre + unit * mixture.means
    return list(zip(mixture.weights, means, mixture.covs * np.outer(unit, unit), strict=True))


def holds(prediction, truth):
    lower, upper = prediction.conf_int().T
    return bool(((lower <= truth) & (truth <= upper)).all())


@pytest.fixture(scope="module")
def banana():
    w, cov = shapes.sample("banana", 600, 7)
    return w, cov, fit(pd.DataFrame(w, columns=["a", "b"]), cov)


@pytest.fixture(scope="module")
def five():
    w, cov = shapes.sample("five, normals", 300, 7)
    w[np.random.default_rng(0).random(w.shape) < 0.15] = np.nan
    return w, cov, fit(w, cov)


@pytest.mark.parametrize("d", [2, 4])
def test_gradients_are_those_of_the_likelihood(d):
    rng = np.random.default_rng(d)
    w = np.where(rng.random((40, d)) < 0.1, np.nan, rng.standard_normal((40, d)))
    rows = Rows.of(w, 0.2 * np.eye(d)[None] + 0.1, rng.random(40), np.zeros(d), np.ones(d))
    frame = families.Frame(np.full(d, 0.1), np.tril(np.eye(d) + 0.2), np.full(d, 0.01))
    entries = d * (d + 1) // 2
    for family, size in [
        (families.Clusters(frame, 2, False), 2 + 2 * d + 3 * entries),
        (families.Chain(frame), 4 * d + 2 * entries),
        (families.Shells(frame), 1 + 2 * d + entries),
    ]:
        objective, (theta, way) = Objective(family, rows), rng.normal(0, 0.5, (2, size))
        slope = (objective(theta + 1e-5 * way)[0] - objective(theta - 1e-5 * way)[0]) / 2e-5
        assert objective(theta)[1] @ way == pytest.approx(slope, rel=1e-5)


def test_likelihood_and_posteriors_leave_out_missing_values_exactly(five):
    w, cov, res = five
    llf, posterior = 0.0, res.get_posterior()
    for row, (values, error) in enumerate(zip(w, cov, strict=True)):
        seen, heights, means, squares = ~np.isnan(values), [], [], []
        for weight, mean, own in components(res):
            total, apart = (own + error)[np.ix_(seen, seen)], (values - mean)[seen]
            exponent = apart @ np.linalg.solve(total, apart)
            heights.append(weight * np.exp(-exponent / 2) / np.linalg.det(2 * np.pi * total) ** 0.5)
            gain = own[:, seen] @ np.linalg.inv(total)
            means.append(mean + gain @ apart)
            squares.append(own - gain @ own[seen] + np.outer(means[-1], means[-1]))
        llf += np.log(sum(heights))
        mean, square = (np.average(each, axis=0, weights=heights) for each in (means, squares))
        np.testing.assert_allclose(posterior.mean[row], mean, atol=2e-3)
        np.testing.assert_allclose(posterior.cov[row], square - np.outer(mean, mean), atol=2e-3)
    assert res.llf == pytest.approx(llf, abs=0.02)


def test_a_curved_shape_is_recovered(banana):
    w, _, res = banana
    truth, blurred = shapes.SHAPES["banana"], fit(w, np.zeros((2, 2)))
    errors = [
        shapes.squared_error(truth, shapes.Shape(each.rvs, each.evaluate), 2000)
        for each in (res, blurred)
    ]
    assert errors[0] < errors[1] / 3
    assert res.converged
    assert res.models["weight"].sum() == pytest.approx(1)


def test_answers_agree_with_quadrature_of_the_density(banana):
    res, edges = banana[2], np.linspace(-12, 18, 601)
    grid = np.stack(np.meshgrid(*[(edges[1:] + edges[:-1]) / 2] * 2, indexing="ij"), axis=-1)
    mass = res.evaluate(grid) * 0.05**2
    assert mass.sum() == pytest.approx(1, abs=1e-6)
    x = grid.reshape(-1, 2)
    np.testing.assert_allclose(res.mean(), mass.ravel() @ x, atol=1e-5)
    np.testing.assert_allclose(res.cov(), np.cov(x.T, aweights=mass.ravel(), ddof=0), atol=1e-4)
    box = mass[(grid[..., 0] > -0.5) & (grid[..., 0] < 1) & (grid[..., 1] < 0.7)].sum()
    assert res.prob([-0.5, None], [1, 0.7]) == pytest.approx(box, abs=3e-4)
    assert res.prob({"a": -0.5}, {"b": 0.7, "a": 1}, outside=True) == pytest.approx(
        1 - box, abs=3e-4
    )
    marginal = res.marginal("b")
    np.testing.assert_allclose(marginal.evaluate(grid[0, :, 1]), mass.sum(axis=0) / 0.05, atol=1e-3)
    np.testing.assert_allclose(res.rvs(20_000, 0).mean(axis=0), res.mean(), atol=0.03)


def test_a_marginal_has_the_joint_intervals(banana):
    res = banana[2]
    one = res.marginal("b")
    assert isinstance(one, ds.DeconvMLEResults)
    np.testing.assert_allclose(one.get_mean().conf_int(), res.get_mean().conf_int()[1:], atol=5e-3)
    variance = res.get_cov("b", "b").conf_int()
    np.testing.assert_allclose(one.get_std().conf_int() ** 2, variance, rtol=0.02)
    joint = res.get_prob(lower={"b": 1})
    assert one.prob(lower=1) == pytest.approx(joint.predicted_mean[0], abs=1e-4)
    # Each allows for the mixtures' bias in its own way, so only their widths are alike.
    width = np.ptp(one.get_prob(lower=1).conf_int())
    assert width == pytest.approx(np.ptp(joint.conf_int()), rel=0.25)
    assert (res.get_corr() - res.get_corr("b", "a")).se_mean[0] == pytest.approx(0, abs=1e-9)


def test_a_box_beside_a_sharp_bend_is_covered_though_no_small_mixture_is_true():
    # The mixtures' own intervals hold the middle box's share in 4 of 10 such samples.
    assert np.mean([abs(coverage.errors("hook", 1000, seed)[2]) <= 1 for seed in range(6)]) > 0.8


@pytest.mark.parametrize(
    "record",
    [r for r in peer.RECORDS if r["seed"] == 0 and r["n"] == 1000],
    ids=lambda r: r["shape"],
)
def test_the_likelihood_is_that_of_extreme_deconvolution(record):
    assert peer.llf(record) == pytest.approx(record["llf"], rel=1e-9)


def test_boxes_in_five_dimensions(five):
    res, low, high = five[2], np.array([-1, -np.inf, -2, -1, -3]), np.array([2, 2, np.inf, 2, 1])
    draws = res.rvs(400_000, 1)
    assert res.prob(low, high) == pytest.approx(
        ((draws > low) & (draws < high)).all(1).mean(), abs=3e-3
    )
    boxes = res.get_prob([low, low, [-np.inf] * 5], [high, low, [np.inf] * 5])
    assert boxes.conf_int()[1:].tolist() == [[0, 0], [1, 1]]
    assert 0.01 < boxes.se_mean[0] < 0.05


def test_the_hidden_correlation_and_its_standard_error():
    _, w = noisy(2000)
    res = ds.DeconvJoint(w, ds.Normal(sd=0.7)).fit()
    assert np.corrcoef(w.T)[0, 1] < 0.6
    assert holds(res.get_corr(), 0.8)
    # By the delta method, from the Wishart covariance of W's second moments.
    slope, total = np.array([[-0.4, 0.5], [0.5, -0.4]]), TRUE + 0.49 * np.eye(2)
    se = np.sqrt(2 * np.trace(slope @ total @ slope @ total) / 2000)
    assert res.get_corr().se_mean[0] == pytest.approx(se, rel=0.2)


@pytest.mark.parametrize("n", [300, 3200])
def test_units_origins_and_row_order_do_not_matter(n):
    w, cov = shapes.sample("two normals", n, 7)
    order, unit, origin = (
        np.random.default_rng(0).permutation(n),
        np.array([1e-6, 3e4]),
        [1e-3, -7e6],
    )
    plain, moved = fit(w, cov), fit((w * unit + origin)[order], cov[order] * np.outer(unit, unit))
    density = moved.evaluate(w[:20] * unit + origin) * unit.prod()
    np.testing.assert_allclose(density, plain.evaluate(w[:20]), rtol=1e-5)
    np.testing.assert_allclose(moved.get_corr().conf_int(), plain.get_corr().conf_int(), atol=1e-5)


def test_the_forms_of_an_error_agree_and_labels_are_matched():
    w = pd.DataFrame(noisy(80)[1], columns=["a", "b"])
    expected = fit(w, np.diag([0.25, 0.49])).cov()
    for error in [
        ds.Normal(sd=[0.5, 0.7]),
        ds.Normal(var=pd.Series({"b": 0.49, "a": 0.25})),
        ds.Normal(sd=pd.DataFrame({"b": [0.7] * 80, "a": 0.5})),
        ds.MultivariateNormal(cov=pd.DataFrame([[0.49, 0], [0, 0.25]], ["b", "a"], ["b", "a"])),
    ]:
        pd.testing.assert_frame_equal(
            ds.DeconvJoint.from_formula("a + b", w, error).fit().cov(), expected
        )
    sds = pd.DataFrame(np.random.default_rng(0).uniform(0.3, 0.8, (80, 2)), columns=["a", "b"])
    np.testing.assert_allclose(ds.DeconvJoint(w, ds.Normal(sd=sds[::-1])).error.sd, sds)


def test_weights_undo_selection_and_widen_intervals():
    x, w = noisy(4000, 1)
    chance = np.where(x[:, 0] > 0, 0.15, 0.6)
    kept = np.random.default_rng(2).random(4000) < chance
    res = fit(w[kept], 0.49 * np.eye(2), weights=1 / chance[kept])
    assert w[kept, 0].mean() < -0.35
    shares = 1 / chance[kept] / (1 / chance[kept]).sum()
    np.testing.assert_allclose(res.mean(), shares @ w[kept], atol=0.005)
    assert res.get_mean().se_mean[0] == pytest.approx(np.linalg.norm(shares * w[kept, 0]), rel=0.2)


def test_sds_that_grow_with_x_do_not_pull_the_estimate_down():
    x, _ = noisy(1200, 3)
    rng = np.random.default_rng(4)
    sd = 0.6 * np.exp(0.7 * x + rng.normal(0, 0.3, x.shape))
    res = ds.DeconvJoint(rng.normal(x, sd), ds.Normal(sd=sd)).fit()
    np.testing.assert_allclose(res.mean(), x.mean(axis=0), atol=0.06)
    assert res.prob(lower=[1, 1]) == pytest.approx((x > 1).all(axis=1).mean(), abs=0.02)
    assert np.mean(res.get_posterior().mean[x > 1] - x[x > 1]) > -0.25


def test_an_exact_variable_stays_as_it_was_read():
    x, w = noisy(500)
    w[:, 0] = x[:, 0]
    res = ds.DeconvJoint(w, ds.Normal(sd=[0, 0.7])).fit()
    posterior = res.get_posterior()
    assert holds(res.get_corr(), 0.8)
    assert np.array_equal(posterior.mean[:, 0], x[:, 0])
    assert not posterior.cov[:, 0].any()
    assert posterior.sd[:, 1].mean() == pytest.approx((1 / 0.36 + 1 / 0.49) ** -0.5, rel=0.1)
    assert res.get_posterior([1, np.nan]).mean[0, 1] == pytest.approx(0.8, abs=0.12)


def test_a_binary_variable_gives_a_narrow_interval():
    x, w = noisy(500)
    x[:, 0] = w[:, 0] = x[:, 0] > 0
    corr = ds.DeconvJoint(w, ds.Normal(sd=[0, 0.7])).fit().get_corr()
    assert holds(corr, np.corrcoef(x.T)[0, 1])
    assert np.ptp(corr.conf_int()) < 0.25


@pytest.mark.parametrize("far", [40, 1e8, 1e200])
def test_far_outliers_move_nothing_and_stay_where_they_are(far):
    _, w = noisy(400)
    clean, res = (fit(each, 0.49 * np.eye(2)) for each in (w, [*w, [far, -far], [0, far]]))
    assert res.prob([0, 0]) == pytest.approx(clean.prob([0, 0]), abs=0.01)
    assert res.corr()[0, 1] == pytest.approx(clean.corr()[0, 1], abs=0.02)
    np.testing.assert_allclose(res.get_posterior().mean[400], [far, -far])
    assert "Far outliers (2 of" in res.summary().as_text()


@pytest.mark.parametrize("far", [30, 1e4])
def test_a_far_group_keeps_its_share(far):
    _, w = noisy(500)
    w[:20] += far
    res = fit(w, 0.49 * np.eye(2))
    assert res.prob([far - 5] * 2, [far + 5] * 2) == pytest.approx(0.04, abs=0.005)
    assert res.marginal(0).prob(-1, 1) == pytest.approx(0.96 * 0.683, abs=0.05)


@pytest.mark.parametrize("sd", [0.5, 0.0])
def test_a_singular_x(sd):
    x = noisy(500)[0][:, :1] * [1, -2]
    res = ds.DeconvJoint(np.random.default_rng(1).normal(x, sd), ds.Normal(sd=sd)).fit()
    assert res.corr()[0, 1] < -0.97
    assert res.get_corr().conf_int()[0, 0] < -0.9999
    assert res.prob([0, None], [None, 0]) == pytest.approx(0.5, abs=0.07)


@pytest.mark.parametrize(("n", "d"), [(3, 2), (6, 2), (5, 10)])
def test_tiny_samples_give_wide_intervals(n, d):
    res = ds.DeconvJoint(np.random.default_rng(n).normal(size=(n, d)), ds.Normal(sd=0.5)).fit()
    assert np.ptp(res.get_corr().conf_int()) > 1
    assert np.linalg.eigvalsh(res.cov())[0] > 0
    assert holds(res.marginal(0).get_mean(), 0)


def readings(n, seed, repeated=None):
    x, _ = noisy(n, seed)
    error = stats.multivariate_normal(cov=[[1, -0.5], [-0.5, 1]]).rvs((n, 3), random_state=seed)
    table = 20 + x[:, None] + error
    table[n if repeated is None else repeated :, 1:] = np.nan
    return {"a": table[..., 0], "b": table[..., 1]}


def test_replicates_give_correlated_errors_and_failed_readings_are_left_out():
    tables = readings(1200, 5)
    tables["b"][:30, 0], tables["a"][30:300, 2] = 0, np.nan
    res = ds.DeconvJoint.from_replicates(tables).fit()
    np.testing.assert_allclose(res.model.error.reading_cov, [[1, -0.5], [-0.5, 1]], atol=0.08)
    assert res.model.error.cov[0, 0, 1] == pytest.approx(res.model.error.reading_cov[0, 1] / 3)
    assert holds(res.get_corr("a", "b"), 0.8)
    assert "30 readings of zero" in res.summary().as_text()


def test_an_error_from_few_replicates_widens_the_intervals():
    model = ds.DeconvJoint.from_replicates(readings(1200, 6, repeated=50))
    known = fit(model.endog, model.error.cov).get_cov(0, 0).se_mean[0]
    # A variance with 100 degrees of freedom has this standard error, and X's takes it on.
    expected = np.hypot(known, model.error.reading_cov[0, 0] * np.sqrt(2 / 100))
    assert model.fit().get_cov(0, 0).se_mean[0] == pytest.approx(expected, rel=0.3)


def test_saved_and_pickled_fits_give_the_same_answers(banana, tmp_path):
    learnt = ds.DeconvJoint.from_replicates(readings(60, 1), weights=np.arange(60) + 9).fit()
    for res in (banana[2], learnt):
        res.save(tmp_path / "fit.npz")
        res.marginal("a").save(tmp_path / "one.npz")
        assert ds.load(tmp_path / "one.npz").quantile(0.3) == res.marginal("a").quantile(0.3)
        for copy in (ds.load(tmp_path / "fit.npz"), pickle.loads(pickle.dumps(res))):
            assert copy.summary().as_text() == res.summary().as_text()
            assert np.array_equal(copy.get_corr().conf_int(), res.get_corr().conf_int())
            assert copy.get_posterior().summary_frame().equals(res.get_posterior().summary_frame())


def test_plots(banana):
    import matplotlib.pyplot as plt

    res = banana[2]
    points, contours, _ = res.chart("b", "a").layers
    assert sorted(points.x) == sorted(banana[0][:, 1])
    outermost = np.nanmin(res.evaluate(np.column_stack([contours.y, contours.x])))
    assert np.mean(res.evaluate(res.rvs(5000, 0)) > outermost) == pytest.approx(0.95, abs=0.02)
    assert res.plot().get_ylabel() == "b"
    three = ds.DeconvJoint(np.random.default_rng(0).normal(size=(30, 3)), ds.Normal(sd=0.2)).fit()
    assert three.plot()[2, 1].get_xlabel() == "x2"
    plt.close("all")


W, EYES = noisy(20)[1], np.tile(0.1 * np.eye(3), (20, 1, 1))


def with_row(matrix):
    return ds.MultivariateNormal(cov=[*EYES[:7], matrix, *EYES[8:]])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: with_row(np.tri(3)), "position 7 is not symmetric"),
        (lambda: with_row(1.7 * np.eye(3) - 0.7), "position 7 is not positive semi-definite"),
        (lambda: with_row(-np.eye(3)), "position 7 is not positive semi-definite"),
        (lambda: ds.MultivariateNormal(cov=[[0, 1], [1, 4]]), "not positive semi-definite"),
        (lambda: ds.MultivariateNormal(cov=[1, 2]), "square matrix"),
        (lambda: fit(W, EYES), "there are 2 variables"),
        (lambda: fit(W, EYES[1:, :2, :2]), "length of the error is 19"),
        (lambda: fit(W, EYES[:, :2, :2] * [1, np.nan]), "missing values"),
        (lambda: fit(W, 900 * np.eye(2)), "In 'x1'.*no signal"),
        (lambda: fit(W * [1, 0], np.zeros((2, 2))), "'x2'.*constant"),
        (lambda: fit(W * [1, np.nan], np.eye(2)), "'x2' has 0 values"),
        (lambda: fit(W * [1, np.inf], np.eye(2)), "infinite"),
        (lambda: ds.DeconvJoint(np.ones((20, 11)), ds.Normal(sd=1)), "2 to 10 variables"),
        (lambda: ds.DeconvJoint(W, ds.Normal(sd=np.ones(20))), "each of the 2 variables"),
        (lambda: ds.DeconvJoint(W, ds.Laplace(sd=1)), "MultivariateNormal"),
        (lambda: ds.DeconvKDE(W[:, 0], ds.Normal(sd=W**2)), "DeconvJoint"),
        (lambda: fit(W, np.eye(2) / 4).marginal("c"), "Choose from"),
        (lambda: fit(W, np.eye(2) / 4).prob([1, 1], [0, 2]), "must not exceed"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def test_sds_that_tie_and_go_with_x_neither_stall_the_fit_nor_shrink_it():
    rng = np.random.default_rng(0)
    x = rng.multivariate_normal([0, 0], [[1, 0.4], [0.4, 1]], 2000)
    # A few subjects have fewer readings, and more of the high ones do.
    sd = np.where(rng.random(2000) < 0.03 + 0.15 * (x[:, 0] > 0.5), 0.4, 0.2)[:, None].repeat(2, 1)
    res = ds.DeconvJoint(rng.normal(x, sd), ds.Normal(sd=sd)).fit()
    assert "related" in res.summary().rows["Error sds"]
    assert res.converged
    np.testing.assert_allclose(res.mean(), x.mean(axis=0), atol=0.012)
    np.testing.assert_allclose(res.cov(), np.cov(x.T), atol=0.03)

"""Covariates of the distribution of X, against closed forms and known truths."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special, stats

import deconvstats as ds

LEVELS = np.array([0.1, 0.5, 0.9])
SKEWED = stats.gamma(3, loc=-(3**0.5), scale=3**-0.5)
ERROR = ds.Normal(sd=5)


def mean_of(age, male):
    return 100 + 0.5 * age + 6 * male


def sd_of(age):
    return 10 * np.exp(0.012 * (age - 50))


def people(n, seed=0):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({"age": rng.uniform(20, 80, n), "sex": rng.choice(["f", "m"], n)})
    data["x"] = mean_of(data.age, data.sex == "m") + sd_of(data.age) * SKEWED.rvs(n, rng)
    return data.assign(w=data.x + rng.normal(0, 5, n)), rng


def fitted(formula, data, error=ERROR, **options):
    return ds.DeconvMLE.from_formula(formula, data, error, **options).fit()


def assert_near(prediction, truth, most_se):
    """Within a 99.9% interval, which is not simply wide."""
    lower, upper = prediction.conf_int(0.001).T
    assert (lower <= truth).all(), (lower, truth)
    assert (truth <= upper).all(), (upper, truth)
    assert (prediction.se_mean < most_se).all(), prediction.se_mean


@pytest.fixture(scope="module")
def data():
    return people(4000)[0]


@pytest.fixture(scope="module")
def res(data):
    return fitted("w ~ age + C(sex)", data)


def test_conditional_quantiles_follow_location_spread_and_skew(res):
    for age, sex in ((25, "f"), (75, "m")):
        truth = mean_of(age, sex == "m") + sd_of(age) * SKEWED.ppf(LEVELS)
        assert_near(res.given(age=age, sex=sex).get_quantile(LEVELS), truth, 1.2)
    assert_near(res.given(age=75, sex="m").get_std(), sd_of(75), 0.7)


def test_coefficients_match_least_squares_with_the_true_weights(res, data):
    matrix = np.column_stack([np.ones(len(data)), data.age, data.sex == "m"])
    weighted = matrix.T / (sd_of(data.age).to_numpy() ** 2 + 25)
    se = np.sqrt(np.linalg.inv(weighted @ matrix).diagonal())
    assert list(res.params.index) == ["Intercept", "age", "C(sex)[T.m]"]
    assert (abs(res.params - np.linalg.solve(weighted @ matrix, weighted @ data.w)) < se / 4).all()
    assert_allclose(res.bse, se, rtol=0.08)
    assert_allclose(res.pvalues, 2 * stats.norm.sf(abs(res.params / res.bse)))
    assert_allclose(res.params_table(0.1).ci_upper, res.params + 1.6448536 * res.bse)


def test_a_difference_of_means_has_the_coefficients_error(res):
    change = res.given(age=51, sex="f").get_mean() - res.given(age=50, sex="f").get_mean()
    assert_allclose(change.predicted_mean, res.params["age"], rtol=0.02)
    assert_allclose(change.se_mean, res.bse["age"], rtol=0.15)
    assert_allclose(np.ptp(change.conf_int()), 3.92 * res.bse["age"], rtol=0.2)


def test_the_population_is_the_mixture_of_its_groups(res, data):
    table = res.by_group({"sex": None, "age": [20, 50, 80]}, lower=140)
    assert_allclose(np.average(table.estimate, weights=table.nobs), res.prob(140), atol=1e-3)
    chance = SKEWED.sf((140 - mean_of(data.age, data.sex == "m")) / sd_of(data.age))
    truth = pd.Series(chance).groupby([data.sex, data.age >= 50]).mean().to_numpy()
    assert (abs(table.estimate - truth) < 3.3 * table.se).all()
    assert_allclose(res.among(sex="m", age=(50, None)).prob(140), table.estimate[3])
    quantiles = res.by_group("sex", q=[0.5, 0.9])
    assert quantiles[["sex", "q"]].to_numpy().tolist() == [[s, q] for s in "fm" for q in (0.5, 0.9)]


def test_weights_set_the_population(data):
    weighted = fitted("w ~ age + C(sex)", data, weights=np.where(data.age > 50, 3.0, 1.0))
    assert_near(weighted.get_mean(), mean_of(57.5, 0.5), 0.4)


def test_units_shrink_towards_their_own_covariates(res, data):
    table = res.get_posterior().summary_frame()
    assert 0.935 < ((table.ci_lower < data.x) & (data.x < table.ci_upper)).mean() < 0.965
    # By quadrature under the true prior.
    rows, e = data[:50], SKEWED.ppf((np.arange(4000) + 0.5) / 4000)[:, None]
    x = mean_of(rows.age, rows.sex == "m").to_numpy() + sd_of(rows.age).to_numpy() * e
    best = np.average(x, axis=0, weights=stats.norm.pdf(rows.w, x, 5))
    assert np.std(table["mean"][:50] - best) < 0.15 * np.std(rows.w - best)


def test_saved_and_pickled_fits_give_the_same_joint_answers(res, tmp_path):
    res.save(tmp_path / "fit")
    part = res.given(age=30, sex="m")
    part.save(tmp_path / "part")
    for other in (ds.load(tmp_path / "fit"), pickle.loads(pickle.dumps(res))):
        pd.testing.assert_frame_equal(other.params_table(), res.params_table())
        same = other.given(age=30, sex="m").get_prob(120) - ds.load(tmp_path / "part").get_prob(120)
        assert not same.summary_frame().to_numpy().any()
    pd.testing.assert_frame_equal(other.by_group("sex"), res.by_group("sex"))


def test_the_summary_keeps_names_as_text(data):
    exog = data[["age"]][:200].rename(columns={"age": "=<b>_a"})
    summary = ds.DeconvMLE(data.w[:200], ERROR, exog=exog).fit().summary()
    assert "P>|z|" in summary.as_text()
    assert "=&lt;b&gt;_a" in summary.as_html()
    assert r"\textless{}b\textgreater{}\_a" in summary.as_latex()
    assert "\n'=<b>_a," in summary.as_csv()


def test_arrays_labels_units_and_codings_give_one_answer(data):
    data = data[:300]
    expected = fitted("w ~ age + C(sex)", data).given(age=60, sex="m").quantile(LEVELS)
    shuffled = data[["age", "sex"]].sample(frac=1, random_state=0).convert_dtypes()
    dummies = np.column_stack([data.age * 1e6 + 1e9, data.sex == "f", data.sex == "m"])
    scaled = ds.DeconvMLE(data.w * 1e-6 + 1, ds.Normal(sd=5e-6), exog=dummies).fit()
    for found in (
        ds.DeconvMLE(data.w, ERROR, exog=shuffled).fit().given(age=60, sex="m").quantile(LEVELS),
        (scaled.given(x1=1.06e9, x2=0, x3=1).quantile(LEVELS) - 1) * 1e6,
    ):
        assert_allclose(found, expected, atol=0.05)
    assert list(scaled.params.index) == ["x1", "x2", "x3"]


def test_a_spline_follows_a_curve():
    data, _ = people(2000, 1)
    data["w"] += 15 * np.sin(data.age / 12)
    res = fitted("w ~ bs(age, df=5) + sex", data)
    for age in (38, 57):
        truth = mean_of(age, 0) + 15 * np.sin(age / 12)
        assert_near(res.given(age=age, sex="f").get_mean(), truth, 0.8)


def test_few_rows_give_reml_meta_regression():
    rng = np.random.default_rng(3)
    dose, variance = rng.normal(size=12), rng.uniform(0.02, 0.3, 12)
    effect = rng.normal(0.4 * dose, np.sqrt(0.1 + variance))
    matrix = np.column_stack([np.ones(12), dose])

    def restricted(tau2):
        weighted = matrix.T / (variance + tau2)
        slopes = np.linalg.solve(information := weighted @ matrix, weighted @ effect)
        terms = np.log(variance + tau2) + (effect - matrix @ slopes) ** 2 / (variance + tau2)
        return terms.sum() + np.linalg.slogdet(information)[1], slopes, information

    tau2 = optimize.minimize_scalar(lambda t: restricted(t)[0], bounds=(0, 5)).x
    _, slopes, information = restricted(tau2)
    se = np.sqrt(np.linalg.inv(information).diagonal())
    res = ds.DeconvMLE(effect, ds.Normal(var=variance), exog=dose).fit()
    assert (abs(res.params - slopes) < 0.15 * se).all()
    # The doubt about the spread widens them, as Student's t would.
    assert ((res.bse > se) & (res.bse < 1.4 * se)).all()
    shrunk = matrix @ slopes + tau2 / (tau2 + variance) * (effect - matrix @ slopes)
    assert np.std(res.posterior_mean() - shrunk) < 0.3 * np.std(effect - shrunk)
    assert_near(res.given(x1=3).get_mean(), slopes @ [1, 3], 1.0)


def test_groups_that_differ_in_shape_get_their_own(res):
    data, rng = people(3000, 2)
    e = SKEWED.rvs(3000, rng) * np.where(data.sex == "m", -10, 10)
    data["w"] = mean_of(data.age, 0) + e + rng.normal(0, 5, 3000)
    split = fitted("w ~ age + sex", data)
    assert_near(split.given(age=50, sex="f").get_quantile(LEVELS), 125 + 10 * SKEWED.ppf(LEVELS), 1)
    assert_near(split.given(age=50, sex="m").get_quantile(LEVELS), 125 - 10 * SKEWED.isf(LEVELS), 1)
    assert "Separate shapes by" in split.summary().rows


def test_censoring_does_not_flatten_or_steepen_a_slope():
    data, rng = people(8000, 3)
    data["w"] = mean_of(data.age, 0) + 10 * SKEWED.rvs(8000, rng) + rng.normal(0, 5, 8000)
    res = fitted("w ~ age", data.assign(w=data.w.clip(lower=120)), censored=(120, None))
    assert abs(res.params["age"] - 0.5) < 3 * res.bse["age"] < 0.03
    assert_near(res.given(age=60).get_quantile(LEVELS), 130 + 10 * SKEWED.ppf(LEVELS), 0.6)


def test_coarse_rounding_stays_with_its_rows():
    data, _ = people(4000, 4)
    res = fitted("w ~ age + sex", data.assign(w=(data.w / 20).round() * 20))
    assert_near(res.given(age=30, sex="f").get_std(), sd_of(30), 0.5)


def test_a_wild_row_does_not_move_the_slopes(data):
    wild = data[:1000].copy()
    wild.loc[0, "w"] = 1e6
    res = fitted("w ~ age + sex", wild)
    assert abs(res.params["age"] - 0.5) < 3 * res.bse["age"] < 0.1


def test_skewed_readings_with_zeros_keep_their_bound_and_atom():
    data, rng = people(1500, 5)
    e = rng.gamma(3, 1 / 3, 1500) * (rng.random(1500) > 0.2)
    x = 10 * np.exp(0.02 * (data.age.to_numpy() - 50)) * e
    readings = x[:, None] * rng.gamma(3, 1 / 3, (1500, 3))
    res = ds.DeconvMLE.from_replicates(readings, exog=data[["age"]]).fit()
    assert abs(res.params["age"] - 0.02) < 3 * res.bse["age"] < 0.005
    assert "log ratios" in res.summary().as_text()
    old = res.given(age=75)
    assert old.prob(upper=-1e-9) == 0
    assert_near(old.get_prob(upper=0), 0.2, 0.02)
    assert_near(old.get_quantile(0.6), 10 * np.exp(0.5) * stats.gamma(3, scale=1 / 3).median(), 1)
    np.testing.assert_allclose(res.posterior_mean()[x == 0], 0, atol=1e-12)


def test_a_spike_stays_where_it_is():
    rng = np.random.default_rng(6)
    dose = rng.uniform(0, 2, 3000)
    x = np.where(rng.random(3000) < 0.6, 0.0, 3 + dose + 0.7 * rng.normal(size=3000))
    res = ds.DeconvMLE(x + rng.normal(size=3000), ds.Normal(sd=1), exog=dose, spike=0).fit()
    assert abs(res.params["x1"] - 1) < 3 * res.bse["x1"] < 0.3
    assert_near(res.get_spike(), 0.6, 0.03)
    assert_near(res.given(x1=2).get_quantile(0.8), 5.0, 0.15)


def test_sds_that_follow_x_do_not_bias_the_mean():
    data, rng = people(3000, 7)
    e = rng.normal(size=3000)
    data["sd"] = 6 * np.exp(0.6 * e + 0.3 * rng.normal(size=3000))
    data["w"] = rng.normal(mean_of(data.age, 0) + 10 * e, data.sd)
    res = fitted("w ~ age", data, ds.Normal(sd="sd"))
    assert_near(res.given(age=50).get_quantile(LEVELS), 125 + 10 * stats.norm.ppf(LEVELS), 1)
    assert abs(res.params @ [1, 50] - 125) < 0.8


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("w ~ age + I(2 * age + 1)", "collinear with age"),
        ("w ~ 0 + age", "needs an intercept"),
        ("w ~ C(x)", "300 categories, and at most 200"),
        ("w ~ bs(age, df=220)", "221 columns, and at most 200"),
        ("w ~ height", "height"),
    ],
)
def test_bad_formulas_are_explained(data, formula, message):
    with pytest.raises(ValueError, match=message):
        ds.DeconvMLE.from_formula(formula, data[:300], ERROR)


@pytest.mark.parametrize("name", ["const", "Intercept"])
def test_a_constant_in_exog_is_the_intercept(data, name):
    exog = pd.DataFrame({name: 1.0, "age": data.age})
    assert list(ds.DeconvMLE(data.w, ERROR, exog=exog).sample.covariates.names) == [name, "age"]


def test_charts_draw_the_population_and_its_parts(res):
    for part in (res, res.given(age=30, sex="f")):
        line = next(layer for layer in part.chart().layers if layer.kind == "line")
        assert_allclose(np.trapezoid(line.y, line.x), 1, atol=0.02)
    assert res.get_posterior([100, 150]).mean[0] > 100


def test_missing_covariates_are_refused_or_dropped(data):
    age = data.age.where(data.index != 7)
    with pytest.raises(ValueError, match=r"missing values \(NaN\) in exog.*position 7"):
        ds.DeconvMLE(data.w, ERROR, exog=age)
    sample = ds.DeconvMLE(data.w, ERROR, exog=age, missing="drop").sample
    assert_allclose(sample.covariates.matrix[:, 1], age.dropna())
    with pytest.raises(ValueError, match="at least 4 complete rows"):
        ds.DeconvMLE(data.w[:3], ERROR, exog=age[:3])


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda res: res.given(age=50), r"lacks \['sex'\]"),
        (lambda res: res.given(age=50, sex="f", bmi=3), "no covariate 'bmi'"),
        (lambda res: res.given(age=50, sex="x"), "did not see"),
        (lambda res: res.given(age=[40, 50], sex="f"), "one value of age"),
        (lambda res: res.given(age=np.inf, sex="f"), "finite"),
        (lambda res: res.given(age=50, sex="f").get_posterior(), "no rows of its own"),
        (lambda res: res.among(sex="x"), "No row has sex"),
        (lambda res: res.among(age=(90, 99)), "No row that carries weight"),
        (lambda res: res.by_group("age"), "bands"),
        (lambda res: res.by_group("town"), "no covariate 'town'"),
        (lambda res: res.by_group("sex", lower=1, q=0.5), "either q"),
    ],
)
def test_bad_questions_are_explained(res, ask, message):
    with pytest.raises(ValueError, match=message):
        ask(res)


@pytest.mark.parametrize("censored", [None, (115, None)])
def test_copies_within_clusters_add_no_precision(censored):
    data = people(300, 8)[0].reset_index(names="person")
    once = fitted("w ~ age + sex", data, censored=censored)
    copied = fitted("w ~ age + sex", pd.concat([data] * 5), clusters="person", censored=censored)
    assert_allclose(copied.bse, once.bse, rtol=0.15)
    for ask in (lambda res: res.get_mean(), lambda res: res.given(age=70, sex="f").get_prob(140)):
        assert_allclose(ask(copied).se_mean, ask(once).se_mean, rtol=0.25)


def test_counts_give_rate_ratios_and_a_row_without_exposure_its_own_prior():
    data, rng = people(2000, 9)
    data["years"] = np.append(0.0, rng.uniform(1, 4, 1999))
    data["w"] = rng.poisson(data.years * np.exp(0.02 * data.age) * rng.gamma(3, 1 / 3, 2000))
    res = fitted("w ~ age", data, ds.Poisson(exposure="years"))
    assert abs(res.params["age"] - 0.02) < 3 * res.bse["age"] < 0.004
    truth = np.exp(1.4) * stats.gamma(3, scale=1 / 3).ppf(LEVELS)
    assert_near(res.given(age=70).get_quantile(LEVELS), truth, 0.3)
    # The counts' own shape changes with age, but that of the rates does not.
    assert "Separate shapes by" not in res.summary().rows
    assert_allclose(res.posterior_mean()[0], res.given(age=data.age[0]).mean(), rtol=0.02)


def test_probabilities_stay_between_their_bounds():
    data, rng = people(2000, 10)
    chance = special.expit(0.04 * (data.age - 60) + rng.normal(size=2000))
    res = fitted("w ~ age", data.assign(w=rng.binomial(20, chance)), ds.Binomial(trials=20))
    truth = special.expit(0.8 + stats.norm.ppf(LEVELS))
    assert_near(res.given(age=80).get_quantile(LEVELS), truth, 0.025)
    assert res.given(age=200).quantile(1) <= 1


def test_a_long_table_gives_the_fit_of_the_wide_one():
    data, rng = people(400, 11)
    readings = data.x.to_numpy()[:, None] + rng.normal(0, 7, (400, 2))
    long = pd.concat([data.assign(w=column) for column in readings.T]).reset_index(names="id")
    long.loc[0, "age"] = np.nan
    long = long.sample(frac=1, random_state=0)
    res = fitted("w ~ age + sex", long, None, subject="id")
    wide = ds.DeconvMLE.from_replicates(readings, exog=data[["age", "sex"]]).fit()
    assert_allclose(res.params, wide.params, rtol=1e-3)
    assert_allclose(res.by_group("sex").estimate, wide.by_group("sex").estimate, rtol=1e-3)
    with pytest.raises(ValueError, match="'age' must be constant within a subject"):
        fitted("w ~ age", long.assign(age=long.age + (long.index > 400)), None, subject="id")


def test_a_share_of_zeros_that_changes_with_age_is_followed():
    data, rng = people(4000, 12)
    x = rng.gamma(4, 1, 4000) * (rng.random(4000) > (80 - data.age.to_numpy()) / 100)
    readings = x[:, None] * rng.gamma(4, 1 / 4, (4000, 2))
    res = ds.DeconvMLE.from_replicates(readings, exog=data.age).fit()
    for age in (28, 50, 72):
        assert_near(res.given(age=age).get_prob(upper=0), (80 - age) / 100, 0.025)
    shares = [res.given(age=age).prob(upper=0) for age in np.arange(38, 43)]
    assert np.abs(np.diff(shares)).max() < 0.025


@pytest.mark.parametrize("count", [0, 2])
def test_a_group_without_events_has_a_rate_near_zero(count):
    rng = np.random.default_rng(13)
    group = pd.Series(np.arange(300) % 2, name="arm").astype("category")
    res = ds.DeconvMLE(rng.poisson(count * group.astype(int)), ds.Poisson(), exog=group).fit()
    lower, upper = res.given(arm=0).get_mean().conf_int()[0]
    assert lower < 1 / 150 < upper < 0.2


def test_an_unknown_error_is_learnt_from_the_residuals():
    data, rng = people(2000, 14)
    residuals = rng.exponential(10, 2000) + rng.normal(0, 7, 2000)
    data["w"] = mean_of(data.age, 0) + residuals
    res = fitted("w ~ age", data, ds.UnknownError())
    known = ds.DeconvMLE(130 + residuals, ds.UnknownError()).fit()
    assert_allclose(res.error.sd, known.error.sd, rtol=0.1)
    found, best = (part.get_quantile(LEVELS) for part in (res.given(age=60), known))
    assert_allclose(found.conf_int(), best.conf_int(), atol=1.5)
    with pytest.raises(ValueError, match="Give the error's sd"):
        fitted("w ~ age", data, ds.UnknownError(), censored=(120, None))


def test_covariates_that_explain_all_the_spread_leave_the_population_its_own():
    data, rng = people(200, 15)
    res = fitted("w ~ age", data.assign(w=0.5 * data.age + rng.normal(0, 5, 200)))
    assert res.given(age=50).get_std().conf_int()[0, 0] == 0
    assert res.get_std().conf_int()[0, 0] > 6


def test_clusters_that_are_high_in_both_covariate_and_residual_widen_the_population():
    rng = np.random.default_rng(16)
    cluster = np.arange(3000) // 30
    # The opposite slope within clusters keeps E unrelated to z overall.
    level, own = rng.normal(0, 0.5, 100)[cluster], rng.normal(size=3000)
    z, e = level + own, level - 0.25 * own + rng.normal(size=3000)
    w = z + e + rng.normal(0, 0.5, 3000)
    res = ds.DeconvMLE(w, ds.Normal(sd=0.5), exog=z, clusters=cluster).fit()
    assert_allclose(res.get_mean().se_mean, stats.sem(w.reshape(100, 30).mean(axis=1)), rtol=0.12)


def test_a_survey_s_long_table_of_skewed_days_with_zeros():
    data, rng = people(1200, 17)
    data = data.assign(psu=data.index // 30, weight=rng.uniform(1, 3, 1200))
    data["x"] = 10 * np.exp(0.02 * (data.age - 50)) * rng.gamma(3, 1 / 3, 1200)
    days = data.loc[data.index.repeat(3)].reset_index(names="id")
    days["w"] = days.x * (rng.random(3600) < 0.7) / 0.7 * rng.gamma(2, 0.5, 3600)
    options = {"subject": "id", "weights": "weight", "clusters": "psu"}
    res = fitted("w ~ age", days, None, **options)
    assert abs(res.params["age"] - 0.02) < 3 * res.bse["age"] < 0.008
    truth = 10 * np.exp(0.4) * stats.gamma(3, scale=1 / 3).ppf(LEVELS)
    # Nearly as precise as with the slope known, and every reading carried to that age.
    known = fitted("I(w * np.exp(0.02 * (70 - age)))", days, None, **options).get_quantile(LEVELS)
    assert_near(res.given(age=70).get_quantile(LEVELS), truth, 2 * known.se_mean)


def test_bands_keep_their_rows_where_the_fitted_mean_hardly_varies():
    data, rng = people(1500, 18)
    # The skew turns over with age, and the slope is too slight to tell any rows apart.
    age, e = np.tile(np.linspace(20, 80, 750), 2), 3 * SKEWED.rvs(1500, rng)
    data = data.assign(age=age, w=0.01 * age + np.where(age > 50, e, -e) + rng.normal(size=1500))
    res = fitted("w ~ age", data, ds.Normal(sd=1))
    assert res.summary().rows["Separate shapes by"] == "bands of the fitted mean"
    assert_allclose(res.mean(), data.w.mean(), atol=0.1)


def test_groups_with_their_own_shapes_share_their_clusters_errors():
    rng = np.random.default_rng(20)
    cluster, arm = np.arange(3000) // 30, np.arange(3000) % 3
    e = SKEWED.rvs(3000, rng) * np.where(arm == 1, -1, 1)
    w = e + rng.normal(0, 0.4, 100)[cluster] + rng.normal(0, 0.3, 3000)
    data = pd.DataFrame({"w": w, "arm": arm, "town": cluster})
    res = fitted("w ~ C(arm)", data, ds.Normal(sd=0.3), clusters="town")
    assert "Separate shapes by" in res.summary().rows
    means = w.reshape(100, 10, 3).mean(axis=1)
    assert_allclose(res.get_mean().se_mean, stats.sem(means.mean(axis=1)), rtol=0.2)
    difference = res.among(arm=0).get_mean() - res.among(arm=1).get_mean()
    assert_allclose(difference.se_mean, stats.sem(means[:, 0] - means[:, 1]), rtol=0.25)


@pytest.mark.parametrize(
    ("lost", "how", "formula"),
    [
        ("a", "missing", "w ~ age * C(town)"),
        ("b", "weightless", "w ~ age + town"),
        ("c", "blank", "w ~ town + age"),
    ],
)
def test_a_category_with_no_used_rows_is_as_if_it_were_absent(data, lost, how, formula, tmp_path):
    data = data[:150].assign(town=list("abc") * 50, weight=1.0, sd=5.0)
    column, value = {
        "missing": ("w", np.nan),
        "weightless": ("weight", 0),
        "blank": ("sd", np.inf),
    }[how]
    data.loc[data.town == lost, column] = value
    res, expected = (
        fitted(formula, rows, ds.Normal(sd="sd"), weights="weight")
        for rows in (data, data[data.town != lost])
    )
    pd.testing.assert_series_equal(res.params, expected.params, rtol=1e-2)
    assert np.isfinite(res.posterior_mean()).all()
    res.save(tmp_path / "fit")
    res, town = ds.load(tmp_path / "fit"), "b" if lost == "c" else "c"
    assert_allclose(*(fit.given(age=40, town=town).mean() for fit in (res, expected)), atol=0.1)
    assert lost not in res.by_group("town").town.tolist()
    with pytest.raises(ValueError, match="did not see"):
        res.given(age=40, town=lost)
    with pytest.raises(ValueError, match="collinear with age"):
        fitted(formula + " + I(2 * age)", data, ds.Normal(sd="sd"), weights="weight")


def test_exposures_that_follow_the_rate_do_not_bias_it():
    data, rng = people(1500, 21)
    e = rng.gamma(3, 1 / 3, 1500)
    data["years"] = 3 * e * rng.lognormal(0, 0.3, 1500)
    data["w"] = rng.poisson(data.years * np.exp(0.02 * data.age) * e)
    res = fitted("w ~ age", data, ds.Poisson(exposure="years"))
    assert_near(
        res.given(age=50).get_quantile(0.5), np.e * stats.gamma(3, scale=1 / 3).median(), 0.1
    )


def test_a_far_covariate_in_a_row_without_weight_changes_nothing():
    rng = np.random.default_rng(0)
    z = rng.normal(size=400)
    data = {"w": rng.poisson(np.exp(z)), "weight": 1.0 * (np.arange(400) > 0)}
    near, far = (
        ds.DeconvMLE.from_formula("w ~ z", data | {"z": own}, ds.Poisson(), weights="weight").fit()
        for own in (z, np.append(999.0, z[1:]))
    )
    assert far.params["z"] == pytest.approx(1, abs=0.1)
    assert far.params_table().to_numpy() == pytest.approx(near.params_table().to_numpy())
    assert far.among(z=(0, 9)).mean() == pytest.approx(near.among(z=(0, 9)).mean(), rel=1e-3)


@pytest.mark.parametrize(("scatter", "seed"), [(0.0, 0), (0.2, 4), (0.5, 4)])
def test_rows_whose_mean_is_next_to_zero_give_no_vast_tail(scatter, seed):
    rng = np.random.default_rng(seed)
    z = rng.normal(size=1000)
    x = np.maximum(0.5 + z + rng.normal(0, scatter, 1000), 0)
    res = ds.DeconvMLE(rng.normal(x, 0.3), ds.Normal(sd=0.3), exog=z, bounds=(0, None)).fit()
    assert res.mean() == pytest.approx(x.mean(), rel=0.1)
    assert res.quantile(0.9999) < 2 * x.max()

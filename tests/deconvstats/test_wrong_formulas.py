"""Groups and `given` where the formula does not describe the mean, against known truths."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy import stats

import deconvstats as ds

AGES = [20, 30, 40, 50, 60, 70, 80]


def people(n, seed):
    rng = np.random.default_rng(seed)
    return pd.DataFrame({"age": rng.uniform(20, 80, n), "sex": rng.choice(["f", "m"], n)}), rng


def fitted(data, x, rng, formula="w ~ age + C(sex)", **options):
    data["w"] = x + rng.normal(0, 4, len(data))
    return ds.DeconvMLE.from_formula(formula, data, ds.Normal(sd=4), **options).fit()


def arch(age, male):
    return 78 - ((age - 50) / 10) ** 2 + male * (3 + 0.25 * (age - 50))


@pytest.fixture(scope="module")
def arched():
    data, rng = people(3000, 0)
    data["mean"] = arch(data.age, data.sex == "m")
    return data, fitted(data, rng.normal(data["mean"], 8), rng)


def test_a_curve_and_an_interaction_reach_the_table_of_shares(arched):
    data, res = arched
    table = res.by_group({"sex": None, "age": AGES}, lower=80)
    truth = pd.Series(stats.norm.sf(80, data["mean"], 8)).groupby([data.sex, data.age // 10]).mean()
    assert (abs(table.estimate - truth.to_numpy()) < 3 * table.se).all()
    assert table.se.max() < 0.035
    assert res.prob(lower=80) == pytest.approx(stats.norm.sf(80, data["mean"], 8).mean(), abs=0.02)
    assert res.prob(lower=80) == pytest.approx(table.estimate @ table.nobs / 3000, abs=0.004)


def test_they_reach_given_and_the_saved_fit(arched, tmp_path):
    arched[1].save(tmp_path / "fit")
    res = ds.load(tmp_path / "fit")
    assert "residual sd, given(...) and the other" in " ".join(res.summary().notes)
    assert set(res.summary().rows["Added to the formula"].split(", ")) == {
        "curve(age)",
        "age:C(sex)",
    }
    for age, sex in ((22, "f"), (50, "f"), (78, "m")):
        part = res.given(age=age, sex=sex)
        assert part.mean() == pytest.approx(arch(age, sex == "m"), abs=1.2)
        assert part.std() == pytest.approx(8, abs=0.6)
    assert res.among(age=(20, 30)).prob(80) == arched[1].among(age=(20, 30)).prob(80)


def test_the_coefficients_are_still_the_formula_s(arched):
    data, res = arched
    matrix = np.column_stack([np.ones(len(data)), data.age, data.sex == "m"])
    assert list(res.params.index) == ["Intercept", "age", "C(sex)[T.m]"]
    assert (abs(res.params - np.linalg.lstsq(matrix, data.w)[0]) < res.bse).all()


def test_a_wrong_formula_s_coefficients_describe_all_rows_whatever_their_spread():
    data, rng = people(4000, 2)
    # The young vary least, and only among them are the men higher.
    gap = (data.sex == "m") * (50 - data.age) / 3
    res = fitted(data, rng.normal(100 + gap, data.age / 4), rng)
    plain = smf.ols("w ~ age + C(sex)", data).fit(cov_type="HC1")
    assert abs(res.params["C(sex)[T.m]"]) < 2.5 * res.bse["C(sex)[T.m]"]
    assert_allclose(res.bse, plain.bse[res.bse.index], rtol=0.05)
    assert (abs(res.params - plain.params) / res.bse).max() < 0.1


def test_a_group_that_no_term_describes_gets_its_own_level_and_spread():
    data, rng = people(4000, 1)
    odd = ((data.sex == "f") & data.age.between(48, 52)).to_numpy()
    x = rng.normal(60 + 0.3 * data.age + 4 * odd, np.where(odd, 16, 8))
    part = fitted(data, x, rng).among(sex="f", age=(48, 52))
    assert part.mean() == pytest.approx(x[odd].mean(), abs=1)
    assert part.std() == pytest.approx(x[odd].std(), rel=0.08)


def test_a_group_s_rate_is_its_own():
    data, rng = people(3000, 2)
    odd = ((data.sex == "m") & data.age.between(30, 35)).to_numpy()
    data["w"] = rng.poisson(np.exp(0.02 * data.age) * rng.gamma(5, 0.2, 3000) * (1 - 0.6 * odd))
    res = ds.DeconvMLE.from_formula("w ~ age + sex", data, ds.Poisson()).fit()
    assert res.among(sex="m", age=(30, 35)).mean() == pytest.approx(data.w[odd].mean(), rel=0.1)


@pytest.mark.parametrize("clustered", [False, True])
def test_groups_have_the_errors_of_their_own_rows_in_any_order(clustered):
    data, rng = people(3000, 3)
    data["town"], band = data.index // 50, (data.age // 20 - 1).astype(int)
    local = clustered * rng.normal(0, 3, (60, 3))[data.town, band]
    options = {"clusters": "town"} if clustered else {}
    res = fitted(data, rng.normal(60 + 0.1 * data.age + local, 8), rng, **options)
    assert "Added to the formula" not in res.summary().rows
    young, middle = (res.among(age=(age, age + 20)).get_mean() for age in (20, 40))
    scores = (data.w - data.w.groupby(band).transform("mean")) / band.map(band.value_counts())
    totals = (
        scores.groupby([data.town if clustered else data.index, band]).sum().unstack().fillna(0)
    )
    assert_allclose(middle.se_mean, np.linalg.norm(totals[1]), rtol=0.15)
    assert_allclose((middle - young).se_mean, np.linalg.norm(totals[1] - totals[0]), rtol=0.15)
    # Groups that share nearly all their rows share their errors too.
    assert (middle - res.among(age=(40, 59.5)).get_mean()).se_mean < 0.4 * middle.se_mean
    if not clustered:
        model = ds.DeconvMLE.from_formula("w ~ age + C(sex)", data[::-1], ds.Normal(sd=4))
        found = model.fit().among(age=(40, 60)).get_mean()
        assert_allclose(found.conf_int(), middle.conf_int(), atol=0.01)


def test_a_group_of_one_row_is_mostly_the_model_s():
    data, rng = people(500, 4)
    res = fitted(data, rng.normal(60 + 0.3 * data.age, 8), rng)
    row = data.iloc[np.argsort((data.w - 0.3 * data.age).to_numpy())[-12]]
    own, modelled = res.among(age=row.age), res.given(age=row.age, sex=row.sex)
    assert 0 < own.mean() - modelled.mean() < 0.1 * (row.w - modelled.mean())


def test_a_group_may_vary_where_the_others_do_not():
    data, rng = people(2000, 5)
    odd = data.age.between(50, 52).to_numpy()
    res = fitted(data, rng.normal(0.3 * data.age, 4 * odd), rng)
    assert res.among(age=(50, 52)).std() == pytest.approx(4, abs=2)
    assert res.among(age=(20, 40)).std() == pytest.approx(0.3 * 20 / 12**0.5, abs=0.4)

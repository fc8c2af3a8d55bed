"""A column that is not a reading is refused by name, and valid readings never are."""

import numpy as np
import pandas as pd
import pytest

import deconvstats as ds
from deconvstats.sample.stray_columns import check_columns


def people(n=300, seed=0):
    rng = np.random.default_rng(seed)
    z = rng.normal(size=n)
    return pd.DataFrame(
        {f"sbp{k}": np.round(125 + 18 * z + rng.normal(0, 6, n)) for k in (1, 2, 3)}
        | {
            "id": np.arange(1, n + 1),
            "code": 1000 + rng.permutation(3 * n)[:n],
            "age": np.round(50 + 7 * z + rng.normal(0, 13, n)),
            "sex": rng.integers(0, 2, n),
            "year": 2020,
            "kpa": (125 + 18 * z) / 75,
            "other": rng.normal(125, 19, n),
            "y": z + rng.normal(size=n),
        }
    )


@pytest.mark.parametrize("stray", ["id", "code", "age", "sex", "year", "kpa", "other"])
@pytest.mark.parametrize("place", [0, 2])
def test_a_stray_column_is_named(stray, place):
    names = ["sbp1", "sbp2"]
    names.insert(place, stray)
    with pytest.raises(ValueError, match=f"column '{stray}' does not measure .* Pass only the"):
        ds.DeconvMLE.from_replicates(people()[names])


@pytest.mark.parametrize("n", [10, 300, 20_000])
def test_an_id_beside_one_column_is_named_even_if_they_rise_together(n):
    table = people(n).sort_values("sbp1").assign(id=np.arange(n))[["sbp1", "id"]]
    with pytest.raises(ValueError, match=r"column 'id' .* it numbers the rows"):
        ds.DeconvKDE.from_replicates(table)


def test_every_model_checks_its_readings():
    data = people()
    table = data[["id", "sbp1", "sbp2"]]
    for make in (
        lambda: ds.DeconvCDF.from_replicates(table),
        lambda: ds.DeconvReg.from_replicates(table, data.y),
        lambda: ds.DeconvJoint.from_replicates({"sbp": table, "age": data.age}),
        lambda: ds.DeconvGLM.from_formula("y ~ sbp", data, {"sbp": ds.Replicates(list(table))}),
        lambda: ds.DeconvGLM.from_formula("y ~ sbp1", data, {"sbp1": ds.Replicates("id")}),
    ):
        with pytest.raises(ValueError, match="column 'id' does not measure"):
            make()


def test_two_quantities_with_two_readings_each_are_told_apart():
    data = people()
    table = data[["sbp1", "sbp2"]].assign(age1=data.age, age2=data.age + data.y)
    with pytest.raises(ValueError, match=r"column 'age1' does not .* Check 'age2' too"):
        ds.DeconvMLE.from_replicates(table)


def test_unnamed_and_further_columns_are_pointed_out():
    table = people()[["sbp1", "age", "sbp2", "sbp3", "sex"]].to_numpy()
    with pytest.raises(ValueError, match=r"column 1 does not .* as column 0: .* Check 4 too"):
        ds.DeconvMLE.from_replicates(table)


KINDS = {
    "shifted": lambda x, u, rng: x + 0.3 * u + 20 * np.arange(u.shape[1]),
    "unreliable": lambda x, u, rng: 0.05 * x + u + np.linspace(0, 3, u.shape[1]),
    "unequal": lambda x, u, rng: x + u * np.linspace(0.3, 1.5, u.shape[1]),
    "heavy": lambda x, u, rng: x + rng.standard_t(1.5, u.shape),
    "scaled": lambda x, u, rng: np.exp(2 * x + u) * np.linspace(1, 3, u.shape[1]),
    "mostly zero": lambda x, u, rng: np.exp(x + u + 4) * (rng.random(u.shape) < 0.2),
    "rare": lambda x, u, rng: 1.0 * (x + u > 3),
    "drifting": lambda x, u, rng: x + 0.5 * u.cumsum(axis=1),
    "ranks": lambda x, u, rng: 1.0 + (x + 3 * u).argsort(axis=0).argsort(axis=0),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("n", [4, 10, 30, 2000])
@pytest.mark.parametrize("k", [2, 3, 10])
def test_valid_readings_are_accepted(kind, n, k):
    rng = np.random.default_rng(n + k)
    for _ in range(5):
        table = KINDS[kind](rng.normal(size=(n, 1)), rng.normal(size=(n, k)), rng)
        check_columns(table, None, "the readings")
        check_columns(np.where(rng.random((n, k)) < 0.4, np.nan, table), None, "the readings")


@pytest.mark.parametrize("chosen", [(0.8, 1.0), (0.7, 0.8)])
@pytest.mark.parametrize("sd", [0.05, 1.0])
def test_only_chosen_subjects_may_be_read_again(chosen, sd):
    rng = np.random.default_rng(0)
    table = rng.normal(size=(4000, 1)) + rng.normal(0, sd, (4000, 3))
    low, high = np.quantile(table[:, 0], chosen)
    table[(table[:, 0] < low) | (table[:, 0] > high), 1:] = np.nan
    check_columns(table, None, "the readings")


def test_failed_readings_that_are_written_as_zero_may_all_be_in_one_column():
    rng = np.random.default_rng(0)
    week = rng.normal(rng.normal(120, 15, (1000, 1)), 6, (1000, 7))
    week[:300, -1] = 0
    assert ds.DeconvMLE.from_replicates(week).error.reading_sd == pytest.approx(6, rel=0.05)


@pytest.mark.parametrize("place", [0, 3])
@pytest.mark.parametrize("digits", [0, 1, 20])
@pytest.mark.parametrize("of", [["sbp1", "sbp2", "sbp3"], ["sbp2", "sbp3"]])
def test_a_mean_of_other_columns_is_named(of, digits, place):
    table = people()[["sbp1", "sbp2", "sbp3"]]
    table = table.mask(np.random.default_rng(0).random(table.shape) < 0.1)
    table.insert(place, "avg", table[of].mean(axis=1).round(digits))
    with pytest.raises(ValueError, match=f"column 'avg' is the mean of {str(of)[1:-1]}. It is no"):
        ds.DeconvMLE.from_replicates(table)


@pytest.mark.parametrize("width", [2, 40])
def test_a_copy_is_named(width):
    rng = np.random.default_rng(0)
    table = rng.normal(rng.normal(size=(100, 1)), 1, (100, width))
    with pytest.raises(ValueError, match=f"column {width} is a copy of 0"):
        ds.DeconvMLE.from_replicates(np.column_stack([table, table[:, 0]]))


@pytest.mark.parametrize("sd", [0, 0.02, 0.3, 1])
def test_rounded_readings_may_agree_exactly(sd):
    rng = np.random.default_rng(0)
    for n in (25, 60, 1000):
        check_columns(rng.normal(rng.normal(0, 10, (n, 1)), sd, (n, 4)).round(), None, "them")

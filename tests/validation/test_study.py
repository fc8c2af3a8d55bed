"""A seeded slice of the simulation study, and its stored results."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import deconvstats as ds
from deconvstats.bandwidth import SELECTORS
from validation.study import run, summary
from validation.study.__main__ import PAGE, main
from validation.study.run import Case

STORED = Path(__file__).parents[2] / "docs/evidence/images/study/summary.csv.gz"
SLICE = [Case(2, 100, "laplace", 10), Case(4, 100, "normal", 10)]


@pytest.fixture(scope="module")
def errors():
    return run.run(SLICE, samples=11)


@pytest.fixture(scope="module")
def stored():
    return pd.read_csv(STORED)


def test_workers_do_not_change_the_numbers(errors):
    again = run.run(SLICE, samples=2, jobs=2)
    pd.testing.assert_frame_equal(again, errors.query("sample < 2").reset_index(drop=True))


def test_shared_measurements_give_what_separate_fits_give():
    case, grid = SLICE[0], ds.simulate.density(2).grid()
    model = case.model(0)
    for reading, name, estimate in run.estimates(case, 0, grid):
        literal, bw = reading == "literal", SELECTORS[name]
        bw = replace(bw, safeguard=False) if literal and name in (*run.LOCAL, "cv") else bw
        expected = model.fit(bw, rng=case.seed(0, 1)).evaluate(grid, raw=literal)
        np.testing.assert_allclose(estimate, expected, atol=1e-6, err_msg=f"{reading} {name}")


def test_local_selectors_gain_and_only_the_literal_ones_blow_up(errors):
    table = summary.summarise(errors).query("selector in ['ebbsd1', 'ebbsi1', 'ipid1']")
    default, literal = (table[table["reading"] == name] for name in ("default", "literal"))
    assert default["gain"].mean() > 0.12
    assert default["largest_ase"].max() < 2
    assert literal["largest_ase"].max() > 10


def test_the_summary_of_known_errors():
    rows = [
        (*SLICE[0], sample, "default", name, ase)
        for name, values in {"pi": [1, 2, 4], "cv": [8, 1, 4]}.items()
        for sample, ase in enumerate(values)
    ]
    known = pd.DataFrame(rows, columns=[*Case._fields, "sample", "reading", "selector", "ase"])
    row = summary.summarise(known).set_index("selector").loc["cv"]
    expected = {"gain": 0, "worst": -np.log(8), "worst_sample": 0, "median_sample": 2}
    assert row[list(expected)].to_dict() == pytest.approx(expected)
    assert row["largest_ase"] == 2


@pytest.mark.parametrize("name", ["ebbsd1", "ipii1", "lsimex", "gsimex"])
def test_the_stored_worst_sample_still_has_its_gain(stored, name):
    row = summary.worst_samples(stored).loc["default", name]
    case, sample = Case(*row[list(Case._fields)]), row["worst_sample"]
    truth, model = ds.simulate.density(case.density), case.model(sample)
    grid = truth.grid()
    plug_in, local = (
        np.mean((case.fit(model, sample, bw).evaluate(grid) - truth.pdf(grid)) ** 2)
        for bw in ("pi", name)
    )
    assert np.log(plug_in / local) == pytest.approx(row["worst"], abs=0.02)


def test_figures_are_redrawn_from_the_stored_summary(tmp_path, capsys):
    with pytest.raises(SystemExit):
        main(["--redraw", "--output", str(tmp_path)])
    (tmp_path / STORED.name).write_bytes(STORED.read_bytes())
    main(["--redraw", "--output", str(tmp_path)])
    assert sorted(path.stem for path in tmp_path.glob("*.png")) == [f"figure{k}" for k in "123456"]
    printed = capsys.readouterr().out
    rows = [line for line in printed.splitlines() if line.startswith("|")]
    assert len(rows) > 40
    assert set(rows) <= set(PAGE.read_text().splitlines())

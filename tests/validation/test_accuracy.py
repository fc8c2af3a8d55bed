"""The comparison of estimators: its arithmetic, and the peers' record."""

import dataclasses

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import deconvstats as ds
from validation.accuracy import peers, shapes, tables
from validation.accuracy.measure import measure
from validation.accuracy.random_shapes import TUNING_SEED, kind, random_shapes
from validation.accuracy.trials import REPORT_SEED, Trial, trials
from validation.crosscheck.session import CrosscheckError
from validation.tables import fill

RUN = pd.DataFrame(
    {
        "density": ["normal"] * 4 + ["Gumbel"] * 2,
        "setting": ["a", "a", "a", "b", "a", "b"],
        "baseline": 1.0,
        "MLE": [0.0, 1.0, 50.0, 3.0, -1.0, 0.0],
        "adaptive": 0.0,
    }
)


def test_a_gain_is_the_median_over_samples_and_the_mean_over_settings():
    expected = {"normal": 2.0, "Gumbel": -0.5, "Paper's": 2.0, "Others": -0.5}
    assert tables.gains(RUN)["MLE"].to_dict() == expected


def test_kinds_of_random_shapes_count_by_their_shares():
    names = [kind(shape) for shape in random_shapes(20, TUNING_SEED)]
    run = pd.DataFrame({"density": names, "setting": "a", "adaptive": 0.0})
    run["MLE"] = 1.0 * (run["density"] == "random peaks")
    assert tables.gains(run)["MLE"]["Random"] == pytest.approx(6 / 20)


@pytest.mark.parametrize("shape", random_shapes(20, TUNING_SEED), ids=lambda shape: shape.name)
def test_a_random_shape_agrees_with_its_own_samples(shape):
    x, grid = shape.rvs(20_000, 0), shape.grid(4000)
    assert stats.kstest(x, shape.cdf).pvalue > 1e-4
    assert np.trapezoid(shape.pdf(grid), grid) == pytest.approx(0.998, abs=0.002)
    assert x.var() == pytest.approx(shape.variance, rel=0.2)


def test_random_shapes_follow_the_seed_and_not_the_count():
    few, many, other = (random_shapes(*each)[2].variance for each in [(3, 5), (9, 5), (3, 6)])
    assert few == many != other


def test_a_peer_that_fails_is_counted_and_left_out():
    errors = pd.DataFrame(dict.fromkeys(peers.CALLS, np.exp([-3, -1, np.nan, -1, 2, 2])))
    assert tables.with_peers(RUN, errors).loc["decon"].tolist() == [1.5, -2, -2, "1 of 6"]


def test_the_baseline_gets_the_same_wrong_error():
    trial = Trial(ds.simulate.density("normal"), 200, "normal", 0.25, rep=0, seed=0)
    w, x, error = trial.draw().w, trial.density.grid(), ds.Normal(sd=0.6)
    baseline = np.maximum(ds.DeconvKDE(w, error).fit().evaluate(x, raw=True), 0)
    estimates = np.array([baseline, ds.DeconvMLE(w, error).fit().evaluate(x)])
    kernel, likelihood = np.sum((estimates - trial.density.pdf(x)) ** 2, axis=1)
    gain = measure([trial], "an sd 20% too high")["MLE"].item()
    assert gain == pytest.approx(np.log(kernel / likelihood), abs=1e-6)


def test_the_record_belongs_to_the_samples_that_are_drawn():
    chosen = trials(shapes.PAPER + shapes.HELD_OUT, 1, REPORT_SEED)
    assert list(peers.replay(chosen).index) == [trial.key for trial in chosen]
    impostor = dataclasses.replace(shapes.PAPER[1], name=chosen[0].density.name)
    with pytest.raises(CrosscheckError, match="samples differ"):
        peers.replay([dataclasses.replace(chosen[0], density=impostor)])


def test_only_marked_tables_are_replaced(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("| kept |\n\n<!-- table: new -->\n\n| old |\n| --- |\n\nText\n")
    fill(page, {"new": pd.DataFrame({"gain": [0.126]}, ["MLE"])})
    table = "|  | gain |\n| --- | ---: |\n| MLE | 0.13 |"
    assert page.read_text() == f"| kept |\n\n<!-- table: new -->\n\n{table}\n\nText\n"

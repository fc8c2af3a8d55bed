"""Scenarios from other seeds, each of which mixes features that are easy to get wrong together."""

import pytest

from validation.realistic import scoring, summary
from validation.realistic.scenarios import SEEDS, Scenario

#: Each scenario's seed and number, the samples to draw, and words of its description.
MIXES = [
    (7003, 9, 12, "exact zeros; ceiling, undeclared"),
    (7003, 37, 6, "spike on a bound; sds rising with X"),
    (7007, 30, 8, "spike on a bound; sd a function of the level; detection limit"),
    (7005, 39, 4, "sds from the reading; ceiling"),
    (7006, 45, 2, "gap; sds proportional to X; heaped"),
    (7012, 23, 12, "heavy right tail; Laplace error; rounded but for a few rows; half the"),
]


@pytest.mark.parametrize(("seed", "number", "samples", "kinds"), MIXES)
def test_intervals_cover_and_the_estimate_is_no_worse_than_naive(
    monkeypatch, seed, number, samples, kinds
):
    monkeypatch.setitem(SEEDS, str(seed), seed)
    scenario = Scenario(str(seed), number)
    assert kinds in scenario.description
    cells = summary.by_scenario(scoring.score(scenario, {"MLE": scoring.MODELS["MLE"]}, samples))
    assert cells["coverage"].min() >= summary.WORST_COVERAGE
    assert cells["ratio"].max() <= summary.WORST_RATIO
    assert not cells["failures"].any()

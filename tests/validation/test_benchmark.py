"""The benchmark's bookkeeping. No test here depends on a time."""

import math
import re

import pytest

from validation.benchmark import __main__ as command
from validation.benchmark import measure, report
from validation.benchmark.jobs import JOBS
from validation.benchmark.measure import Cost, Task
from validation.benchmark.targets import TARGETS, Target

OURS, THEIRS = JOBS["bw=pi"].at(500), Task("decon", "f(w)", 500)


@pytest.mark.parametrize(
    ("bound", "ours", "value", "verdict"),
    [
        ({"least": 3}, 2.0, 4.0, "met"),
        ({"least": 5}, 2.0, 4.0, "MISSED"),
        ({"most": 0.5}, 2.0, 0.25, "met"),
        ({"most": 0.2}, 2.0, 0.25, "MISSED"),
        ({"least": 3}, math.nan, math.nan, "MISSED"),
    ],
)
def test_a_ratio_is_judged_the_right_way_round(bound, ours, value, verdict):
    target, costs = Target("bw=pi", 500, "", THEIRS, **bound), {OURS: Cost(ours), THEIRS: Cost(8.0)}
    assert target.value(costs) == pytest.approx(value, nan_ok=True)
    assert target.verdict(costs) == verdict
    assert target.verdict({OURS: Cost(ours)}) == "not run"


def test_every_task_compiles_and_has_a_runner():
    tasks = [task for job in JOBS.values() for task in report.tasks_of(job, 500)]
    in_python = (measure.PYTHON, measure.BASELINE, measure.BOVY)
    for task in tasks + [task for target in TARGETS for task in target.tasks]:
        assert task.runner in (*in_python, *report.INTERFACES, *measure.R_PEERS)
        if task.runner in in_python:
            compile(task.code, "job", "eval")


def test_a_run_fills_the_page_and_names_what_it_skipped(tmp_path, monkeypatch):
    page = tmp_path / "speed.md"
    page.write_text(command.PAGE.read_text())
    monkeypatch.setattr(command, "PAGE", page)
    monkeypatch.setattr(measure, "installed", lambda baseline: {measure.PYTHON: "3"})
    assert command.main(["--jobs", "bw=pi", "--sizes", "500", "--write"]) == 0
    text = page.read_text()
    assert re.search(r"^\| bw=pi \| [\d.,]+ \|  \|  \|  \|  \|  \|$", text, re.MULTILINE)
    assert "| decon | Skipped: not installed |" in text
    assert "| not run |" in text

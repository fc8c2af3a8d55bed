"""The measured costs, as the tables of the page."""

import math
from collections.abc import Iterable, Mapping

import pandas as pd

from validation.benchmark.jobs import Job
from validation.benchmark.measure import PLAIN_R, PYTHON, RPY2, TRACED_ROWS, Cost, Task
from validation.benchmark.targets import Target

INTERFACES = (PYTHON, RPY2, PLAIN_R)


def figure(value: float) -> str:
    if math.isnan(value):
        return ""
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 10 else f"{value:.2f}"


def tasks_of(job: Job, n: int) -> list[Task]:
    """What one row of a table needs."""
    n = min(n, job.largest)
    theirs = [job.peer.at(n)] if job.peer and n <= job.peer.largest else []
    return [*(job.at(n, name) for name in INTERFACES), *theirs]


def of_size(jobs: Iterable[Job], size: int, costs: Mapping[Task, Cost]) -> pd.DataFrame:
    rows = {}
    for job in jobs:
        n = min(size, job.largest)
        label = job.label if n == size else f"{job.label} (n = {n:,})"
        ours = costs.get(job.at(n), Cost())
        theirs = costs.get(job.peer.at(n), Cost()).seconds if job.peer else math.nan
        times = {name: costs.get(job.at(n, name), Cost()).seconds for name in INTERFACES}
        rows[label] = {f"{name} (ms)": figure(1e3 * time) for name, time in times.items()} | {
            "Peer": job.peer.package if job.peer and theirs > 0 else "",
            "Its time (ms)": figure(1e3 * theirs),
            "Times as fast": figure(theirs / ours.seconds),
        }
        if size >= TRACED_ROWS:
            rows[label]["Peak (MB)"] = figure(ours.megabytes)
    return pd.DataFrame(rows).T.rename_axis("Job")


def of_targets(targets: Iterable[Target], costs: Mapping[Task, Cost]) -> pd.DataFrame:
    def row(target: Target) -> list[str]:
        bound = f"at least {target.least:,g}" if target.least else ""
        bound = f"at most {target.most:,g}" if target.most < math.inf else bound
        found = figure(target.value(costs))
        return [target.job, f"{target.n:,}", target.what, found, bound, target.verdict(costs)]

    columns = ["Job", "n", "Measure", "Found", "Target", "Verdict"]
    return pd.DataFrame(map(row, targets), columns=columns).set_index("Job")

"""Time the jobs and check the targets of the speed page. A miss or a failure exits with 1."""

import argparse
import math
import os
import platform
import sys
import tempfile
from pathlib import Path

import pandas as pd

from validation import tables
from validation.benchmark import measure, report
from validation.benchmark.jobs import JOBS
from validation.benchmark.targets import TARGETS

PAGE = Path(__file__).parents[2] / "docs" / "evidence" / "speed.md"
SIZES = {"small": 500, "large": 1_000_000}
_OPTIONAL = (measure.RPY2, measure.PLAIN_R, measure.BASELINE, measure.BOVY, *measure.R_PEERS)


def _options(arguments: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m validation.benchmark", description=__doc__)
    add = parser.add_argument
    add("--jobs", nargs="+", choices=JOBS, metavar="JOB", help="labels from the tables")
    add("--sizes", nargs="+", type=int, help="only these numbers of rows, in targets too")
    add("--without", nargs="+", choices=_OPTIONAL, default=[], help="interfaces or peers to skip")
    add("--baseline", type=Path, help=f"a checkout of version {measure.BASELINE}")
    add("--workers", type=int, default=2, help="timers that run at once, each on one core")
    add("--write", action="store_true", help="put the tables in the page, in place of its own")
    options = parser.parse_args(arguments)
    if options.baseline and not (options.baseline / "deconvstats").is_dir():
        parser.error(f"{options.baseline} has no folder deconvstats. Give a checkout's root.")
    return options


def _other(folder: Path) -> pd.DataFrame:
    mapped = measure.mapped_fit(10**8, folder)
    rows = {
        "Seconds for a default fit of 100 million memory-mapped rows": mapped.seconds,
        "Its peak MB": mapped.megabytes,
        "Time to import, over that of NumPy and pandas": measure.import_ratio(folder),
    }
    return pd.Series(rows).map(report.figure).to_frame("Found")


def main(arguments: list[str] | None = None) -> int:
    options = _options(arguments)
    labels, sizes = options.jobs or list(JOBS), options.sizes or list(SIZES.values())
    jobs = [JOBS[label] for label in labels]
    targets = [t for t in TARGETS if t.job in labels and t.n in (options.sizes or [t.n])]
    tasks = {task for job in jobs for n in sizes for task in report.tasks_of(job, n)}
    tasks |= {task for target in targets for task in target.tasks}

    versions = measure.installed(options.baseline) | dict.fromkeys(options.without, "")
    setup = {"Machine": f"{platform.system()} on {platform.machine()}, {os.cpu_count()} cores"}
    for runner in sorted({task.runner for task in tasks}):
        why = "left out" if runner in options.without else "not installed"
        setup[runner] = versions.get(runner) or f"Skipped: {why}"
        print(f"{runner}: {setup[runner]}", file=sys.stderr)
    with tempfile.TemporaryDirectory() as name:
        usable = [task for task in tasks if versions.get(task.runner)]
        costs = measure.run(usable, Path(name), options.workers, options.baseline)
        found = {"targets": report.of_targets(targets, costs)}
        titles = {n: title for title, n in SIZES.items()}
        found |= {titles.get(n, f"n = {n:,}"): report.of_size(jobs, n, costs) for n in sizes}
        if not (options.jobs or options.sizes):
            found["other"] = _other(Path(name))
    found["setup"] = pd.Series(setup).to_frame("Version")
    for title, table in found.items():
        print(f"### {title}\n\n{tables.markdown(table)}\n")
    if options.write:
        tables.fill(PAGE, found)
    failed = [task for task, cost in costs.items() if math.isnan(cost.seconds)]
    for task in failed:
        print(f"Failed in {task.runner} at n = {task.n:,}: {task.code}", file=sys.stderr)
    return int(bool(failed) or any(target.verdict(costs) == "MISSED" for target in targets))


if __name__ == "__main__":
    sys.exit(main())

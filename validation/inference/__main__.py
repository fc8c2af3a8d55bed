"""Print the tables of docs/evidence/cdf.md and docs/evidence/intervals.md."""

import argparse
from collections.abc import Callable
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from tqdm import tqdm

from validation.inference import cdf_error, coverage

parser = argparse.ArgumentParser(prog="python -m validation.inference", description=__doc__)
parser.add_argument("table", nargs="?", choices=["accuracy", "coverage"], help="default: both")
parser.add_argument("--samples", type=int, default=200, help="samples per case")
parser.add_argument("--jobs", type=int, default=-1, help="worker processes")
options = parser.parse_args()


def run(function: Callable[..., Any], tasks: list[tuple[Any, ...]]) -> Any:
    results = Parallel(options.jobs, return_as="generator")(
        delayed(function)(*task, options.samples) for task in tasks
    )
    return np.array(list(tqdm(results, total=len(tasks))))


def print_table(columns: list[str], labels: list[str], values: Any) -> None:
    print(f"| | {' | '.join(columns)} |\n|---{'|--:' * len(columns)}|")
    for label, row in zip(labels, values, strict=True):
        print(f"| {label} | {' | '.join(f'{value:.2f}' for value in row)} |")
    print()


if options.table != "coverage":
    tasks = [(truth, *setting) for truth in cdf_error.DENSITIES for setting in cdf_error.SETTINGS]
    ratios = run(cdf_error.mise_ratio, tasks).reshape(len(cdf_error.DENSITIES), -1)
    print_table(
        [f"n = {n:,}, {family}" for n, family in cdf_error.SETTINGS],
        [truth.name for truth in cdf_error.DENSITIES],
        ratios,
    )
    print(f"Geometric mean {np.exp(np.log(ratios).mean()):.2f}, largest {ratios.max():.2f}\n")
if options.table != "accuracy":
    shares = run(coverage.coverage, [(case,) for case in coverage.CASES])
    print_table(coverage.KINDS, [case.label for case in coverage.CASES], shares)

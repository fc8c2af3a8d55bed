"""Best times and peak memory, in Python and in each kind of R process."""

import os
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

import deconvstats as ds
from rbridge import PACKAGE
from validation.benchmark import data

#: Code and a sample size.
Task = tuple[str, int]


def best_seconds(call: Callable[[], Any]) -> float:
    """The same rule as in measure.R."""
    times: list[float] = []
    while sum(times) < 4 and (len(times) < 2 or sum(times[1:]) < 0.25):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def peak_megabytes(call: Callable[[], Any]) -> float:
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


_columns = lru_cache(maxsize=1)(data.columns)


def in_python(tasks: list[Task], folder: Path) -> tuple[dict[Task, float], dict[Task, float]]:
    """Seconds and megabytes."""
    seconds, megabytes = {}, {}
    for code, n in tqdm(sorted(set(tasks), key=lambda task: task[::-1]), "Python"):
        scope = {"ds": ds, "np": np, "normal": ds.Normal(sd=data.SD), "path": folder / "saved"}
        call = eval(f"lambda: {code}", scope | _columns(n))
        seconds[code, n], megabytes[code, n] = best_seconds(call), peak_megabytes(call)
    return seconds, megabytes


def in_r(interface: str, tasks: list[Task], folder: Path) -> dict[Task, float]:
    """Seconds through "rpy2", in plain "R" with our package, or for the "peers"."""
    print(f"Timing {interface}", file=sys.stderr)
    for n in {n for _, n in tasks}:
        data.write(n, folder)
    pd.DataFrame(sorted(set(tasks)), columns=["code", "n"]).to_csv(folder / "jobs.csv", index=False)
    script = [str(Path(__file__).with_name("measure.R")), str(folder)]
    commands = {
        "rpy2": [sys.executable, "-m", "rbridge", *script],
        "R": ["Rscript", *script, "deconvstats"],
        "peers": ["Rscript", *script, *sorted({code.split("::")[0] for code, _ in tasks})],
    }
    environment = dict(os.environ)
    if interface == "R":
        environment |= {"R_LIBS": str(_installed(folder)), "RETICULATE_PYTHON": sys.executable}
    subprocess.run(commands[interface], check=True, stdout=subprocess.DEVNULL, env=environment)
    times = pd.read_csv(folder / "times.csv")
    return dict(zip(zip(times["code"], times["n"], strict=True), times["seconds"], strict=True))


@cache
def _installed(folder: Path) -> Path:
    (library := folder / "library").mkdir()
    command = ["R", "CMD", "INSTALL", f"--library={library}", str(PACKAGE)]
    subprocess.run(command, check=True, capture_output=True)
    return library


def import_ratio(folder: Path) -> float:
    """`import deconvstats` over importing what a default fit needs, which is no part of scipy."""
    code = (
        "from time import perf_counter as now; a = now(); import numpy, pandas; b = now(); "
        "import deconvstats; print((now() - a) / (b - a))"
    )
    # As when installed, modules load from bytecode, which the first run writes.
    env = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(folder)}
    runs = [subprocess.check_output([sys.executable, "-c", code], env=env) for _ in range(10)]
    return float(np.median([float(run) for run in runs[1:]]))


def mapped_fit(n: int, folder: Path) -> tuple[float, float]:
    """Seconds and megabytes for a default fit of a memory-mapped array."""
    values = np.memmap(folder / "mapped", np.float64, "w+", shape=n)
    rng = np.random.default_rng(n)
    for part in np.split(values, n // 1_000_000):
        part[:] = rng.gamma(4, size=len(part)) + rng.normal(0, data.SD, len(part))

    def fit() -> Any:
        return ds.DeconvKDE(values, ds.Normal(sd=data.SD)).fit().density

    return best_seconds(fit), peak_megabytes(fit)

"""Runs the timers, each in a process of its own, and says what is installed."""

import importlib.util
import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import deconvstats as ds
from rbridge import PACKAGE
from validation.benchmark import data
from validation.benchmark.timer import cost

PYTHON, RPY2, PLAIN_R, BASELINE, BOVY = (
    "Python",
    "rpy2",
    "Plain R",
    "0.1.0",
    "extreme_deconvolution",
)
R_PEERS = ("decon", "deconvolve", "deconvolveR", "ashr", "ebnm", "metafor", "mecor", "simex")
#: Memory is measured from this many rows. Below that it is slight.
TRACED_ROWS = 100_000
_HERE = Path(__file__).parent


class Task(NamedTuple):
    #: One of our interfaces, the baseline, or a peer's package.
    runner: str
    code: str
    n: int


class Cost(NamedTuple):
    seconds: float = np.nan
    megabytes: float = np.nan


def installed(baseline: Path | None) -> dict[str, str]:
    """The runners that can be used, with their versions."""
    found = {PYTHON: f"{platform.python_version()}, with NumPy {np.__version__}"}
    if baseline:
        found[BASELINE] = "a checkout"
    if importlib.util.find_spec(BOVY):
        found[BOVY] = "Bovy's C code"
    if shutil.which("Rscript"):
        code = "p <- installed.packages(); cat(paste(p[, 'Package'], p[, 'Version']), sep = '\\n')"
        lines = subprocess.check_output(["Rscript", "-e", code], text=True).splitlines()
        packages = dict(line.split() for line in reversed(lines))
        found |= {name: packages[name] for name in R_PEERS if name in packages}
        if importlib.util.find_spec("rpy2"):
            found[RPY2] = f"R {packages['base']}"
        if "reticulate" in packages:
            found[PLAIN_R] = f"R {packages['base']}, with reticulate {packages['reticulate']}"
    return found


def run(
    tasks: Collection[Task], folder: Path, workers: int = 1, baseline: Path | None = None
) -> dict[Task, Cost]:
    """A task that fails has a cost of NaN."""
    for n in {task.n for task in tasks}:
        data.write(n, [task.code for task in tasks if task.n == n], folder)
    # The longest come first, so that the workers end together.
    order = dict.fromkeys(["deconvolve", PYTHON, BOVY, RPY2, PLAIN_R, *R_PEERS, BASELINE])
    groups = [own for name in order if (own := [task for task in tasks if task.runner == name])]
    with ThreadPoolExecutor(workers) as pool:
        parts = pool.map(lambda own: _timed(own, folder, baseline), groups)
        return dict(item for part in parts for item in part.items())


def _timed(tasks: list[Task], folder: Path, baseline: Path | None) -> dict[Task, Cost]:
    runner, tasks = tasks[0].runner, sorted(tasks, key=lambda task: (task.n, task.code))
    print(f"Timing {runner}: {len(tasks)} tasks", file=sys.stderr)
    table, frame = folder / f"{runner}.csv", pd.DataFrame(tasks)
    frame.assign(traced=(frame["n"] >= TRACED_ROWS) & (runner == PYTHON)).to_csv(table, index=False)
    env = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "TQDM_DISABLE": "1"}

    def put_first(variable: str, path: Path) -> None:
        env[variable] = os.pathsep.join(filter(None, [str(path), env.get(variable)]))

    put_first("PYTHONPATH", baseline if baseline and runner == BASELINE else _HERE.parents[1])
    command: list[str | Path] = ["Rscript", _HERE / "timer.R", table, runner]
    if runner in (PYTHON, BASELINE, BOVY):
        command = [sys.executable, _HERE / "timer.py", table]
    elif runner == RPY2:
        command = [sys.executable, "-m", "rbridge", _HERE / "timer.R", table]
    elif runner == PLAIN_R:
        (library := folder / "library").mkdir()
        install = ["R", "CMD", "INSTALL", f"--library={library}", str(PACKAGE)]
        subprocess.run(install, capture_output=True, env=env)
        env["RETICULATE_PYTHON"] = sys.executable
        put_first("R_LIBS", library)
        command[-1] = "deconvstats"
    subprocess.run(command, stdout=subprocess.DEVNULL, env=env)
    costs = pd.read_csv(table).reindex(columns=Cost._fields).to_numpy(np.float64).tolist()
    return {task: Cost(*row) for task, row in zip(tasks, costs, strict=True)}


def import_ratio(folder: Path) -> float:
    """`import deconvstats` over importing what a default fit needs, which is no part of scipy."""
    code = (
        "from time import process_time as now; a = now(); import numpy, pandas; b = now(); "
        "import deconvstats; print((now() - a) / (b - a))"
    )
    # As when installed, modules load from bytecode, which the first run writes.
    env = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(folder)}
    runs = [subprocess.check_output([sys.executable, "-c", code], env=env) for _ in range(10)]
    return float(np.median([float(run) for run in runs[1:]]))


def mapped_fit(n: int, folder: Path) -> Cost:
    """A default fit of a memory-mapped array."""
    values = np.memmap(folder / "mapped", np.float64, "w+", shape=n)
    rng = np.random.default_rng(n)
    for part in np.split(values, n // 1_000_000):
        part[:] = rng.gamma(4, size=len(part)) + rng.normal(0, data.SD, len(part))

    def fit() -> Any:
        return ds.DeconvKDE(values, ds.Normal(sd=data.SD)).fit().density

    return Cost(*cost(fit, traced=True))

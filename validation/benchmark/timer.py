"""Adds the seconds, and the megabytes where asked, to each row of a table of Python code.

It runs as a script, with the table's path as its argument, so that it can time any release.
"""

import math
import sys
import time
import tracemalloc
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import deconvstats as ds

# A call that takes this many seconds is not repeated. Quicker ones are, for the second figure.
_SLOW, _REPEATED = 3.0, 0.25


def cost(call: Callable[[], Any], traced: bool) -> tuple[float, float]:
    """The best seconds, and if `traced` the first call's peak megabytes."""

    def seconds() -> float:
        start = time.process_time()
        call()
        return time.process_time() - start

    if traced:
        tracemalloc.start()
    try:
        times, peak = [seconds()], tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    # The first call may load code, so it stands alone only if it is too slow to repeat. Tracing
    # slows it several times over.
    while (sum(times) < _SLOW and sum(times[1:]) < _REPEATED) or len(times) <= traced:
        times.append(seconds())
    return min(times), peak / 1e6 if traced else math.nan


def extreme_deconvolution(w: Any, cov: Any) -> int:
    """The number of components, from 1 to 6, that BIC picks among Bovy's fits from k-means."""
    from extreme_deconvolution import extreme_deconvolution as fit  # type: ignore[import-not-found]
    from scipy.cluster.vq import kmeans2

    (n, d), scores = w.shape, []
    for count in range(1, 7):
        means, labels = kmeans2(w, count, minit="++", seed=0)
        groups = [w[labels == k] for k in range(count)]
        covs = np.array([np.cov((each if len(each) > d + 1 else w).T) for each in groups])
        llf = n * fit(w, cov, np.bincount(labels, minlength=count) / n, means, covs)
        scores.append((count * (d + 1) * (d + 2) // 2 - 1) * math.log(n) - 2 * llf)
    return 1 + int(np.argmin(scores))


def _data(folder: Path) -> dict[str, Any]:
    arrays = {}
    for file in folder.iterdir():
        name, *shape = file.name.split(".")
        values = np.fromfile(file).reshape([int(size) for size in shape], order="F")
        arrays[name] = np.ascontiguousarray(values)
    return arrays


def main(table: Path) -> None:
    from statsmodels.genmod import families

    tasks = pd.read_csv(table).assign(seconds=math.nan, megabytes=math.nan)
    scope = globals() | {"normal": ds.Normal(sd=1.0), "families": families}
    scope["path"] = table.with_suffix(".saved")
    for n in tasks["n"].unique():
        arrays = _data(table.with_name(str(n)))
        for row in tasks.index[tasks["n"] == n].tolist():
            code, traced = str(tasks.at[row, "code"]), bool(tasks.at[row, "traced"])
            try:
                found = cost(eval(f"lambda: {code}", scope | arrays), traced)
                tasks.at[row, "seconds"], tasks.at[row, "megabytes"] = found
            except Exception as error:  # One failure must not cost the whole run.
                print(f"Failed at n = {n}: {code}: {error!r}", file=sys.stderr)
            tasks.to_csv(table, index=False)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(Path(sys.argv[1]))

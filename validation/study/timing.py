"""What each selector costs next to the plug-in: `python -m validation.study.timing`."""

import time
import timeit
from functools import partial

import pandas as pd

import deconvstats as ds
from validation.study.run import LOCAL

# Sample size: how many repeats the best time is taken from.
_SIZES = {500: 9, 100_000: 3, 1_000_000: 3}
_SETTINGS = [(3, "laplace"), (3, "normal"), (8, "laplace"), (8, "normal")]


def _fit(data: ds.simulate.Simulation, name: str) -> None:
    ds.DeconvKDE(data.w, data.error).fit(name, rng=0)


def timings() -> pd.DataFrame:
    """The CPU time from array to fitted density, in milliseconds."""
    times = {}
    for n, repeats in _SIZES.items():
        for density, error in _SETTINGS:
            data = ds.simulate.sample(density, n, error, rng=0)
            for name in ("pi", *LOCAL, "gsimex"):
                timer = timeit.Timer(partial(_fit, data, name), timer=time.process_time)
                slow = "simex" in name and n > 500
                times[n, density, error, name] = 1000 * min(timer.repeat(1 if slow else repeats, 1))
    return pd.Series(times).unstack().rename_axis(["n", "density", "error"])


if __name__ == "__main__":
    table = timings()
    print("Milliseconds", table.round(1).to_string(), sep="\n")
    print("Multiples of the plug-in", table.div(table["pi"], axis=0).round(1).to_string(), sep="\n")

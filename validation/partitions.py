"""Fit rows that Dask generates lazily, and report the peak memory of its one worker."""

import argparse
import resource
from typing import Any

import dask.array
import distributed
import numpy as np

import deconvstats as ds
from deconvstats._arrays import Floats

SIDE = 2000
PARTITION = SIDE**2


def normal_rows(block_id: tuple[int]) -> Floats:
    """All sums of two sets of draws. Drawing each row would take longer than fitting it."""
    first, second = np.random.default_rng(block_id).normal(0, 0.5**0.5, (2, SIDE))
    return np.asarray(np.add.outer(first, second)).ravel()


def peak_megabytes() -> float:
    """Of this process, on Linux."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m validation.partitions", description=__doc__)
    parser.add_argument("model", choices=["DeconvKDE", "DeconvCDF", "DeconvMLE"])
    parser.add_argument("--rows", type=float, default=1e9)
    parser.add_argument("--per-row", action="store_true", help="with sds and weights")
    options = parser.parse_args()
    da: Any = dask.array
    chunks = (PARTITION,) * round(options.rows / PARTITION)
    z, sd, weights = da.map_blocks(normal_rows, chunks=(chunks,), meta=np.empty(0)), 0.5, None
    if options.per_row:
        rng = da.random.default_rng(0)
        sd, weights = (rng.uniform(*ends, len(z), PARTITION) for ends in ((0.3, 0.7), (1, 3)))
    local: Any = distributed
    place = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with local.Client(n_workers=1, threads_per_worker=1, **place) as client:
        w = z * (1 + sd**2) ** 0.5  # X is standard normal.
        res = getattr(ds, options.model)(w, ds.Normal(sd=sd), weights=weights).fit()
        (worker,) = client.run(peak_megabytes).values()
        print(f"{res.nobs:,} rows: worker {worker:.0f} MB, client {peak_megabytes():.0f}.")


if __name__ == "__main__":
    main()

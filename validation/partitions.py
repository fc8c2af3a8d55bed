"""Fit rows that Dask generates lazily, and report the peak memory of its one worker."""

import argparse
import resource
import time
from typing import Any

import dask.array
import distributed

import deconvstats as ds

PARTITION = 4_000_000


def usage() -> tuple[float, float]:
    """This process's peak memory in megabytes, on Linux, and its CPU seconds."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000, time.process_time()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m validation.partitions", description=__doc__)
    parser.add_argument("--rows", type=float, default=1e9)
    parser.add_argument("--per-row", action="store_true", help="with sds and weights")
    options = parser.parse_args()
    da: Any = dask.array
    rng, size = da.random.default_rng(0), {"size": int(options.rows), "chunks": PARTITION}
    sd, weights = 0.5, None
    if options.per_row:
        sd, weights = rng.uniform(0.3, 0.7, **size), rng.uniform(1, 3, **size)
    # X is standard normal.
    w = rng.standard_normal(**size) * (1 + sd**2) ** 0.5
    local: Any = distributed
    place = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with local.Client(n_workers=1, threads_per_worker=1, **place) as client:
        for model in (ds.DeconvKDE, ds.DeconvMLE):
            density = model(w, ds.Normal(sd=sd), weights=weights).fit().evaluate(0)
            ((peak, seconds),) = client.run(usage).values()
            print(
                f"{model.__name__}: density at 0 is {density:.5f} (true 0.39894). So far the "
                f"worker took {peak:.0f} MB and {seconds:.0f} s, the client {usage()[0]:.0f} MB.",
                flush=True,
            )


if __name__ == "__main__":
    main()

"""Print the tables of docs/evidence/joint.md."""

import argparse
import itertools
import resource
import time

import numpy as np
import pandas as pd

import deconvstats as ds
from deconvstats._arrays import Floats
from validation.joint import coverage, peer, readings, shapes


def timed(w: Floats, cov: Floats) -> tuple[ds.DeconvJointResults, float]:
    start = time.process_time()
    res = ds.DeconvJoint(w, ds.MultivariateNormal(cov=cov)).fit()
    return res, time.process_time() - start


def accuracy() -> None:
    timed(*shapes.sample("normal", 50, 0))  # Imports are not timed.
    rows = []
    for record in peer.RECORDS:
        name, n = record["shape"], record["n"]
        res, seconds = timed(*shapes.sample(name, n, record["seed"]))
        estimates = shapes.Shape(res.rvs, res.evaluate), peer.estimate(record)
        errors = [1000 * shapes.squared_error(shapes.SHAPES[name], each) for each in estimates]
        gap = abs(peer.llf(record) / record["llf"] - 1)
        rows.append([name, n, *errors, seconds, record["seconds"], gap])
    columns = ["shape", "n", "ours", "theirs", "our seconds", "their seconds", "llf gap"]
    frame = pd.DataFrame(rows, columns=columns)
    table = frame.groupby(["shape", "n"], sort=False).mean()
    table["ratio"] = table["ours"] / table["theirs"]
    table["speed"] = table["their seconds"] / table["our seconds"]
    print(table.to_string(float_format="{:.3g}".format))
    held_out = table["ratio"][table.index.isin(shapes.HELD_OUT, level="shape")]
    print(f"Geometric mean on the held-out shapes: {np.exp(np.log(held_out).mean()):.2f}")


def intervals(samples: int, sizes: list[int]) -> None:
    print(", ".join(coverage.KINDS))
    for n in sizes:
        for name in shapes.HELD_OUT:
            errors = np.array([coverage.errors(name, n, seed) for seed in range(samples)])
            print(f"{name}, n = {n:,}:", (abs(errors) <= 1).mean(axis=0).round(2), flush=True)


def recorded(seeds: range, sizes: list[int]) -> None:
    for n in sizes:
        cases = itertools.product(readings.KINDS, readings.COPULAS, [n], seeds)
        scores = pd.concat(itertools.starmap(readings.scored, cases))
        for by in ("kind", "copula"):
            print(f"n = {n:,}", readings.table(scores, by).round(3).to_string(), sep="\n")


def scaling(sizes: list[int]) -> None:
    for n in sizes:
        seconds = timed(*shapes.sample("two normals", n, 0))[1]
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(f"n = {n:,}: {seconds:.1f} s, and at most {peak:.0f} MB so far", flush=True)


parser = argparse.ArgumentParser(prog="python -m validation.joint", description=__doc__)
parser.add_argument("table", choices=["accuracy", "coverage", "readings", "scaling"])
parser.add_argument("--samples", type=int, default=25, help="samples per shape")
parser.add_argument("--first", type=int, default=2000, help="for readings, the first seed")
parser.add_argument("--sizes", type=int, nargs="+", help="numbers of rows")
options = parser.parse_args()
if options.table == "accuracy":
    accuracy()
elif options.table == "coverage":
    intervals(options.samples, options.sizes or [100, 1000])
elif options.table == "readings":
    recorded(range(options.first, options.first + options.samples), options.sizes or [1000])
else:
    scaling(options.sizes or [100_000, 1_000_000])

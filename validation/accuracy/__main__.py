"""Compare the estimators on known densities, and fill docs/evidence/estimators.md."""

import argparse
import math
from pathlib import Path

import pandas as pd
from joblib import Memory

from validation.accuracy import peers, shapes, tables
from validation.accuracy.measure import STATEMENTS, TRUE_ERROR, measure
from validation.accuracy.random_shapes import TUNING_SEED, random_shapes
from validation.accuracy.trials import REPORT_SEED, SETTINGS, Trial, trials
from validation.crosscheck.session import CrosscheckError
from validation.tables import fill, markdown

PAGE = Path(__file__).parents[2] / "docs" / "evidence" / "estimators.md"
#: Samples for each density and setting.
MAIN_REPS, PEER_REPS, WRONG_REPS = 32, 16, 4
LARGE_REPS = {10_000: 3, 1_000_000: 3}


def _trials(develop: bool, reps: int, n: int | None = None) -> list[Trial]:
    others, seed = (shapes.DEVELOPMENT, 0) if develop else (shapes.HELD_OUT, REPORT_SEED)
    return trials(shapes.PAPER + others, reps, seed, n)


def _run(develop: bool, reps: int, n: int | None, told: str, jobs: int) -> pd.DataFrame:
    # Each random shape gives one sample in each setting, and they come in twenties.
    drawn = random_shapes(20 * math.ceil(reps / 2), TUNING_SEED if develop else REPORT_SEED)
    fresh = trials(drawn, 1, 0 if develop else REPORT_SEED, n)
    return measure(_trials(develop, reps, n) + fresh, told, jobs)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m validation.accuracy", description=__doc__)
    add = parser.add_argument
    add("--develop", action="store_true", help="only print gains, on the shapes kept for tuning")
    add("--live", action="store_true", help="first run the R packages and replace their record")
    add("--jobs", type=int, default=1, help="the number of processes")
    add("--cache", type=Path, help="a folder for finished runs; empty it when an estimator changes")
    options = parser.parse_args(arguments)
    memory = Memory(options.cache, verbose=0)

    def run(reps: int, n: int | None = None, told: str = TRUE_ERROR) -> pd.DataFrame:
        cached = memory.cache(_run, ignore=["jobs"])
        return pd.DataFrame(cached(options.develop, reps, n, told, options.jobs))

    if options.develop:
        print(markdown(tables.gains(run(MAIN_REPS))))
        return
    try:
        if options.live:
            peers.record(_trials(False, PEER_REPS))
        recorded = peers.replay(_trials(False, PEER_REPS))
    except CrosscheckError as error:
        parser.exit(2, f"{error}\n")

    usual = run(MAIN_REPS)
    large = {f"n = {n:,}": run(reps, n) for n, reps in LARGE_REPS.items()}
    wrong = {
        f"Given {told}": run(WRONG_REPS, told=told) for told in STATEMENTS if told != TRUE_ERROR
    }
    right = {f"Given {TRUE_ERROR}": usual.loc[next(iter(wrong.values())).index]}
    settings = {
        f"n = {n}, {name}": part
        for (n, *_), (name, part) in zip(
            SETTINGS, usual.groupby("setting", sort=False), strict=True
        )
    }
    found = {
        "densities": tables.by_density(usual, large),
        "settings": tables.by_condition(settings),
        "peers": tables.with_peers(usual, recorded),
        "wrong": tables.by_condition(right | wrong),
        "coverage": tables.coverage(settings | large | wrong),
    }
    fill(PAGE, found)
    print(f"Wrote {PAGE}.")


if __name__ == "__main__":
    main()

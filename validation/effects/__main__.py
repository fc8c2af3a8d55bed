"""Print the tables of docs/evidence/effects.md."""

import argparse
from itertools import product

import pandas as pd

from validation.effects import few, many
from validation.effects.truths import SINGLE_PEAKS, TRUTHS

SEEDS = {"tuning": 1, "report": 2}


def units(which: str, samples: int | None) -> pd.DataFrame:
    rows = {
        name: many.units(truth, samples or 12, SEEDS[which])
        for name, truth in TRUTHS[which].items()
    }
    return pd.DataFrame(rows).T


def modes(which: str, samples: int | None) -> pd.DataFrame:
    return pd.DataFrame(
        {
            n: {
                name: many.false_modes(truth, n, samples or 20, SEEDS[which])
                for name, truth in SINGLE_PEAKS.items()
            }
            for n in (50, 300, 3000)
        }
    )


def studies(which: str, samples: int | None) -> pd.DataFrame:
    cases = product((5, 10, 20, 50), (0.05, 0.5, 1, 3))
    return pd.DataFrame(
        {case: few.studies(*case, samples or 100, SEEDS[which]) for case in cases}
    ).T


def main() -> None:
    tables = {table.__name__: table for table in (units, modes, studies)}
    parser = argparse.ArgumentParser(prog="python -m validation.effects", description=__doc__)
    parser.add_argument("table", choices=tables)
    parser.add_argument("--set", choices=SEEDS, default="report", help="the truths and seeds")
    parser.add_argument("--samples", type=int, help="per row of the table")
    options = parser.parse_args()
    print(tables[options.table](options.set, options.samples).round(3).to_string())


if __name__ == "__main__":
    main()

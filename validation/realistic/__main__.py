"""Score the defaults on realistic data. The exit status is 1 if the report set misses a target."""

import argparse
import sys
from pathlib import Path

import pandas as pd

from validation.realistic import summary
from validation.realistic.scenarios import SEEDS, Scenario, choose
from validation.realistic.scoring import DEFAULT_MODELS, MODELS, run
from validation.tables import fill, markdown

PAGE = Path(__file__).parents[2] / "docs" / "evidence" / "realistic.md"
_ROWS_ON_PAGE = 10


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m validation.realistic", description=__doc__)
    add = parser.add_argument
    add("only", nargs="*", help="scenarios, by number or by a word of their description")
    add("--set", choices=SEEDS, default="tune", help="tune on one set, and report on the other")
    add("--models", nargs="+", choices=MODELS, default=DEFAULT_MODELS)
    add("--scale", type=float, default=1.0, help="multiplies the number of samples")
    add("--jobs", type=int, default=1, help="the number of processes")
    add("--rows", type=int, nargs="?", default=0, const=sys.maxsize, help="print the worst rows")
    add("--list", action="store_true", help="only describe the scenarios")
    add("--write", action="store_true", help="fill the tables of docs/evidence/realistic.md")
    return parser


def main(arguments: list[str] | None = None) -> int:
    parser = _parser()
    options = parser.parse_args(arguments)
    if options.write and (options.set != "report" or options.only or options.scale < 1):
        parser.error("--write needs --set report, all its scenarios, and a scale of at least 1")
    if not (numbers := choose(options.set, options.only)):
        parser.error("no scenario has such a number or word; --list shows them")
    if options.list:
        for number in numbers:
            print(f"{number:2}  {Scenario(options.set, number).description}")
        return 0

    scores = run(options.set, numbers, options.models, options.scale, options.jobs)
    cells = summary.by_scenario(scores)
    misses = summary.targets(cells)
    verdicts = {t: f"Missed: {', '.join(who)}" if who else "Met" for t, who in misses.items()}
    tables = {"headline": summary.headline(cells), "targets": pd.DataFrame({"Result": verdicts})}
    if options.rows:
        print(markdown(summary.details(cells.head(options.rows))), end="\n\n")
        failed = scores[scores["failure"] != ""].drop_duplicates(["scenario", "model"])
        for row in failed.itertuples():
            print(f"{row.scenario}: {row.model} failed. {row.failure}")
    print(*map(markdown, tables.values()), sep="\n\n")
    if options.write:
        fill(PAGE, tables | {"worst": summary.details(cells.head(_ROWS_ON_PAGE))})
        print(f"Wrote {PAGE}.")
    return int(options.set == "report" and any(misses.values()))


if __name__ == "__main__":
    sys.exit(main())

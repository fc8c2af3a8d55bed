"""Run the study, and renew its summary, figures and tables in docs/evidence."""

import argparse
from pathlib import Path

import pandas as pd

from validation.study.figures import draw_all
from validation.study.run import SAMPLES, run
from validation.study.summary import summarise, tables
from validation.tables import fill, markdown

PAGE = Path(__file__).parents[2] / "docs" / "evidence" / "bandwidths.md"
STORE = PAGE.parent / "images" / "study"


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m validation.study", description=__doc__)
    parser.add_argument("--output", type=Path, default=STORE, help="a folder, in place of the docs")
    parser.add_argument("--samples", type=int, default=SAMPLES, help="samples per case")
    parser.add_argument("--jobs", type=int, default=-1, help="workers; by default, one per core")
    parser.add_argument("--redraw", action="store_true", help="use the summary in the folder")
    options = parser.parse_args(arguments)
    path = options.output / "summary.csv.gz"
    if options.samples < 1 or options.jobs == 0:
        parser.error("--samples and --jobs must be at least 1.")
    if options.samples != SAMPLES and options.output == STORE:
        parser.error(f"The docs hold the run of {SAMPLES} samples. Give another --output.")
    if not options.redraw:
        options.output.mkdir(parents=True, exist_ok=True)
        summarise(run(samples=options.samples, jobs=options.jobs)).to_csv(
            path, index=False, float_format="%.3g", compression={"method": "gzip", "mtime": 0}
        )
    elif not path.exists():
        parser.error(f"There is no {path}. Run without --redraw, or give another --output.")
    summary = pd.read_csv(path)
    draw_all(summary, options.output)
    found = tables(summary)
    for name, table in found.items():
        print(f"### {name}\n\n{markdown(table)}\n")
    if options.output == STORE:
        fill(PAGE, found)


if __name__ == "__main__":
    main()

"""python -m validation.populations [coverage | slopes FILE]"""

import argparse

import pandas as pd

import deconvstats as ds
from validation.populations.coverage import coverage
from validation.populations.scenarios import SCENARIOS, SHAPES


def slopes(path: str) -> dict[str, dict[str, float]]:
    """Of a file with the columns name, effect, variance and moderator."""
    found = {}
    for name, data in pd.read_csv(path).groupby("name", sort=False):
        res = ds.DeconvMLE.from_formula("effect ~ moderator", data, ds.Normal(var="variance")).fit()
        assert isinstance(res, ds.ConditionalResults)
        found[str(name)] = {"slope": res.params["moderator"], "se": res.bse["moderator"]}
    return found


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", nargs="?", default="coverage", choices=["coverage", "slopes"])
    parser.add_argument("file", nargs="?", help="for slopes: meta-analyses, as CSV")
    parser.add_argument("--set", default="report", choices=list(SHAPES))
    parser.add_argument("--samples", type=int, default=50)
    parser.add_argument("--only", nargs="+", default=list(SCENARIOS), choices=list(SCENARIOS))
    args = parser.parse_args(arguments)
    if args.what == "coverage":
        table = {name: coverage(name, args.set, args.samples) for name in args.only}
    else:
        table = slopes(args.file or parser.error("slopes needs a file"))
    print(pd.DataFrame(table).T.to_string(float_format="{:.3g}".format))


if __name__ == "__main__":
    main()

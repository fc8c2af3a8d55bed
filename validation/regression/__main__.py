"""Compare DeconvReg's default fit with a naive smoother and with decon and deconvolve."""

import argparse
import sys

from scipy.stats import gmean

from validation.crosscheck.session import CrosscheckError
from validation.regression import compare
from validation.regression.rivals import PEERS, RECORDED_SAMPLES


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser("python -m validation.regression", description=__doc__)
    parser.add_argument(
        "--samples",
        type=int,
        choices=range(1, RECORDED_SAMPLES + 1),
        default=RECORDED_SAMPLES,
        metavar=f"1..{RECORDED_SAMPLES}",
        help="samples per curve and error",
    )
    parser.add_argument(
        "--live",
        nargs="+",
        choices=PEERS,
        default=[],
        help="run these installed packages through rpy2, in place of their recorded errors; "
        "deconvolve takes a minute a sample",
    )
    options = parser.parse_args(arguments)
    try:
        table = compare.accuracy(options.samples, options.live)
    except CrosscheckError as error:
        parser.exit(2, f"{error}\n")
    print(table.to_string(float_format="{:.4f}".format))
    if "deconvolve" not in options.live:
        print("deconvolve's errors were recorded from an altered copy: see docs/regression.md.")
    print(f"Geometric mean ratio to the better peer: {gmean(table['ratio']):.2f}")
    print(f"Geometric mean ratio to the naive smoother: {gmean(table.ours / table.naive):.2f}")
    ahead = (table["ratio"] < 1) & (table["ours"] < table["naive"])
    print(f"Below all three rivals in {ahead.sum()} of {len(table)} cases.")
    return 0 if ahead.all() else 1


if __name__ == "__main__":
    sys.exit(main())

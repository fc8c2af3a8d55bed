"""Compare DeconvReg's default fit with its kernel estimator, a naive smoother and the R peers."""

import argparse
import sys

from scipy.stats import gmean

from validation.crosscheck.session import CrosscheckError
from validation.regression import compare
from validation.regression.curves import RECORDED_ROWS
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
    parser.add_argument("--rows", type=int, default=RECORDED_ROWS, help="rows per sample")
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
        table = compare.accuracy(options.samples, options.rows, live=options.live)
    except CrosscheckError as error:
        parser.exit(2, f"{error}\n")
    ratios = {name: table["ours"] / table[name] for name in ("kernel", "naive")}
    if peers := [peer for peer in PEERS if peer in table]:
        ratios["better peer"] = (table["ours"] / table[peers].min(axis=1)).dropna()
    print(table.to_string(float_format="{:.3g}".format))
    if "deconvolve" in peers and "deconvolve" not in options.live:
        print("deconvolve's errors come from an altered copy: see docs/evidence/regression.md.")
    for name, ratio in ratios.items():
        print(f"Ratio to the {name} estimate: {gmean(ratio):.2f}, and at most {ratio.max():.2f}")
    coverage, band = table[["coverage", "band"]].mean()
    print(f"Coverage: {coverage:.3f} pointwise, and {band:.3f} of bands")
    return int(ratios["kernel"].max() > 1.25 or ratios["naive"].max() > 1 or coverage < 0.92)


if __name__ == "__main__":
    sys.exit(main())

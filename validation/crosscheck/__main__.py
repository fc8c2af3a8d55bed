"""Compare the package with R's recorded answers, and write the validation page."""

import argparse
import sys
from fnmatch import fnmatchcase
from pathlib import Path

from tqdm import tqdm

from validation.crosscheck import page, records, session
from validation.crosscheck.table import CHECKS


def _record(patterns: list[str]) -> None:
    for pattern in patterns:
        if not any(fnmatchcase(name, pattern) for name in CHECKS):
            raise session.CrosscheckError(
                f"No check matches {pattern!r}. The checks are: {', '.join(CHECKS)}."
            )
    chosen = [c for c in CHECKS.values() if any(fnmatchcase(c.name, p) for p in patterns)]
    # A missing peer stops the run before any record changes.
    for package in {check.package for check in chosen}:
        session.versions(package)
    for check in tqdm(chosen, "Running R", unit="check", disable=None):
        records.record(check)


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser("python -m validation.crosscheck", description=__doc__)
    parser.add_argument(
        "--live",
        nargs="*",
        metavar="PATTERN",
        help="first run R and replace the records: all, or those matching patterns like 'decon-*'",
    )
    parser.add_argument(
        "--docs",
        type=Path,
        default=Path(__file__).parents[2] / "docs" / "evidence",
        help="where to write",
    )
    options = parser.parse_args(arguments)
    try:
        if options.live is not None:
            _record(options.live or ["*"])
        outcomes = {name: records.replay(check) for name, check in CHECKS.items()}
    except session.CrosscheckError as error:
        parser.exit(2, f"{error}\n")
    cases = [case for group in outcomes.values() for case in group]
    if failed := [case for case in cases if not case.agrees]:
        print(*failed, f"{len(failed)} of {len(cases)} cases fail.", sep="\n", file=sys.stderr)
        return 1
    print(f"All {len(cases)} cases pass. Wrote {page.write(outcomes, options.docs)}.")
    return 0


if __name__ == "__main__":
    sys.exit(main())

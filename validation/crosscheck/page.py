"""The validation page: `template.md`, filled with this run's tables."""

from collections.abc import Iterable
from pathlib import Path
from string import Template

import numpy as np

from validation.crosscheck import mistakes, plots, records
from validation.crosscheck.cases import Check, Outcome
from validation.crosscheck.table import AGREEMENTS, FAULTS

Outcomes = dict[str, list[Outcome]]


def write(outcomes: Outcomes, folder: Path) -> Path:
    cases = [case for check in AGREEMENTS for case in outcomes[check.name]]
    checks = AGREEMENTS + FAULTS
    versions = {f"{name} {v}" for check in checks for name, v in records.versions(check).items()}
    fields = {
        "cases": len(cases),
        "peer_cases": sum(case.check.package is not None for case in cases),
        "data_set_cases": sum(case.sample.package is not None for case in cases),
        "faults": len(FAULTS),
        "versions": ", ".join(sorted(versions)),
        "papers": _agreement(outcomes, None),
        "tolerances": _tolerances(checks),
        "mistakes": _mistakes(),
    }
    for package in {check.package for check in checks} - {None}:
        fields[str(package)] = _agreement(outcomes, package)
    for package in ("deconvolve", "decon", "mecor"):
        fields[f"{package}_faults"] = _faults(outcomes, package)
    (folder / "images").mkdir(parents=True, exist_ok=True)
    plots.draw(outcomes, folder / "images")
    template = Template((Path(__file__).parent / "template.md").read_text("utf-8"))
    path = folder / "validation.md"
    path.write_text(template.substitute(fields), "utf-8")
    return path


def _table(header: list[str], rows: Iterable[Iterable[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def _agreement(outcomes: Outcomes, package: str | None) -> str:
    rows = [
        (
            check.title,
            f"`{check.name}`",
            len(check.samples),
            f"{max(case.gap for case in outcomes[check.name]):.2g}",
            check.tolerance,
        )
        for check in AGREEMENTS
        if check.package == package
    ]
    return _table(["Function", "Check", "Cases", "Largest gap", "Allowed"], rows)


def _faults(outcomes: Outcomes, package: str) -> str:
    rows = []
    for check in FAULTS:
        if check.package == package:
            (case,) = outcomes[check.name]
            values = case.theirs["peer"], case.ours["independent"], case.theirs["independent"]
            numbers = ("none" if np.isnan(value) else f"{value:z.5g}" for (value,) in values)
            rows.append((check.title, case.sample.name, *numbers, check.tolerance))
    header = ["Fault, and the number shown", "Sample", package, "Ours", "Independent", "Allowed"]
    return _table(header, rows)


def _tolerances(checks: list[Check]) -> str:
    rows = dict.fromkeys((str(check.tolerance), check.tolerance.reason) for check in checks)
    return _table(["Allowed", "Reason"], rows)


def _mistakes() -> str:
    rows = []
    for mistake in mistakes.MISTAKES:
        failed = mistakes.caught(mistake, AGREEMENTS)
        rows.append((mistake, len(failed), len({case.check.name for case in failed})))
    return _table(["Planted mistake", "Cases that fail", "In checks"], rows)

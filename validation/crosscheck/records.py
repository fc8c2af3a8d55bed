"""R's answers as text files: one file a check, one line a case."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from validation.crosscheck import session
from validation.crosscheck.cases import Check, Outcome, compare
from validation.crosscheck.samples import Sample
from validation.crosscheck.session import CrosscheckError, Values

FOLDER = Path(__file__).parent / "recorded"


def record(check: Check) -> None:
    """Run the check's R code on each sample, and replace its file."""
    lines: list[dict[str, Any]] = [session.versions(check.package)]
    for sample in check.samples:
        theirs = session.evaluate(check.r, vars(sample.data))
        line: dict[str, Any] = {"sample": sample.name, "R": _rounded(theirs)}
        if sample.package:
            # The data stay with the peer, so a replay can only show this run's result.
            line["ours"] = _rounded(compare(check, sample, theirs).ours)
        else:
            line |= _rounded({"inputs": sample.data.fingerprint})
        lines.append(line)
    _path(check).write_text("".join(json.dumps(line) + "\n" for line in lines))


def replay(check: Check) -> list[Outcome]:
    """Our values today beside R's recorded ones."""
    lines = {line["sample"]: line for line in _read(check)[1:]}
    if list(lines) != [sample.name for sample in check.samples]:
        raise _stale(check, "lists other samples")
    return [_outcome(check, sample, lines[sample.name]) for sample in check.samples]


def versions(check: Check) -> dict[str, str]:
    return _read(check)[0]


def _outcome(check: Check, sample: Sample, line: dict[str, Any]) -> Outcome:
    if sample.package:
        return Outcome(check, sample, _arrays(line["R"]), _arrays(line["ours"]))
    if not np.allclose(sample.data.fingerprint, line["inputs"], rtol=1e-9, atol=1e-12):
        raise _stale(check, f"was made from other values of the sample {sample.name!r}")
    return compare(check, sample, _arrays(line["R"]))


def _path(check: Check) -> Path:
    return FOLDER / f"{check.name}.jsonl"


def _read(check: Check) -> list[dict[str, Any]]:
    if not _path(check).exists():
        raise _stale(check, "is missing")
    return [json.loads(line) for line in _path(check).read_text().splitlines()]


def _stale(check: Check, why: str) -> CrosscheckError:
    return CrosscheckError(
        f"The record of {check.name} {why}. "
        f"Record it with: python -m validation.crosscheck --live {check.name}"
    )


def _rounded(values: Values) -> dict[str, list[float]]:
    return {name: [float(f"{x:.11g}") for x in v] for name, v in values.items()}


def _arrays(values: dict[str, list[float]]) -> Values:
    return {name: np.array(v) for name, v in values.items()}

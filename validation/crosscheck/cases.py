"""What a check is, and how one of its cases is judged."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from statsmodels.tools.sm_exceptions import ConvergenceWarning

from deconvstats._arrays import Floats
from validation.crosscheck.samples import Data, Sample
from validation.crosscheck.session import Values


@dataclass(frozen=True)
class Tolerance:
    limit: float
    #: What a gap is measured in.
    unit: str
    reason: str
    #: The size of that unit, from R's values of one quantity and from all that R returned.
    size: Callable[[Floats, Values], Any]

    def __str__(self) -> str:
        return f"{self.limit:g} {self.unit}"


def _peak(values: Floats, _: Values) -> Any:
    return np.abs(values).max()


def _value(values: Floats, _: Values) -> Any:
    return np.abs(values)


SAME_FORMULA = Tolerance(
    1e-6, "of the peak", "Both sides compute one formula, so only quadrature error remains.", _peak
)
SAME_GRID_POINT = Tolerance(
    1e-9,
    "of the value",
    "Both sides search one grid with one criterion, so they must stop at the same point.",
    _value,
)
GRID_STEP = Tolerance(
    1,
    "grid step",
    "The peer searches a grid, and we solve continuously.",
    lambda _, theirs: theirs["step"],
)
SAME_MINIMUM = Tolerance(
    1e-3,
    "of the value",
    "Our selectors read a spectrum that is good to about 1e-4, and a minimum is flat.",
    _value,
)
SAME_SELECTION = Tolerance(
    1e-3,
    "of the peak",
    "The local criteria are good to about 1e-4 too. One point with another candidate exceeds it.",
    _peak,
)


@dataclass(frozen=True)
class Check:
    """One R function against its counterpart in Python, on several samples."""

    name: str
    #: The R package, or None for our own transcription of the papers.
    package: str | None
    #: The R function and the setting, for the page.
    title: str
    #: R code that sees the fields of `Data`, and ends in a named list of numbers.
    r: str
    #: Our values, under the names of those of R that they must match.
    ours: Callable[[Data, Values], dict[str, Any]]
    tolerance: Tolerance
    samples: Sequence[Sample]


@dataclass(frozen=True, eq=False)
class Outcome:
    check: Check
    sample: Sample
    theirs: Values
    ours: Values

    @property
    def gap(self) -> float:
        """The largest difference, in the tolerance's unit. NaN matches only NaN."""
        gaps = []
        for name, ours in self.ours.items():
            theirs = self.theirs[name]
            if ours.shape != theirs.shape or (np.isnan(ours) != np.isnan(theirs)).any():
                return np.inf
            difference = np.abs(ours - theirs) / self.check.tolerance.size(theirs, self.theirs)
            gaps.append(difference[~np.isnan(theirs)].max(initial=0.0))
        return float(np.max(gaps))

    @property
    def agrees(self) -> bool:
        return self.gap <= self.check.tolerance.limit

    def __str__(self) -> str:
        check = self.check
        return f"{check.name} ({self.sample.name}): {self.gap:.3g} against {check.tolerance}"


def compare(check: Check, sample: Sample, theirs: Values) -> Outcome:
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        ours = check.ours(sample.data, theirs)
    return Outcome(check, sample, theirs, {name: np.ravel(v) for name, v in ours.items()})

"""A regression's mismeasured covariates: their readings, and what tells of their errors."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from deconvstats._arrays import Floats, Indices, Mask, read_only
from deconvstats._data.recording import Censoring
from deconvstats._data.ties import row_order
from deconvstats._io.storage import Savable
from deconvstats._io.withheld import PerRow
from deconvstats.errors import ErrorModel, ScaleFamily, StudentT
from deconvstats.sample.completed import even_levels
from deconvstats.sample.sample import Sample
from deconvstats.sample.unseen import Unseen

#: Rounding that adds less than this share to the error's variance is ignored.
_SLIGHT_ROUNDING = 0.01
#: A variance within this factor of the squared sd is the same thing.
_STEADY = 1.01


@dataclass(frozen=True, eq=False)
class Mismeasured(PerRow, Savable, saved_as="Mismeasured"):
    name: str
    #: The readings and their error. Validated readings are brought to the truth's units.
    sample: Sample
    #: Where the error comes from, for the summary.
    source: str
    #: The true values, NaN where unknown.
    truth: Floats | None
    #: Rows by replicates: each reading less its row's mean, NaN where it was not taken.
    deviations: Floats | None
    #: The rows whose sd is infinite, if there are any. `sample` has placeholders for them.
    blank: Mask | None = None

    @property
    def unseen(self) -> Unseen | None:
        """A learnt error allows for its readings' pile-ups, so none are looked for then."""
        learnt = self.truth is not None or self.deviations is not None
        return Unseen.of(self.sample, self.blank, recognised=not learnt)

    def informative(self, unseen: Unseen | None) -> Mask:
        """The rows that tell of the noisy rows' true values: not blank ones, nor exact zeros."""
        zeros = (self.sd == 0) & (self.sample.observed == 0) & self.sd.any()
        return np.asarray(~zeros if unseen is None else ~(zeros | unseen.blank))

    @cached_property
    def heavy_tailed(self) -> bool:
        """Whether the error's variance lies so far out that its `sd` is only a width."""
        return bool(np.any(self.sample.error.variance > _STEADY * self.sd**2))

    @property
    def sd(self) -> Floats:
        return np.broadcast_to(self.sample.error.sd, self.sample.observed.shape)


class Measurement(NamedTuple):
    """One covariate at all the rows, before the incomplete ones are dropped."""

    #: What an uncorrected fit would use, and the same without any bias.
    given: Floats
    readings: Floats
    error: ErrorModel
    source: str = ""
    truth: Floats | None = None
    deviations: Floats | None = None
    blank: Mask | None = None
    #: The limits of `readings`.
    censored: Any = None

    def at(self, name: str, sample: Sample, rows: Indices, others: Floats) -> Mismeasured:
        """`others` are the model's columns at those rows."""
        truth, deviations = (x if x is None else x[rows] for x in (self.truth, self.deviations))
        blank = None if self.blank is None else self.blank[rows]
        if self.source:  # What is learnt from the readings includes their rounding.
            return Mismeasured(name, sample, self.source, truth, deviations)
        rounded = _with_rounding(exact := _with_exact_zeros(sample), others)
        source = repr(sample.error) + " and rounding" * (rounded is not exact)
        source += "; zeros are exact" * (exact is not sample)
        return Mismeasured(name, rounded, source, None, None, blank)


def _with_exact_zeros(sample: Sample) -> Sample:
    """An error would not leave a pile at zero. At the lower end, that may be a limit instead."""
    error, recording = sample.error, sample.recording
    if not isinstance(error, ScaleFamily | StudentT) or recording.exact is None:
        return sample
    exact = (sample.values == recording.exact) & np.isfinite(recording.intervals(sample.values)[0])
    if not exact.any():
        return sample
    if isinstance(error, StudentT):  # Its rows have scales, from which their sds follow.
        return sample.with_error(
            StudentT(scale=error.scale * ~exact, df=error.df).shifted(error.mean)
        )
    return sample.with_error(error.for_rows(error.sd * ~exact))


def _with_rounding(sample: Sample, others: Floats) -> Sample:
    """Coarse rounding is a further error, of Sheppard's variance."""
    error = sample.error
    if not (isinstance(error, ScaleFamily) and sample.recording.material):
        return sample
    low, high = sample.recording.intervals(sample.values)
    steps = (high - low)[np.isfinite(high - low)]
    variance = float(np.mean(steps**2)) / 12 if len(steps) else 0.0
    # It matters to the precise rows, however noisy the others are.
    if variance <= _SLIGHT_ROUNDING * np.quantile(error.variance, 0.25):
        return sample
    if (unseen := Unseen.of(sample, None, recognised=True)) is not None and unseen.side.any():
        # A limit would lie in a gap of the lattice. Readings that are spread over their steps
        # reach it, at the cost of as much variance again.
        order = row_order(sample.values, sample.response, *others.T)
        rows, w = order[np.isfinite(high - low)[order]], unseen.readings.copy()
        w[rows] = low[rows] + (high - low)[rows] * even_levels(len(rows))
        limits = Censoring(unseen.limits(-1), unseen.limits(1))
        sample, variance = replace(sample, observed=read_only(w), censoring=limits), 2 * variance
    sd = np.sqrt(error.variance + variance * (np.ones(len(low)) * error.sd > 0))
    return replace(sample, error=error.for_rows(sd))

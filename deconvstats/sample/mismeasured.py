"""A regression's mismeasured covariates: their readings, and what tells of their errors."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from deconvstats._arrays import Floats, Indices, Mask
from deconvstats._data.recording.lattice import Lattice, Rounding
from deconvstats._io.storage import Savable
from deconvstats._io.withheld import PerRow
from deconvstats.errors import ErrorModel
from deconvstats.errors.stated_rates.noise import RateNoise
from deconvstats.sample.rounded import rounded, waves
from deconvstats.sample.sample import Sample
from deconvstats.sample.unseen import Unseen

#: Rounding that adds less than this share to the error's variance is ignored.
_SLIGHT_ROUNDING = 0.01
#: A precision that fewer rows have hardly moves a limit.
_COMMON = 0.1
#: A variance within this factor of the squared sd is the same thing.
_STEADY = 1.01
#: Within half their sd of a limit lie over a tenth of the other readings, or of the censored ones
#: if those are fewer. Zeros with fewer beside them are exact.
_NEAR, _FEW_NEAR = 0.5, 0.1


class Precision(NamedTuple):
    """One way in which a share of the readings were rounded, or were not."""

    share: float
    lattice: Lattice | None
    #: For each censored row, the measurement past which it would be recorded as such.
    edges: Floats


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
    #: The step of any coarse rounding that the sample's error leaves out.
    step: float = 0.0
    #: The share of the readings of zero whose true value is zero. The others were rounded to it.
    exact_share: float = 0.0
    #: The relative sd of the number of rows that have an error, where that share is fitted.
    zeros_doubt: float = 0.0

    @cached_property
    def error(self) -> ErrorModel:
        """All that lies between a true value and its reading."""
        return rounded(self.sample.error, self.step)

    @property
    def heaps(self) -> Rounding | None:
        """Coarse rounding to steps of several sizes, under which a reading tells of its own."""
        rounding = self.sample.recording.rounding
        several = len(rounding.lattices) > 1 or not all(k.even for k in rounding.lattices)
        return rounding if self.step and several else None

    @cached_property
    def shows_steps(self) -> bool:
        """Whether coarse rounding depends on X. Under a wide error it is only noise."""
        if not self.step or self.heaps:
            return bool(self.step)
        sample = self.sample
        return any(
            waves(sample.recording.rounding, sample.error, sample.observed, self.unrounded_sd)
        )

    @property
    def exact_zeros(self) -> Floats | None:
        """Each row's chance of being one, if any is."""
        return np.where(_zeros(self.sample), self.exact_share, 0.0) if self.exact_share else None

    @property
    def lost_sizes(self) -> list[Mask]:
        """For rates that were read as counts: the rows at each limit whose sds show no size."""
        error, w = self.sample.error, self.sample.observed
        if not isinstance(error, RateNoise):
            return []
        lost = error.counts.formula.lost(w)
        return [rows for rows in (lost & (w == 0), lost & (w > 0)) if rows.any()]

    @property
    def unseen(self) -> Unseen | None:
        """A learnt error allows for its readings' pile-ups, so none are looked for then."""
        learnt = self.truth is not None or self.deviations is not None
        return Unseen.of(self.sample, self.blank, not learnt, self.exact_zeros)

    @cached_property
    def precisions(self) -> list[Precision]:
        """If a censored reading may have been rounded in several ways, each of them."""
        recording = self.sample.recording
        rounding, found = recording.rounding, []
        parts = [*rounding.parts] + [(rounding.unrounded, None)] * (rounding.unrounded > 0)
        for share, lattice in parts if self.step and len(parts) > 1 else ():
            alone = Rounding((lattice,), (1.0,), 0.0) if lattice else Rounding()
            low, high = replace(recording, rounding=alone).intervals(self.sample.values)
            found.append(Precision(share, lattice, np.where(np.isinf(low), high, low)))
        return found

    def at_one_edge(self, unseen: Unseen) -> Unseen:
        """For a fit that takes one limit for each row, whatever its precision."""
        rounding = self.sample.recording.rounding
        common = [lattice for share, lattice in rounding.parts if share >= _COMMON]
        return unseen.widened(common[-1]) if self.step and common else unseen

    def informative(self, unseen: Unseen | None) -> Floats:
        """How far each row tells of noisy rows' true values. Blank ones and exact zeros do not."""
        zeros = (self.sd == 0) & (self.sample.observed == 0) & self.sd.any()
        told = 1.0 * ~(zeros if unseen is None else zeros | unseen.blank)
        return np.asarray(told if (exact := self.exact_zeros) is None else told * (1 - exact))

    @cached_property
    def heavy_tailed(self) -> bool:
        """Whether the error's variance lies so far out that its `sd` is only a width."""
        return bool(np.any(self.sample.error.variance > _STEADY * self.sample.error.sd**2))

    @property
    def sd(self) -> Floats:
        return np.broadcast_to(self.error.sd, self.sample.observed.shape)

    def sd_at(self, x: Floats) -> Floats:
        """Each row's sd at its own level, where steps that grow with the level are narrower too."""
        lattices = self.sample.recording.rounding.lattices
        if not (self.step and len(lattices) == 1 and lattices[0].logs):
            return self.error.sd_at(x, self.sd)
        own = self.sample.error.sd_at(x, self.unrounded_sd)
        return np.hypot(own, lattices[0].steps(x) / math.sqrt(12))

    @property
    def unrounded_sd(self) -> Floats:
        """The one that may be in proportion to X."""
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

    def at(self, name: str, sample: Sample, rows: Indices) -> Mismeasured:
        truth, deviations = (x if x is None else x[rows] for x in (self.truth, self.deviations))
        blank = None if self.blank is None else self.blank[rows]
        if truth is not None or deviations is not None:
            return Mismeasured(name, sample, self.source, truth, deviations)
        # What is learnt from the readings includes their rounding.
        step, exact = 0.0 if self.source else _coarse_step(sample), _exact_share(sample)
        source = self.source or repr(sample.error) + " and rounding" * bool(step)
        source += "; zeros are exact" * bool(exact)
        return Mismeasured(name, sample, source, None, None, blank, step, exact)


def _zeros(sample: Sample) -> Mask:
    return np.asarray(np.abs(sample.values) <= sample.recording.margin)


def _exact_share(sample: Sample) -> float:
    """An error would not leave a pile at zero. At the lower end, that may be a limit instead."""
    recording, w, zeros = sample.recording, sample.values, _zeros(sample)
    if recording.zeros is None or recording.own_zeros or not zeros.any():
        return 0.0
    low, high = recording.intervals(w)
    if np.isinf(low[zeros]).any():
        # Readings would come right down to a limit. A rounded one counts as far as its step does.
        others, steps = w[~zeros], np.nan_to_num((high - low)[~zeros], posinf=0.0)
        step = steps[others.argmin()]
        inside = _NEAR * others.std() + step - others
        near = np.sum(inside.clip(0.0, step) / step if step else inside > 0)
        return float(near < _FEW_NEAR * min(len(others), int(zeros.sum())))
    if not (high - low)[zeros].any():
        return 1.0
    return min(recording.zeros.share / float(np.average(zeros, weights=sample.weights)), 1.0)


def _coarse_step(sample: Sample) -> float:
    """The root mean square of the readings' steps, unless rounding adds little to their error."""
    if not sample.recording.rounding.lattices or sample.recording.is_the_error:
        return 0.0
    low, high = sample.recording.intervals(sample.values)
    if not len(w := sample.values[np.isfinite(high - low)]):
        return 0.0
    # By the shares, since some finely rounded readings lie on the coarse lattice too.
    parts = sample.recording.rounding.parts
    square = float(sum(share * np.mean(lattice.steps(w) ** 2) for share, lattice in parts))
    sd = np.atleast_1d(sample.error.sd)
    # It matters to the precise rows, however noisy the others are.
    matters = sd.any() and square / 12 > _SLIGHT_ROUNDING * np.quantile(sd, 0.25) ** 2
    return math.sqrt(square) if matters else 0.0

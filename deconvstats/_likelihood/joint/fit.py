"""What a joint fit gives: plain arrays, from which every answer is read."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from deconvstats._arrays import Floats, Indices
from deconvstats._io.storage import Savable
from deconvstats._likelihood.constants import DRAWS
from deconvstats._likelihood.joint.companions import Companion
from deconvstats._likelihood.joint.constants import NUDGE
from deconvstats._likelihood.joint.mixtures import Mixtures
from deconvstats._likelihood.joint.units import Units


@dataclass(frozen=True, eq=False, repr=False)
class JointFit(Savable, saved_as="JointFit"):
    """The mixtures are those of (X - centre) / unit."""

    centre: Floats
    unit: Floats
    #: Each model at its mode, and its weight in the estimate.
    modes: Mixtures
    weights: Floats
    #: Half of the equally likely draws, each a `NUDGE` of the way from the mode of its model.
    nudged: Mixtures
    owners: Indices
    #: Error sds that are related to X, and the estimate with their scores as its last variables.
    companions: tuple[Companion, ...]
    prior: Mixtures
    effective_rows: float
    llf: float
    #: How many rows lie too far out to count.
    strays: int
    model_names: tuple[str, ...]
    #: Models by the columns of `LikelihoodFit.model_numbers`, and measured as there.
    model_numbers: Floats
    #: The variables that stand in the mixtures as logs, and the further fields of `Units`.
    logs: tuple[int, ...] = ()
    tops: tuple[float, ...] = ()
    offset: float | Floats = 0.0
    #: What the rows add to the mixtures' moments.
    mean_shift: float | Floats = 0.0
    cov_shift: float | Floats = 0.0

    @cached_property
    def units(self) -> Units:
        logs = np.isin(np.arange(len(self.unit)), self.logs)
        return Units(self.centre, self.unit, logs, np.array(self.tops), self.offset)

    def mean(self) -> Floats:
        """In the user's units."""
        return self.units.plain.original(self.units.mean(self.estimate) + self.mean_shift)

    def mean_draws(self) -> Floats:
        shifts = correction_factors()[:, None] * self.mean_shift
        return self.units.plain.original(self.draws(self.units.mean) + shifts)

    def cov(self) -> Floats:
        """In plain units, where it cannot overflow."""
        return self.units.cov(self.estimate) + self.cov_shift

    def cov_draws(self) -> Floats:
        return self.draws(self.units.cov) + correction_factors()[:, None, None] * self.cov_shift

    @cached_property
    def estimate(self) -> Mixtures:
        """The average, as one mixture."""
        return self.modes.averaged(self.weights)

    @cached_property
    def identity(self) -> str:
        """Answers that share it have paired draws."""
        return hashlib.sha256(self.nudged.means.tobytes() + self.centre.tobytes()).hexdigest()

    def draws(self, answer: Callable[[Mixtures], Floats]) -> Floats:
        """Of an answer, along a first axis. It must be on a scale where it is about normal."""
        at_mode = answer(self.modes)[self.owners]
        change = (answer(self.nudged) - at_mode) / NUDGE
        return np.concatenate([at_mode + change, at_mode - change])


def correction_factors() -> Floats:
    """One for each draw. A correction that the rows suggest is as uncertain as it is large."""
    from scipy.special import ndtri

    from deconvstats._likelihood.averaging import LEVELS

    return np.asarray(1 + ndtri(LEVELS[np.arange(DRAWS) * 99 % DRAWS]))

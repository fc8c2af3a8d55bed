"""What a joint fit gives: plain arrays, from which every answer is read."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from deconvstats._arrays import Floats, Indices
from deconvstats._io.storage import Savable
from deconvstats._likelihood.joint.companions import Companion
from deconvstats._likelihood.joint.constants import NUDGE
from deconvstats._likelihood.joint.mixtures import Mixtures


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
    #: Without the marginals of any normal scores.
    llf: float
    #: How many rows lie too far out to count.
    strays: int
    model_names: tuple[str, ...]
    #: Models by the columns of `LikelihoodFit.model_numbers`, and measured as there.
    model_numbers: Floats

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

"""What a regression's fit holds: plain arrays, from which every answer is read."""

from collections.abc import Sequence
from dataclasses import dataclass

from deconvstats._arrays import Floats
from deconvstats._io.storage import Savable, State
from deconvstats._io.withheld import withheld


@dataclass(frozen=True, eq=False, repr=False)
class GLMFit(Savable, saved_as="GLMFit"):
    params: Floats
    covariance: Floats
    #: The degrees of freedom of the tests, which are infinite for z tests.
    freedom: float
    scale: float
    llf: float
    converged: bool
    #: Each row's mean response, given its readings.
    fitted: Floats
    #: For each mismeasured covariate, the share of its variance that the data recover.
    reliability: Sequence[float] = ()
    #: The shapes that were averaged: the covariate, the shape, its weight, whether it converged.
    models: Sequence[tuple[str, str, float, bool]] = ()
    #: Each response's variance, given its readings. Files of version 0.2.0 lack it.
    variance: Floats | None = None
    #: For a normal response, the scale's standard error and the variance that the errors add to it.
    scale_doubt: Sequence[float] | None = None

    def rowless_state(self) -> State:
        return {"fitted": withheld(self.fitted), "variance": withheld(self.variance)}

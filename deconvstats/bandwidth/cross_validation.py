"""Least-squares cross-validation."""

from dataclasses import KW_ONLY, dataclass

import numpy as np

from deconvstats._arrays import Floats
from deconvstats._data.checks import one_of
from deconvstats.bandwidth.base import Selection, Selector
from deconvstats.bandwidth.local import flag
from deconvstats.bandwidth.plug_in import NormalReference, plug_in_bandwidth
from deconvstats.bandwidth.problem import Problem
from deconvstats.bandwidth.safeguard import Safeguard
from deconvstats.bandwidth.search import geometric, refine, root, rungs

# Where the variance is this many times the plug-in estimate's, the criterion is only noise.
_MOST_VARIANCE = 1000


@dataclass(frozen=True)
class CrossValidation(Selector):
    """Youndjé and Wells's (2002) least-squares cross-validation.

    Parameters
    ----------
    minimum : {"largest", "global"}
        Which local minimiser to take. The criterion swings wildly at small bandwidths, above
        all with normal errors, so the largest one is the default.
    safeguard : bool
        Keep the estimate's integrated variance within 2 to 8 times the plug-in estimate's,
        depending on how much fine structure the data show, and draw the choice towards the plug-in
        bandwidth if they look normal. False takes the minimiser as it is, as [1]_ does.

    References
    ----------
    .. [1] Youndjé, É. and Wells, M. T. (2002). Least squares cross-validation for the kernel
       deconvolution density estimator. Comptes Rendus Mathématique 334, 509-513.
    .. [2] Stefanski, L. A. and Carroll, R. J. (1990). Deconvoluting kernel density estimators.
       Statistics 21, 169-184.

    Examples
    --------
    >>> w = ds.simulate.sample(8, n=200, rng=0).w
    >>> ds.DeconvKDE(w, ds.Normal(sd=0.3)).fit(bw=ds.CrossValidation()).bw_method
    'cv'
    """

    minimum: str = "largest"
    _: KW_ONLY
    safeguard: bool = True
    name = "cv"

    def __post_init__(self) -> None:
        object.__setattr__(self, "minimum", one_of(self.minimum, "minimum", ("largest", "global")))
        object.__setattr__(self, "safeguard", flag(self.safeguard, "safeguard"))

    def select(self, problem: Problem) -> Selection:
        anchor = plug_in_bandwidth(problem)
        high = min(3 * max(anchor, float(NormalReference().select(problem).bw)), 8 * anchor)
        h = geometric(max(anchor / 10, problem.smallest), high, 1.025)
        h = h[problem.variance(h) <= _MOST_VARIANCE * problem.variance(np.array([anchor]))]
        t, power = problem.power(h[0], high)
        linear = -2 * problem.unbiased_power(t, power)

        def criterion(h: Floats) -> Floats:
            return problem.kernel_integral(h, t, linear, power)

        values = criterion(h)
        best = int(values.argmin())
        dips = np.flatnonzero((values[1:-1] < values[:-2]) & (values[1:-1] <= values[2:])) + 1
        if self.minimum == "largest" and len(dips):
            best = int(dips[-1])
        # A criterion that falls all the way into the noise has nothing to say.
        silent = self.minimum == "largest" and best == 0 and h[0] > problem.smallest
        bw = found = anchor if silent else refine(criterion, h, values, best)
        if self.safeguard:
            bw = _guarded(problem, Safeguard.of(problem, anchor), found)
        at_boundary = best in (0, len(h) - 1) and bw == found and not (silent and self.safeguard)
        recorded = values / problem.scale
        return Selection(self.name, bw, h, recorded, at_boundary, safeguard=self.safeguard)


def _guarded(problem: Problem, safeguard: Safeguard, bw: float) -> float:
    most = safeguard.global_budget * problem.variance(np.array([safeguard.pilot]))[0]
    if problem.variance(np.array([bw]))[0] > most:
        bw = root(lambda h: np.log(problem.variance(h) / most), rungs(bw, safeguard.pilot))
    return safeguard.shrunk(bw)

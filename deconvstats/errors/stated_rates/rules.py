"""Ways to compute the sd of a rate or a share from its own count, each solved for the size.

A count is its rate times its size, and `top` is what a share of everything is written as. An sd may
also be a 95% interval's width over 3.92, as it is when a table gives only the limits.
"""

from collections.abc import Callable
from functools import cache, partial

import numpy as np

from deconvstats._arrays import Floats

Rule = Callable[[Floats, Floats, float], Floats]

_Z = 1.959963984540054
#: The counts at which exact limits are tabulated.
_COUNTS = np.append(np.arange(200.0), np.geomspace(200, 1e14, 200))


def _wald(rates: Floats, sd: Floats, top: float) -> Floats:
    return rates * (1 - rates / top) / sd**2


def _of_sample(rates: Floats, sd: Floats, top: float) -> Floats:
    """The sample variance of zeros and ones is divided by the trials less one."""
    return _wald(rates, sd, top) + 1 / top


def _added(events: float, rates: Floats, sd: Floats, top: float) -> Floats:
    """These events are added to the count under the root."""
    return (rates + np.sqrt(rates**2 + 4 * events * sd**2)) / (2 * sd**2)


@cache
def _exact_sds() -> Floats:
    from scipy.special import gammaincinv

    widths = gammaincinv(_COUNTS + 1, 0.975) - gammaincinv(_COUNTS + 1e-300, 0.025)
    return np.asarray(widths / (2 * _Z))


def _garwood(rates: Floats, sd: Floats, top: float) -> Floats:
    """Exact Poisson limits, which Byar's are close to."""
    return np.asarray(np.interp(rates / sd, _COUNTS / _exact_sds(), _exact_sds()) / sd)


def _wilson(rates: Floats, sd: Floats, top: float) -> Floats:
    own, variance = rates / top * (1 - rates / top), (sd / top) ** 2
    root = np.sqrt(own**2 + _Z**2 * variance * (1 - 4 * own))
    return np.asarray(((own + root) / (2 * variance) - _Z**2) / top)


FOR_RATES: dict[str, Rule] = {
    "Wald": _wald,
    "half added": partial(_added, 0.5),
    "one added": partial(_added, 1.0),
    "Garwood": _garwood,
}
FOR_SHARES: dict[str, Rule] = {"Wald": _wald, "sample": _of_sample, "Wilson": _wilson}
#: These give an sd of zero at a limit, whatever the size.
LOSING = ("Wald", "sample")

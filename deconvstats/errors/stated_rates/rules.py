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
#: So many halvings find a number of trials to five digits.
_HALVINGS = 16


def _wald(rates: Floats, sd: Floats, top: float) -> Floats:
    return rates * (1 - rates / top) / sd**2


def _of_sample(rates: Floats, sd: Floats, top: float) -> Floats:
    """The sample variance of zeros and ones is divided by the trials less one."""
    return _wald(rates, sd, top) + 1 / top


def _clipped(rates: Floats, sd: Floats, top: float) -> Floats:
    """Wald's interval, cut off at the nearer limit."""
    return _wald(rates, np.maximum(sd, 2 * sd - np.minimum(rates, top - rates) / _Z), top)


def _added(events: float, rates: Floats, sd: Floats, top: float) -> Floats:
    """These events are added to the count under the root."""
    return (rates + np.sqrt(rates**2 + 4 * events * sd**2)) / (2 * sd**2)


@cache
def _exact_sds(both: bool) -> Floats:
    from scipy.special import gammaincinv

    upper, lower = gammaincinv(_COUNTS + 1, 0.975), gammaincinv(_COUNTS + 1e-300, 0.025)
    return np.asarray((upper - lower) / (2 * _Z) if both else (upper - _COUNTS) / _Z)


def _garwood(both: bool, rates: Floats, sd: Floats, top: float) -> Floats:
    """From both exact Poisson limits, which Byar's are close to, or from the upper one."""
    return np.asarray(np.interp(rates / sd, _COUNTS / _exact_sds(both), _exact_sds(both)) / sd)


def _wilson(rates: Floats, sd: Floats, top: float) -> Floats:
    own, variance = rates / top * (1 - rates / top), (sd / top) ** 2
    root = np.sqrt(own**2 + _Z**2 * variance * (1 - 4 * own))
    return np.asarray(((own + root) / (2 * variance) - _Z**2) / top)


def _clopper_pearson(rates: Floats, sd: Floats, top: float) -> Floats:
    """Exact binomial limits, by bisection. They are a little wider than Wilson's."""
    from scipy.special import betaincinv

    pairs, which = np.unique(rates + 1j * sd, return_inverse=True)
    share, width = (pairs.real / top).clip(0.0, 1.0), 2 * _Z * pairs.imag / top
    least = (top * _wilson(pairs.real, pairs.imag, top)).clip(1)
    trials, factor = 1.5 * least, 3.0
    for _ in range(_HALVINGS):
        yes, no = share * trials + 1e-100, (1 - share) * trials + 1e-100
        wider = betaincinv(yes + 1, no, 0.975) - betaincinv(yes, no + 1, 0.025) > width
        factor **= 0.5
        trials *= np.where(wider, factor, 1 / factor)
    return np.asarray(trials[which] / top)


FOR_RATES: dict[str, Rule] = {
    "Wald": _wald,
    "clipped": _clipped,
    "half added": partial(_added, 0.5),
    "one added": partial(_added, 1.0),
    "Garwood": partial(_garwood, True),
    "Garwood's upper": partial(_garwood, False),
}
FOR_SHARES: dict[str, Rule] = {
    "Wald": _wald,
    "clipped": _clipped,
    "sample": _of_sample,
    "Wilson": _wilson,
}
#: This one is slow to solve.
EXACT_SHARES = "Clopper-Pearson"
RULES = FOR_RATES | FOR_SHARES | {EXACT_SHARES: _clopper_pearson}
#: These give an sd of zero at a limit, whatever the size.
LOSING = ("Wald", "clipped", "sample")

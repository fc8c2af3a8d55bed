"""The mean of a few wide, nearly lognormal readings, which no such distribution matches.

Matching its variance, as by Fenton's rule, misses its CDF by up to 0.05. So the readings are
convolved, and the result is kept as a correction of that rule's normal scores.
"""

import math
from functools import lru_cache

import numpy as np

from deconvstats._arrays import Floats, even
from deconvstats.errors.reading_laws.shapes import GeneralisedGamma

#: The sds of the log at which it is tabulated. Below the first, the rule is within 0.0005.
_SPREADS = even(0.25, 2.5, 16)
_SCORES = even(-4.0, 4.0, 81)
#: Past this many readings their mean is narrow, and the correction is not worth its time.
_MOST_READINGS = 16
#: Sums come from even lattices of this many points. Each serves the last three quarters of its
#: length, and these are the lengths, over the mean of the sum.
_POINTS, _LENGTHS = 512, 4.0 ** np.arange(-4, 6)
#: A transform twice as long, damped by this much over a lattice, wraps around by under 1e-8.
_DAMPING = 10.0
_SHAPE = GeneralisedGamma()


def corrected(chance: Floats, spread: Floats, form: Floats, count: int) -> tuple[Floats, Floats]:
    """The true CDF where the rule gives `chance`, and the true density over the rule's."""
    from scipy.special import ndtr, ndtri

    if not 1 < count <= _MOST_READINGS or np.max(spread, initial=0.0) <= _SPREADS[0]:
        return chance, np.ones(())
    row = np.interp(spread, _SPREADS, np.arange(len(_SPREADS)))
    table = np.zeros((len(_SPREADS) + 1, len(_SCORES)))
    for k in range(max(int(row.min()), 1), math.ceil(row.max()) + 1):
        table[k] = _shifts(float(form[0]), float(_SPREADS[k]), count)
    score = ndtri(chance.clip(1e-300, 1 - 1e-16))
    gap = _SCORES[1] - _SCORES[0]
    column = ((score - _SCORES[0]) / gap).clip(0, len(_SCORES) - 1 - 1e-9)
    (i, down), (j, across) = (
        (each.astype(np.intp), each % 1) for each in (np.asarray(row), column)
    )
    left, right = ((1 - down) * table[i, k] + down * table[i + 1, k] for k in (j, j + 1))
    moved = score + left + across * (right - left)
    stretch = 1 + (right - left) / gap * (np.abs(score) < _SCORES[-1])
    return np.where(chance > 0, ndtr(moved), 0.0), stretch * np.exp((score**2 - moved**2) / 2)


@lru_cache(maxsize=1024)
def _shifts(log_power: float, spread: float, count: int) -> Floats:
    """What the true normal score of the mean exceeds each of the rule's `_SCORES` by."""
    from scipy.special import ndtri

    law = np.ones(()), np.array(spread), np.array([log_power])
    # The upper edges of the lattices' cells, for one reading of mean one and for the sum alike.
    edges = np.outer(_LENGTHS * count / _POINTS, np.arange(_POINTS) + 0.5)
    damping = np.exp(-_DAMPING * np.arange(_POINTS) / _POINTS)
    spectrum = np.fft.rfft(np.diff(_SHAPE.cdf(edges, *law, 1.0), prepend=0) * damping, 2 * _POINTS)
    below = (np.fft.irfft(spectrum**count)[:, :_POINTS] / damping).cumsum(axis=1)
    served = np.s_[:, _POINTS // 4 :: 4]
    rule, true = _SHAPE.cdf(edges[served].ravel() / count, *law, count), below[served].ravel()
    known = (np.minimum(rule, true) > 1e-9) & (np.maximum(rule, true) < 1 - 1e-6)
    rule, true = ndtri(rule[known]), np.maximum.accumulate(ndtri(true[known]))
    return np.asarray(np.interp(_SCORES, rule, true - rule))

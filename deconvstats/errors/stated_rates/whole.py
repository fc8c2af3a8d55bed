"""The evidence that numbers which were worked out from rounded ones are whole."""

import numpy as np

from deconvstats._arrays import Floats

#: Larger numbers cannot be told from their neighbours at three digits. Nor do they need to be: a
#: count of so many is nearly normal, and its sd is nearly right.
LARGEST = 100.0
#: A log likelihood ratio that chance gives less than once in 20,000.
CLEAR = 10.0
#: Smaller numbers are zeros, or halves that stand for them.
_LEAST = 0.75
#: Among so many numbers, chance gives this mean cosine once in 25.
_GLANCE, _LEAST_COSINE = 24, 0.25
#: Relative errors, from that of six digits to that of two.
_PRECISIONS = np.array([1e-5, 1e-3, 4e-3, 0.015, 0.04])[:, None]
#: The share of the numbers that may be anywhere, as in edited rows.
_STRAYS = 0.03
#: Many numbers may lie near one whole number for another reason, so it takes three of those.
_MOST_FROM_ONE = 5.0


def may_be_whole(numbers: Floats) -> bool:
    """A glance at the smallest, which spares ordinary measurements the time of `wholeness`."""
    smallest = np.sort(numbers[numbers > _LEAST])[:_GLANCE]
    return bool(np.cos(2 * np.pi * smallest).sum() > _LEAST_COSINE * len(smallest))


def wholeness(numbers: Floats) -> tuple[float, float]:
    """Two log likelihood ratios: one for whether they are whole, and one to compare guesses by.

    Squares are no evidence: an sd of a fifth of the reading implies a count of 25.
    """
    from scipy.special import i0e

    small = numbers[(numbers > _LEAST) & (numbers < LARGEST)]
    numbers, repeats = np.unique(small.round(6), return_counts=True)
    nearest = np.rint(numbers).astype(np.intp)
    sharpness = (2 * np.pi * _PRECISIONS * numbers) ** -2
    von_mises = np.exp((sharpness * (np.cos(2 * np.pi * numbers) - 1)).clip(-50)) / i0e(sharpness)
    ratios = np.log(_STRAYS + (1 - _STRAYS) * von_mises)
    best = ratios[(ratios @ repeats).argmax()]
    each = np.minimum(np.bincount(nearest, best), _MOST_FROM_ONE)
    squares = np.sqrt(np.arange(len(each))) % 1 == 0
    return float(np.where(squares, np.minimum(each, 0), each).sum()), float(best @ repeats)

"""Means of a few trials, such as averages of ratings, which tie by nature."""

import numpy as np

from deconvstats._arrays import Floats
from deconvstats._data.blocks import thinned
from deconvstats.errors.families import Normal
from deconvstats.errors.stated_rates.whole import CLEAR, wholeness

#: The largest so many sds that repeat are judged. Fewer than the least cannot be evidence enough.
_SDS, _FEWEST_SDS = 24, 8
#: A pile that few trials cause is over this many times rarer in the most precise third of the rows
#: than in the noisiest. A limit or an exact zero would reach the precise rows too.
_RARER = 5.0


class MeanOfTrials(Normal, saved_as="MeanOfTrials"):
    """A normal error, under which a pile of equal values is no sign of a limit or a heap."""

    ties_by_nature = True

    def __repr__(self) -> str:
        return super().__repr__().replace(type(self).__name__, "Normal")


def are_means_of_trials(observed: Floats, sd: Floats) -> bool:
    """Whether the sds go as one over the root of whole numbers, and only noisy rows pile up."""
    observed, sd = thinned(observed), thinned(sd)
    piles = observed == np.array([[observed.min()], [0], [observed.max()]])
    piles = piles[np.count_nonzero(piles, axis=1) > 1]
    if not len(piles):
        return False
    sds, repeats = np.unique(sd[sd > 0], return_counts=True)
    precisions = sds[repeats > 1][::-1][:_SDS].astype(np.float64) ** -2
    if len(precisions) < _FEWEST_SDS:
        return False
    trials = np.rint(precisions / np.median(np.diff(precisions[:_FEWEST_SDS]))).clip(1)
    # The unit was fitted to these numbers, so it takes more evidence.
    if wholeness(precisions / np.median(precisions / trials))[0] < 2 * CLEAR:
        return False
    low, high = np.quantile(sd, [1 / 3, 2 / 3])
    precise, noisy = piles[:, sd <= low], piles[:, sd >= high]
    common = _RARER * precise.mean(axis=1) > noisy.mean(axis=1)
    return not (common & (precise.sum(axis=1) > 2)).any()

"""Rows whose error is so wide that they have no say in the distribution of X.

What they seem to say of it rests on their error's exact size and tails. A slight mistake there
would pass for a vast spread of X, and outweigh all the precise rows. Their readings still tell of
their own true values, unless that too is next to nothing.
"""

import math
from typing import NamedTuple

import numpy as np

from deconvstats._arrays import Floats, Mask, effective_size, even
from deconvstats._likelihood.glm import constants as tuned
from deconvstats._likelihood.glm.shape import Rough, least_squares
from deconvstats.sample.mismeasured import Mismeasured
from deconvstats.sample.unseen import Unseen

# In standard errors.
_CLEAR = 3.0
# An error's tails are found at this many of the sds, and summed over this many rows.
_MARKS, _SAMPLED = 64, 2000


class Heard(NamedTuple):
    #: The readings as the posteriors take them.
    unseen: Unseen | None
    #: The rows' weights in the distribution of X.
    weights: Floats
    #: If the rows' sds differ, what the precise ones show.
    rough: Rough | None = None


def heard(covariate: Mismeasured, exact: Floats, weights: Floats) -> Heard:
    unseen, sample, sd = covariate.unseen, covariate.sample, covariate.sd
    if (told := covariate.informative(unseen)).min() < 1:
        weights = weights * told
    if not (sample.error.additive and (np.ptp(sd) or covariate.heavy_tailed)):
        return Heard(unseen, weights)
    given = unseen or Unseen(np.zeros(len(sd)), np.zeros(len(sd), bool), sample.values)
    centre, spread = rough = _rough(covariate, exact, w := given.readings, weights)
    total = np.hypot(spread, sd)
    reliability = (spread / total) ** 2
    z = (w - centre) / total
    drowned = _spared(sd, weights * reliability**2) & (sd > tuned.DROWNED * spread)
    if drowned.any() and _selected(z, sd, weights * reliability * ~drowned):
        drowned &= sd > tuned.DEEPLY_DROWNED * spread
    if drowned.any() and _stand_out(z, sd, drowned, weights):
        return Heard(unseen, weights)
    lost = drowned & _spared(sd, weights * reliability)
    if covariate.heavy_tailed:
        lost |= _thrown(covariate, np.abs(w - centre), tuned.FAR * total, (weights > 0) & ~drowned)
    if not (drowned | lost).any():
        return Heard(unseen, weights, rough)
    near = w.clip(centre - tuned.WILD * total, centre + tuned.WILD * total)
    w, blank = np.where(drowned & (given.side == 0), near, w), given.blank | lost
    unseen = Unseen(given.side * ~blank, blank, w, given.declared)
    return Heard(unseen, weights * ~(drowned | lost), rough)


def telling(sd: Floats, scale: float, weights: Floats) -> Floats:
    """Weights in proportion to what each row tells of the variance of an X with this `scale`."""
    return weights * (scale / np.hypot(scale, sd)) ** 4


def _rough(covariate: Mismeasured, columns: Floats, w: Floats, weights: Floats) -> Rough:
    """A robust regression of the readings, and their sd about it, in the rows that tell of X.

    It grows from the most precise rows, since any number of noisy ones would agree on a vast sd.
    """
    sd, error = covariate.sd, covariate.error
    used = sd[weights > 0]
    count = int(np.clip(tuned.PRECISE_SHARE * len(used), 2, tuned.FEWEST_PRECISE))
    last = min(count + columns.shape[1], len(used)) - 1
    least = max(float(np.partition(used, last)[last]), 1e-30 * used.max(), 1e-300)
    first = w[(sd <= least) & (weights > 0)]
    centre = np.full(len(w), np.median(first))
    spread = max(float(np.median(np.abs(first - centre[0]))), least)
    marks = np.unique(np.quantile(used, even(0.0, 1.0, _MARKS), method="nearest").clip(least))
    for _ in range(tuned.MOST_ROUNDS):
        own, reach = telling(sd, spread, weights), tuned.WILD * np.hypot(spread, sd)
        # A narrow error with far tails tells as little.
        thrown = 2 * error.cdf_given(-tuned.WILD * np.hypot(spread, marks), marks)
        own *= (sd <= tuned.DROWNED * spread) / (
            1 + (np.interp(sd, marks, thrown) / tuned.THROWN) ** 2
        )
        residual = (w - centre).clip(-reach, reach)
        centre = columns @ least_squares(columns, centre + residual, own)
        before, spread = spread, max(math.sqrt(np.average(residual**2, weights=own)), least)
        if abs(spread - before) < tuned.SPREAD_SETTLED * spread:
            break
    return Rough(centre, spread)


def _spared(sd: Floats, information: Floats) -> Mask:
    """The noisiest rows, as long as they hold little of it. Rows of one sd stay together."""
    order = np.argsort(-sd)
    past = information[order].cumsum() > tuned.DROWNED_SHARE * information.sum()
    return np.asarray(sd > sd[order[past.argmax()]])


def _selected(z: Floats, sd: Floats, weights: Floats) -> bool:
    """Whether the readings clearly go with their sds, so that the precise rows misrepresent X."""
    ranks = np.sort(sd).searchsorted(sd).astype(np.float64)
    (a, product), (_, b) = np.cov(z.clip(-2, 2), ranks, aweights=weights, ddof=0)
    least = max(_CLEAR / math.sqrt(effective_size(weights)), tuned.LEAST_SELECTION)
    return bool(abs(product) > least * math.sqrt(a * b) + 1e-9)


def _stand_out(z: Floats, sd: Floats, drowned: Mask, weights: Floats) -> bool:
    """An sd may be wide because its X is far out. The readings then stand clear of their errors."""
    noisiest = drowned | (sd >= np.sort(sd[weights > 0])[-tuned.FEWEST_NOISY :][0])
    z, weights = z[noisiest], weights[noisiest]
    chance = _CLEAR / math.sqrt(effective_size(weights))
    shifted = abs(np.average(np.sign(z), weights=weights)) > max(chance, tuned.MOST_IMBALANCE)
    return bool(shifted or np.average(np.abs(z) > tuned.CLEAR_READING, weights=weights) > 0.5)


def _thrown(covariate: Mismeasured, distance: Floats, reach: Floats, used: Mask) -> Mask:
    """The readings past `reach`, as far as their errors' tails account for them."""
    far, error, sd = used & (distance > reach) & (covariate.sd > 0), covariate.error, covariate.sd
    if not far.any():
        return far
    order = np.flatnonzero(used)[np.argsort(sd[used])]
    some = order[:: len(order) // _SAMPLED + 1]
    expected = 2 * len(order) * np.mean(error.cdf_given(-reach[some], sd[some].clip(1e-100)))
    if np.count_nonzero(far) > tuned.MOST_EXCESS * (expected + 1):
        return np.zeros(len(far), bool)
    far[far] = 2 * len(order) * error.cdf_given(-distance[far], sd[far]) > tuned.RARELY
    return far

"""The share of the rows that was rounded to each lattice."""

import numpy as np

from deconvstats._data.recording.counts import Ties
from deconvstats._data.recording.lattice import Rounding
from deconvstats._data.recording.underlying import Underlying

#: With more rows than this off every lattice, the finest one does not show the density.
MOST_UNROUNDED = 0.1
#: Sharp shapes of X can raise a lattice's points by this share, and such heaps do no harm.
LEAST_EXCESS = 0.15
_MOST_STEPS, _TOLERANCE = 300, 1e-5
# EM never takes a share to zero, so one below this counts as none.
_FADED = 0.003


def with_shares(rounding: Rounding, ties: Ties) -> Rounding:
    """Maximum likelihood by EM. A density that is flat across the steps cancels from it."""
    if not rounding.lattices:
        return rounding
    x, middle = ties.values, ties.values[[ties.rows.argmax()]]
    lattices = sorted(rounding.lattices, key=lambda lattice: lattice.steps(middle)[0])
    chance = np.array([lattice.steps(x) * lattice.holds(x) for lattice in lattices])
    held, seen = np.asarray(chance.any(axis=0)), np.ones(len(lattices))
    unrounded = float(ties.shares[~held].sum() / ties.shares.sum())
    if unrounded < MOST_UNROUNDED and (underlying := Underlying.if_wide(lattices, ties)):
        # A limit hides more of the rows on one lattice than of those on another.
        seen = np.array([underlying.seen(lattice) for lattice in lattices])
        chance = np.array([underlying.rounded_to(k, x) for k in lattices]) / seen[:, None]
        # What a heap at an end is due depends on whether the measurements go on past it.
        held[[0, -1]] &= not held[1:-1].any()
    chance, weights = chance[:, held], ties.shares[held] / ties.shares[held].sum()
    shares = np.full(len(lattices), 1 / len(lattices))
    for _ in range(_MOST_STEPS):
        before, shares = shares, shares * (chance @ (weights / (shares @ chance)))
        if np.abs(shares - before).max() < _TOLERANCE:
            break
    # A lattice that later ones have made needless only fades.
    alone = ties.rows[held] @ ((chance > 0) & (np.count_nonzero(chance, axis=0) == 1)).T
    piled = shares * np.array([lattice.steps(middle)[0] for lattice in lattices])
    needed = ((shares > _FADED) & (piled > LEAST_EXCESS * piled[0])) | (alone > 2)
    if not needed.all():
        return with_shares(Rounding(tuple(np.array(lattices)[needed])), ties)
    shares = shares / seen / (shares @ (1 / seen))
    return Rounding(tuple(lattices), tuple((shares * (1 - unrounded)).tolist()), unrounded)

"""Shares out each subject's occasions among variables, so that their errors are independent."""

from dataclasses import replace
from itertools import permutations

import numpy as np

from deconvstats._arrays import Indices, Mask
from deconvstats.errors.joint_readings import Occasions

# More parts would leave each variable too few readings.
_MOST_PARTS = 4
# Readings are dealt this many times, to average out the luck of it, while the rows stay this few.
_DEALS, _FEW_ROWS = 6, 20_000
# At any number of rows, there may be this many copies of them.
_COPIES = 4


def parted(occasions: Occasions, links: Mask) -> list[Occasions]:
    """Copies in which linked variables share no occasion. The others keep all their readings.

    Where a subject has too few occasions for that, the variables take turns to be left out.
    """
    values, linked = occasions.values, links.sum(axis=0) > 0
    seen = np.count_nonzero(~np.isnan(values[linked]), axis=0) > 0
    counts = seen.sum(axis=1)
    turns = {most: _turns(links, most) for most in range(1, _MOST_PARTS + 1)}
    allowed = counts.clip(1, _MOST_PARTS)
    usual = len(turns[int(np.median(allowed[counts > 1]))])
    wanted = usual * (_DEALS if counts.max() > 2 else 1)
    room = max(_FEW_ROWS // len(seen), min(usual, _COPIES))
    # Lines go by the rank of their values, so that their order does not matter.
    ranks = np.lexsort(np.nan_to_num(np.hstack([*values, occasions.weights])).T).argsort()
    copies, rng = [], np.random.default_rng(0)
    first = rng.integers(0, 2**30, len(seen))[ranks]
    for number in range(min(wanted, room // usual * usual or room)):
        if number % usual == 0:
            order = np.where(seen, rng.random(seen.shape)[ranks], 1.0).argsort(axis=1)
        parts = np.zeros((len(seen), len(values)), np.intp)
        for most, own in turns.items():
            parts[allowed == most] = own[(first[allowed == most] + number) % len(own)]
        part = order.argsort(axis=1) % (parts.max(axis=1, keepdims=True) + 1)
        others = (part != parts.T[..., None]) & linked[:, None, None]
        copies.append(replace(occasions, values=np.where(others, np.nan, values)))
    return copies


def _turns(links: Mask, most: int) -> Indices:
    """Turns by variables: the part of the occasions that each takes, or -1 if it is left out.

    Every two linked variables are together in some turn, and each then takes every part.
    """
    linked, found = np.flatnonzero(links.any(axis=0)).tolist(), dict[bytes, Indices]()
    for pair in permutations(linked, 2):
        parts = np.full(len(links), -1)
        # Spare parts go to those that have been left out most.
        rest = sorted(linked, key=lambda k: sum(each[k] >= 0 for each in found.values()))
        for k in dict.fromkeys([*pair, *rest]):
            parts[k] = min(set(range(most)).difference(parts[links[k]].tolist()), default=-1)
        found.setdefault((parts < 0).tobytes(), parts)
        if (parts[linked] >= 0).all():
            found = {b"": parts}
            break
    return np.array(
        [
            np.where(parts < 0, -1, (parts + turn) % (parts.max() + 1))
            for parts in found.values()
            for turn in range(parts.max() + 1)
        ]
    )

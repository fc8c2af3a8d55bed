"""Shares out each subject's occasions among variables, so that their errors are independent."""

from dataclasses import replace

import numpy as np

from deconvstats._arrays import Floats, Indices
from deconvstats.errors.joint_readings import Occasions

# More parts would leave each variable too few readings.
_MOST_PARTS = 4
# Readings are dealt this many times, to average out the luck of it, while the rows stay this few.
_DEALS, _FEW_ROWS = 3, 20_000


def parted(occasions: Occasions, links: Floats) -> list[Occasions]:
    """Copies in which linked variables share no occasion, as far as each subject has enough.

    In a deal, each variable takes every part in turn. Those with no link keep all their readings.
    """
    values, linked = occasions.values, links.sum(axis=0) > 0
    seen = np.count_nonzero(~np.isnan(values[linked]), axis=0) > 0
    counts = seen.sum(axis=1)
    usual = int(np.median(counts[counts > 1]))
    parts = _parts(links, min(usual, _MOST_PARTS))
    count = parts.max() + 1
    own = counts.clip(1, count)[:, None]
    # Lines go by the rank of their values, so that their order does not matter.
    ranks = np.lexsort(np.nan_to_num(np.hstack([*values, occasions.weights])).T).argsort()
    deals = np.clip(_FEW_ROWS // (count * len(seen)), 1, _DEALS if counts.max() > 2 else 1)
    copies, rng = [], np.random.default_rng(0)
    for _ in range(deals):
        places = np.where(seen, rng.random(seen.shape)[ranks], 1.0).argsort(axis=1).argsort(axis=1)
        for turn in range(count):
            others = (places + turn - parts[:, None, None]) % own > 0
            taken = np.where(others & linked[:, None, None], np.nan, values)
            copies.append(replace(occasions, values=taken))
    return copies


def _parts(links: Floats, most: int) -> Indices:
    """Each variable in turn, the most linked first, joins the part that it is least tied to."""
    parts, ties = np.zeros(len(links), np.intp), np.zeros((len(links), most))
    for k in np.argsort(-links.sum(axis=0), kind="stable"):
        parts[k] = ties[k].argmin()
        ties[:, parts[k]] += links[k]
    return parts

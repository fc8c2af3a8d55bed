"""Columns of a design that only the rows that were left out could tell apart."""

import numpy as np

from deconvstats._arrays import Floats
from deconvstats._data.rank import first_collinear


def estimable_columns(every: Floats, used: Floats) -> list[int]:
    """Without those of categories that no used row has. A lost baseline passes to the next.

    `every` has all the rows. Columns that are collinear there too are kept, to be refused.
    """
    kept = list(range(used.shape[1]))
    while len(kept) > 2 and (found := first_collinear(used[:, kept])):
        involved = [kept[k] for k in found]
        whole = every[:, sorted({kept[0], *involved})]
        if first_collinear(whole[np.isfinite(whole).all(axis=1)]):
            break
        # Without their baseline, indicators add up to the constant, or else to an earlier column.
        after_parent = len(involved) > 1 and first_collinear(used[:, involved])
        kept.remove(involved[1 if after_parent else 0])
    return kept

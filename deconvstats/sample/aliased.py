"""Columns of a design that only the rows that were left out could tell apart."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from deconvstats._arrays import Floats
from deconvstats._data.rank import first_collinear

#: Columns that are left out since no used row tells of them, each as a sum of those that are kept.
Aliased = Mapping[str, Sequence[float]]


def estimable_columns(every: Floats, used: Floats, fewest: int = 2) -> list[int]:
    """Without those of categories that no used row has. A lost baseline passes to the next.

    `every` has all the rows. Columns that are collinear there too are kept, to be refused.
    """
    kept = list(range(used.shape[1]))
    while len(kept) > fewest and (found := first_collinear(used[:, kept])):
        involved = [kept[k] for k in found]
        whole = every[:, sorted({kept[0], *involved})]
        if first_collinear(whole[np.isfinite(whole).all(axis=1)]):
            break
        # Without their baseline, indicators add up to the constant, or else to an earlier column.
        after_parent = len(involved) > 1 and first_collinear(used[:, involved])
        kept.remove(involved[1 if after_parent else 0])
    return kept


def as_sums(used: Floats, kept: list[int], names: Sequence[str]) -> Aliased:
    """The other columns, as the used rows have them."""
    lost = [k for k in range(len(names)) if k not in kept]
    size = np.abs(used[:, kept]).max(axis=0) + 1e-300
    sums = np.linalg.lstsq(used[:, kept] / size, used[:, lost])[0].T / size
    return {names[k]: each.tolist() for k, each in zip(lost, sums, strict=True)}


def unseen(design: pd.DataFrame, aliased: Aliased) -> pd.DataFrame:
    """For each row and aliased column, whether the row is unlike all those that were used."""
    kept, found = design.drop(columns=list(aliased)).to_numpy(), {}
    for name, sums in aliased.items():
        terms = np.column_stack([kept * sums, -design[name]])
        found[name] = np.abs(terms.sum(axis=1)) > 1e-6 * np.abs(terms).max(axis=1, initial=1.0)
    return pd.DataFrame(found, design.index, dtype=bool)

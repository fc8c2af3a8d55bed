"""Deals the lost sizes to the rows, so that the counts look as the complete ones would."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from deconvstats._arrays import Floats, Indices, even, even_levels
from deconvstats._data.ties import JUST_OVER, row_order
from deconvstats.errors.stated_rates.counted import CountedRates
from deconvstats.errors.stated_rates.lost_sizes import lost_sizes

#: Rows are split by the rate that their covariates foretell: into at most so many classes, of
#: about so many known rows or more. Five would flatten a slope beside a close covariate.
_CLASSES, _CLASS_ROWS = 10, 100


class Others(NamedTuple):
    """The rows' other columns. The sizes follow the covariates, and are unrelated to the rest."""

    covariates: Sequence[Floats] = ()
    rest: Sequence[Floats] = ()


def dealt_sizes(error: CountedRates, observed: Floats, weights: Floats, others: Others) -> Floats:
    """The error's sizes, with draws for the lost ones."""
    size, lost = np.array(error.size), error.formula.lost(observed)
    rates, weights = error.rates(observed), weights / weights.max()
    known = ~lost & ~error.formula.lost(rates) & (weights > 0)
    if not known.any():
        return size
    count = min(int(known.sum()) // _CLASS_ROWS, _CLASSES)
    classes = level_classes(rates, weights, others.covariates, count)
    for number in np.unique(classes[lost]):
        own = classes == number
        like = known & own if (known & own).any() else known
        ends = [np.flatnonzero(lost & own & at) for at in (observed == 0, observed > 0)]
        totals = np.array([weights[rows].sum() for rows in ends])
        sizes, shares = lost_sizes(error, rates[like], size[like], weights[like], totals)
        for rows, share in zip(ends, shares, strict=True):
            if len(rows):
                order = row_order(weights[rows], *(column[rows] for column in chain(*others)))
                ranks = np.argsort(np.argsort(even_levels(len(rows))))
                levels = (ranks + 0.5) / len(rows)
                size[rows[order]] = sizes[share.cumsum().searchsorted(levels)]
    return size


def level_classes(
    rates: Floats, weights: Floats, covariates: Sequence[Floats], count: int
) -> Indices:
    """By a regression of the rates' ranks, which a few wild rates do not rule."""
    from scipy.stats import rankdata

    used = weights > 0
    varying = [(each - each[used].mean()) / sd for each in covariates if (sd := each[used].std())]
    if not varying or count < 2:
        return np.zeros(len(rates), np.intp)
    columns, ranks = np.column_stack(varying), rankdata(rates[used].astype(np.float32))
    foretold = columns @ np.linalg.lstsq(columns[used], ranks / len(ranks) - 0.5)[0]
    levels = even(0.0, 1.0, count + 1)[1:-1]
    cuts = np.quantile(foretold[used], levels, method="lower")
    return np.asarray((cuts + (JUST_OVER - 1)).searchsorted(foretold))

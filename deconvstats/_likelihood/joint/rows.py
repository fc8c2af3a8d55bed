"""Rows as the joint likelihood reads them: standardised, with missing values made unknown."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from deconvstats._arrays import Floats, Indices, chunks
from deconvstats._likelihood.constants import STRAY_ROWS
from deconvstats._likelihood.joint.constants import (
    DITHER,
    FAR_RANGES,
    PILE,
    PILE_DITHER,
    RIDGE,
    STRAY_SCALE,
    UNKNOWN,
)
from deconvstats._likelihood.joint.normals import square, triangle

# Further out, in sds, squares would overflow.
FARTHEST = 1e50


@dataclass(frozen=True, eq=False)
class Rows:
    #: Variables by rows, with zero where a value is missing.
    values: Floats
    #: Packed error covariances by rows, or one column for all.
    errors: Floats
    #: They sum to the number of rows that the likelihood counts.
    weights: Floats
    #: The log density of each row as a stray, on the scale of `solved`.
    stray: Floats
    #: What turns that scale into log densities in the user's units.
    constant: Floats
    #: Where each row stood among those given.
    positions: Indices

    @classmethod
    def of(
        cls, observed: Floats, cov: Floats, weights: Floats, centre: Floats, unit: Floats
    ) -> "Rows":
        """`cov` is a stack of one matrix, or of one for each row."""
        values = np.ascontiguousarray(((observed - centre) / unit).T).clip(-FARTHEST, FARTHEST)
        missing, (i, j) = np.isnan(values), triangle(len(unit))
        errors = np.array([cov[:, a, b] / unit[a] / unit[b] for a, b in zip(i, j, strict=True)])
        errors = errors.clip(-UNKNOWN, UNKNOWN)
        if missing.any():
            values[missing] = 0.0
            errors = np.where(missing[i] | missing[j], UNKNOWN * (i == j)[:, None], errors)
        absent = missing.sum(axis=0)
        seen, spread = len(unit) - absent, errors[i == j] + STRAY_SCALE**2
        cauchy = np.array(
            [math.lgamma((k + 1) / 2) - math.lgamma(0.5) for k in range(len(unit) + 1)]
        )
        stray = cauchy[seen] + seen * (math.log(2) / 2) - np.log(spread).sum(axis=0) / 2
        stray -= (seen + 1) / 2 * np.log1p((values * values / spread).sum(axis=0))
        constant = absent * (math.log(UNKNOWN) / 2)
        constant -= np.log(unit * math.sqrt(2 * math.pi)) @ ~missing
        return cls(values, errors, weights, stray, constant, np.arange(len(weights)))

    def __len__(self) -> int:
        return len(self.weights)

    def __getitem__(self, which: slice | Indices) -> "Rows":
        def chosen(table: Floats) -> Floats:
            # Indexing with an array would lay the rows along the slow axis.
            return table[:, which] if isinstance(which, slice) else table.take(which, axis=1)

        errors = self.errors if self.errors.shape[1] == 1 else chosen(self.errors)
        vectors = self.weights[which], self.stray[which], self.constant[which]
        return Rows(chosen(self.values), errors, *vectors, self.positions[which])

    @cached_property
    def total(self) -> float:
        return float(self.weights.sum())

    @cached_property
    def variances(self) -> Floats:
        """Of the errors, variables by rows."""
        return np.broadcast_to(self.errors[square(len(self.values)).diagonal()], self.values.shape)

    def in_order(self) -> "Rows":
        """Those with weight, in an order that does not depend on the one in which they came."""
        order = np.argsort(self.values[0])
        if (np.diff(self.values[0, order]) == 0).any():
            own = self.errors if self.errors.shape[1] > 1 else ()
            order = np.lexsort([self.weights, *own, *self.values[::-1]])
        return self[order[self.weights[order] > 0]]

    def dithered(self, scored: Sequence[int] = ()) -> "Rows":
        """With a little more error, and fixed noise to match, where values are all but exact.

        Otherwise components would collapse without end, on tied values or on a line. The same goes
        for the piles that a limit or an atom leaves in `scored` variables.
        """
        wanted = np.full((len(self.values), 1), RIDGE)
        for k, (values, variances) in enumerate(zip(self.values, self.variances, strict=True)):
            if len(precise := values[variances < DITHER**2]):
                pile = np.unique(precise, return_counts=True)[1].max() - 1
                wanted[k] += min(pile / len(self), DITHER) ** 2
        added = (wanted - self.variances).clip(0.0)
        for k in scored:
            _, tie, counts = np.unique(self.values[k], return_inverse=True, return_counts=True)
            piled = (counts[tie] > PILE * len(self)) & (self.variances[k] < UNKNOWN)
            added[k] += PILE_DITHER * self.variances[k] * piled
        if not added.any():
            return self
        noise = np.random.default_rng(0).standard_normal(added.shape)
        errors = np.broadcast_to(self.errors, (len(self.errors), len(self))).copy()
        errors[square(len(added)).diagonal()] += added
        return replace(self, values=self.values + np.sqrt(added) * noise, errors=errors)

    def thinned(self, size: int) -> "Rows":
        """Evenly spaced rows."""
        return self[((np.arange(size) + 0.5) * (len(self) / size)).astype(np.intp)]

    def counted(self, most: float) -> "Rows":
        """With weights that sum to Kish's effective number of rows, or to `most`."""
        shares = self.weights / self.total
        return replace(self, weights=shares * min(1 / float(shares @ shares), most))

    def parts(self, components: int) -> "list[Rows]":
        """Views that keep the work on this many components in the processor's cache."""
        width = max(components * len(self.errors) // 4, 1)
        return [self[part] for part in chunks(len(self), min(width, 128))]


def stray_odds(rows: float) -> float:
    """The log of the share of strays that is expected among this many rows."""
    return math.log(STRAY_ROWS / rows)


def location_and_scale(observed: Floats, cov: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Each variable's mean and sd as it was read, without far outliers and very noisy rows."""
    found = []
    for k, column in enumerate(observed.T):
        used = ~np.isnan(column) & (weights > 0)
        x, weight = column[used], weights[used]
        sd = np.sqrt(np.broadcast_to(cov[:, k, k], len(column))[used])
        rank = min(len(x) // 10 + 1, (len(x) - 1) // 3)
        low, high = np.partition(x, [rank, -1 - rank])[[rank, -1 - rank]]
        typical = float(np.median(sd))
        width = max(high - low, typical) or float(np.ptp(x))
        near = (x >= low - FAR_RANGES * width) & (x <= high + FAR_RANGES * width)
        z, weight = (x[near] - low) / width, weight[near] / (1 + (sd[near] / width) ** 2)
        mean = np.average(z, weights=weight)
        spread = width * math.sqrt(np.average((z - mean) ** 2, weights=weight))
        found.append((low + width * mean, max(spread, typical)))
    centre, unit = np.array(found).T
    return centre.copy(), unit.copy()

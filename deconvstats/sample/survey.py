"""A survey's design. It turns the rows' scores into the sampling error of their sum."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import NormalDist
from typing import Self

import numpy as np

from deconvstats._arrays import Floats, Indices, Mask
from deconvstats._io.storage import Savable
from deconvstats._io.withheld import PerRow

Selection = slice | Indices | Mask


class SurveyDesign(PerRow, Savable, ABC):
    """Scores are rows by quantities. They include the rows' weights, and sum to about zero."""

    @abstractmethod
    def totals(self, scores: Floats, rows: Selection = slice(None)) -> Floats:
        """By cluster or replicate, for the scores of these rows. Totals of other rows add."""

    @abstractmethod
    def deviations(self, totals: Floats) -> Floats:
        """Independent changes, one a row, whose outer products sum to the covariance."""

    @abstractmethod
    def select(self, rows: Selection) -> Self:
        """For a subgroup. Clusters with none of its rows still count."""

    @property
    @abstractmethod
    def count(self) -> int:
        """Of the clusters or the replicates."""

    @abstractmethod
    def by_row(self, factors: Floats) -> Floats:
        """What each row's score counts for in the sum of the `totals` times these factors."""

    @property
    @abstractmethod
    def freedom(self) -> int:
        """The degrees of freedom of a variance."""

    @abstractmethod
    def summary_rows(self) -> dict[str, str]: ...

    def notes(self) -> list[str]:
        return []

    def changes(self, scores: Floats, rows: Selection = slice(None)) -> Floats:
        """The `deviations`, compressed to no more changes than there are quantities."""
        changes = self.deviations(self.totals(scores, rows))
        return np.asarray(np.linalg.qr(changes, "r")) if len(changes) > scores.shape[1] else changes

    def reweightings(self, most: int) -> Iterator[Floats]:
        """Relative changes of the rows' weights, whose effects on an estimate are its `changes`.

        Past `most` of them, each is a sum of several with random signs.
        """
        rng, count = np.random.default_rng(0), min(most, self.count)
        owner, signs = rng.permutation(self.count) % count, rng.choice([-1.0, 1.0], self.count)
        for number in range(count):
            yield self.by_row(self.deviations((signs * (owner == number))[:, None])[:, 0])

    @property
    def widening(self) -> float:
        """Student's 95% interval over the normal one."""
        from scipy.special import stdtrit

        return float(stdtrit(self.freedom, 0.975)) / NormalDist().inv_cdf(0.975)


@dataclass(frozen=True, eq=False, repr=False)
class Clusters(SurveyDesign, saved_as="Clusters"):
    """Clusters that were drawn with replacement within strata."""

    #: Each row's cluster, and each cluster's stratum, numbered from zero.
    cluster: Indices
    stratum: Indices

    @cached_property
    def _sizes(self) -> Indices:
        return np.bincount(self.stratum)

    def totals(self, scores: Floats, rows: Selection = slice(None)) -> Floats:
        return _sums(self.cluster[rows], scores, len(self.stratum))

    def deviations(self, totals: Floats) -> Floats:
        sizes = self._sizes[self.stratum, None]
        means = _sums(self.stratum, totals, len(self._sizes))[self.stratum] / sizes
        centred = totals - np.where(sizes > 1, means, totals.mean(axis=0))
        return np.asarray(centred * np.sqrt(sizes / np.maximum(sizes - 1, 1)))

    def select(self, rows: Selection) -> Self:
        return replace(self, cluster=self.cluster[rows])

    @property
    def count(self) -> int:
        return len(self.stratum)

    def by_row(self, factors: Floats) -> Floats:
        return factors[self.cluster]

    @cached_property
    def freedom(self) -> int:
        """Clusters less strata, of those that hold rows (Korn and Graubard, 1999)."""
        held = np.bincount(self.stratum[np.unique(self.cluster)])
        return max(min(int(np.maximum(held[held > 0] - 1, 1).sum()), int(held.sum()) - 1), 1)

    def summary_rows(self) -> dict[str, str]:
        strata = f" in {len(self._sizes):,} strata" * (len(self._sizes) > 1)
        return {"Survey design": f"{len(self.stratum):,} clusters{strata}"}

    def notes(self) -> list[str]:
        lonely = np.count_nonzero(self._sizes == 1)
        note = (
            f"Strata with a single cluster ({lonely}) are compared with the mean of all clusters, "
            "which errs towards wide intervals."
        )
        return [note] * bool(lonely)


@dataclass(frozen=True, eq=False, repr=False)
class ReplicateWeights(SurveyDesign, saved_as="ReplicateWeights"):
    """The variance is the sum of each replicate's scale times its estimate's squared deviation."""

    #: Rows by replicates: the replicate's weight over the full sample's, less one.
    shifts: Floats
    scales: Floats
    #: Whether the scales were read off the weights, rather than given.
    inferred: bool

    def totals(self, scores: Floats, rows: Selection = slice(None)) -> Floats:
        return self.shifts[rows].T @ scores

    def deviations(self, totals: Floats) -> Floats:
        return np.asarray(totals * np.sqrt(self.scales)[:, None])

    def select(self, rows: Selection) -> Self:
        return replace(self, shifts=self.shifts[rows])

    @property
    def count(self) -> int:
        return len(self.scales)

    def by_row(self, factors: Floats) -> Floats:
        return self.shifts @ factors

    @cached_property
    def freedom(self) -> int:
        """The rank of the shifts: many replicates of a few clusters know no more than those."""
        sizes = np.linalg.eigvalsh(self.shifts.T @ self.shifts)
        # Rounded and recalibrated weights leave small shifts in every direction.
        return max(int(np.count_nonzero(sizes > 0.01 * sizes.mean())), 1)

    def summary_rows(self) -> dict[str, str]:
        low, high = (f"{scale:.3g}" for scale in (self.scales.min(), self.scales.max()))
        scale = low if low == high else f"{low} to {high}"
        return {
            "Survey design": f"{len(self.scales):,} replicate weights",
            "Scale of their variance": f"{scale} ({'inferred' if self.inferred else 'given'})",
        }


def _sums(group: Indices, values: Floats, count: int) -> Floats:
    return np.array([np.bincount(group, column, count) for column in values.T], np.float64).T

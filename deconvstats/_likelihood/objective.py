"""The log likelihood of counts, as a function of the masses of latent cells."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from deconvstats._arrays import Floats, Indices


@dataclass(frozen=True, eq=False)
class Likelihood:
    """The sum of counts * log(mass @ matrix).

    A cell is any latent state: a stretch of X, an atom, or a box in several dimensions. A column is
    any outcome: a bin, a censored interval, a count, or one row with its response.
    Masses that are shorter than the matrix leave its last cells empty.
    """

    #: Cells by columns: the probability of the outcome, given the cell.
    matrix: Floats
    counts: Floats
    #: How many rows could have had each outcome. None if outcomes that nobody had are not listed.
    exposure: float | Floats | None

    @cached_property
    def nobs(self) -> float:
        return float(self.counts.sum())

    def chance(self, masses: Floats) -> Floats:
        """The probability of each column. It is linear, so it also maps derivatives."""
        return masses @ self.matrix[: masses.shape[-1]]

    def __call__(self, masses: Floats) -> Floats:
        return np.asarray(np.log(self.chance(masses)) @ self.counts)

    def precision(self, chance: Floats) -> Floats:
        """Each column's weight in the information: Fisher's, or else the scores' outer product."""
        return self.counts / chance**2 if self.exposure is None else self.exposure / chance

    def of_columns(self, chance: Floats, slope: Floats) -> tuple[float, Floats, Floats]:
        """The log likelihood, its gradient and the information, from `chance` and its slopes."""
        information = (slope * self.precision(chance)) @ slope.T
        return float(self.counts @ np.log(chance)), slope @ (self.counts / chance), information

    def dispersion(self, chance: Floats) -> float:
        """The deviance per column if it is clearly too large, and otherwise one.

        The worst few columns are left out, since they may hold single outliers.
        """
        if self.exposure is None:
            return 1.0
        expected = self.exposure * chance
        terms = (
            self.counts * np.log(np.maximum(self.counts, 1e-300) / expected)
            - self.counts
            + expected
        )
        # A row or two where few are expected is what any sparse table holds, and no misfit.
        terms = np.sort(2 * terms[(expected > 1) | (self.counts > 2.5)])
        kept = terms[: len(terms) - len(terms) // 20 - 1]
        clear = kept.sum() > len(kept) + 3 * math.sqrt(2 * len(kept)) + 5
        return float(kept.mean()) if clear else 1.0

    def tempered(self, factor: float) -> Self:
        """As if there were this many times fewer rows."""
        exposure = None if self.exposure is None else self.exposure / factor
        return replace(self, counts=self.counts / factor, exposure=exposure)

    def by_stratum(self, masses: Floats) -> Floats:
        """Rows of masses as rows by strata by all the cells."""
        masses = masses.reshape(len(masses), self.strata, -1)
        padded = np.zeros((*masses.shape[:2], len(self.matrix)))
        padded[..., : masses.shape[2]] = masses
        return padded

    @property
    def strata(self) -> int:
        return 1

    @cached_property
    def column_strata(self) -> Indices:
        return np.zeros(len(self.counts), np.intp)

    def shortfall(self, mass: Floats) -> Floats:
        """For each cell, the score statistic for moving mass to it."""
        chance = self.chance(mass)
        change = self.matrix[: len(mass)] - chance
        # Half observed, so that one row where none is expected does not look infinitely telling.
        variance = change**2 @ (self.precision(chance) + self.counts / chance**2) / 2
        return np.asarray(change @ (self.counts / chance) / np.sqrt(variance + 1e-3 * self.nobs))


@dataclass(frozen=True, eq=False)
class StratifiedLikelihood(Likelihood):
    """Each stratum of rows has masses of its own, which lie end to end, and a block of columns."""

    blocks: tuple[slice, ...]

    @property
    def strata(self) -> int:
        return len(self.blocks)

    @cached_property
    def column_strata(self) -> Indices:
        return np.arange(self.strata).repeat([block.stop - block.start for block in self.blocks])

    def chance(self, masses: Floats) -> Floats:
        masses = masses.reshape(*masses.shape[:-1], self.strata, -1)
        matrix = self.matrix[: masses.shape[-1]]
        parts = [masses[..., k, :] @ matrix[:, block] for k, block in enumerate(self.blocks)]
        return np.concatenate(parts, axis=-1)

"""The observation model: the probability of each bin of recorded values, given X in each cell."""

import itertools
import math

import numpy as np

from deconvstats._arrays import Floats, even
from deconvstats._likelihood.constants import (
    MOST_DEPENDENT_ROWS,
    MOST_ERROR_NOISE,
    MOST_NOISE_RATIO,
    STRAY_ROWS,
)
from deconvstats._likelihood.objective import Likelihood, StratifiedLikelihood
from deconvstats._likelihood.strata import Stratum
from deconvstats.errors.base import ErrorModel

# The change in an estimated error's CDF is tabulated here, from these frequencies.
_CHANGE_NODES = even(-12.0, 12.0, 385)
_CHANGE_FREQUENCIES = even(0.1, 15.9, 80)
# Steps of EM that give a rough distribution of X.
_PILOT_STEPS = 10


class BinnedModel:
    """Each stratum has its own block of columns. Atoms are cells of no width, after the others."""

    def __init__(
        self,
        error: ErrorModel,
        strata: list[Stratum],
        edges: Floats,
        atoms: Floats,
        dependent: bool,
    ) -> None:
        """If `dependent`, each stratum of the sd has its own masses."""
        self.error, self.strata = error, strata
        self.centres = np.append(edges[1:] / 2 + edges[:-1] / 2, atoms)
        self.widths = np.append(np.diff(edges), np.zeros(len(atoms)))
        sizes = np.array([stratum.counts.sum() for stratum in strata])
        #: The numbers of the strata of the sd that have rows, their shares, and their sds.
        self.numbers, which = np.unique([stratum.number for stratum in strata], return_inverse=True)
        self.shares = np.bincount(which, sizes) / sizes.sum()
        variances = np.bincount(which, sizes * [stratum.sd**2 for stratum in strata])
        self.sds = np.sqrt(variances / np.bincount(which, sizes))
        self.dependent = dependent and len(self.numbers) > 1
        self._own_masses = which * self.dependent
        self._factors = sizes / np.bincount(self._own_masses, sizes)[self._own_masses]
        self._counts = np.concatenate([stratum.counts for stratum in strata])
        self._ends = np.cumsum([0, *(len(stratum.counts) for stratum in strata)])
        self._explained = self._matrix(error)
        self._stray = STRAY_ROWS / sizes.sum() / len(self._counts)
        self._pose()

    def _pose(self) -> None:
        self.likelihood = self._likelihood(self._explained)
        excess = max(self._error_noise() / MOST_ERROR_NOISE, 1.0)
        if self.dependent:
            excess *= 1 + self.likelihood.nobs / MOST_DEPENDENT_ROWS
        if excess > 1:
            self.likelihood = self.likelihood.tempered(excess)

    def _error_noise(self) -> float:
        """The variance that an estimated error adds to the counts, over theirs, as it counts."""
        if not (len(self.error.perturbations(np.ones(1), np.ones(1))) or self.error.variants()):
            return 0.0
        matrix, counts = self.likelihood.matrix, self._counts / self._counts.sum()
        mass = self.widths / self.widths.sum()
        for _ in range(_PILOT_STEPS):
            mass *= matrix @ (counts / (mass @ matrix))
        masses = np.outer(self.shares, mass) if self.dependent else mass[None]
        weight = self._root_precision(self.likelihood.chance(masses.ravel()))
        spread = np.linalg.norm(np.sqrt(mass) * (self.centres - mass @ self.centres))
        # An error that changes with X has no one variance to compare.
        ratio = np.clip(
            self.error.additive * (self.shares @ self.sds / spread) ** 2, 1.0, MOST_NOISE_RATIO
        )
        return float(ratio * np.linalg.norm(self.error_changes(masses) * weight, 2) ** 2)

    def _root_precision(self, chance: Floats) -> Floats:
        # Bins with hardly a row would overstate what the counts can show.
        rows = self._counts.sum()
        return np.asarray(rows / np.sqrt(rows * chance + 5))

    def _likelihood(self, explained: Floats) -> Likelihood:
        parts = explained + self._stray, self._counts, float(self._counts.sum())
        if not self.dependent:
            return Likelihood(*parts)
        ends = self._ends[self._own_masses.searchsorted(np.arange(len(self.numbers) + 1))]
        return StratifiedLikelihood(
            *parts, tuple(itertools.starmap(slice, itertools.pairwise(ends)))
        )

    def _matrix(self, error: ErrorModel) -> Floats:
        blocks = []
        for stratum, factor in zip(self.strata, self._factors, strict=True):
            below = np.zeros((len(self.centres), len(stratum.cuts)))
            for recorded, thresholds in stratum.recording.thresholds(stratum.cuts):
                for sd, share in zip(stratum.sds, stratum.shares, strict=True):
                    below += recorded * share * self._below(error, thresholds, sd)
            if (exact := stratum.recording.exact) is not None:
                below[(self.centres == exact) & (self.widths == 0)] = stratum.cuts >= exact
            blocks.append(np.maximum(np.diff(below, prepend=0, append=1), 0) * factor)
        return np.hstack(blocks)

    def _below(self, error: ErrorModel, thresholds: Floats, sd: float) -> Floats:
        """P(W <= threshold), cells by thresholds, with X uniform over its cell."""
        x, width, finite = self.centres[:, None], self.widths, np.isfinite(thresholds)
        below, w = np.empty((len(x), len(thresholds))), np.where(finite, thresholds, x[0])
        # An error much narrower than the cell only widens it. One much wider sees it as a point.
        local = error.sd_at(self.centres, sd)
        wide, narrow = width >= 3.1 * local, width < 0.51 * local
        if narrow.any():
            below[narrow] = error.cdf_at(w, x[narrow], sd)
        if (rest := ~(wide | narrow)).any():
            quarters = x[rest] + np.array([-0.25, 0.25])[:, None, None] * width[rest, None]
            below[rest] = error.cdf_at(w, quarters, sd).mean(axis=0)
        # Each end moves by the error there, so none passes a zero at which the error vanishes.
        sds = error.sd_at(self.centres[wide] + np.array([[-0.499], [0.499]]) * width[wide], sd)
        down, up = np.hypot(width[wide], math.sqrt(12) * sds)[:, :, None] / 2 + 1e-300
        below[wide] = (np.clip(w - error.mean - x[wide], -down, up) + down) / (down + up)
        below[:, ~finite] = thresholds[~finite] > 0
        return below

    def piles(self) -> dict[float, float]:
        """Bounds at which the rows themselves suggest an atom, with a guess at its share."""
        return {}

    def stray_mass(self, masses: Floats) -> Floats:
        """The share of rows that the masses leave to chance, in the cells that could give them."""
        strays = (
            self._counts / self._counts.sum() * self._stray / self.likelihood.chance(masses.ravel())
        )
        explained = self._explained * (self.widths > 0)[:, None]
        return np.asarray(explained @ (strays / (explained.sum(axis=0) + 1e-3)))

    def error_changes(self, masses: Floats) -> Floats:
        """Independent changes of the bins' probabilities, from an estimated error's own noise."""
        chance = self.likelihood.chance(masses.ravel())
        if variants := self.error.variants():
            others = (self._likelihood(self._matrix(variant)) for variant in variants)
            return np.array([other.chance(masses.ravel()) - chance for other in others])
        blocks = [
            self._perturbed(stratum, masses[own]) * factor
            for stratum, own, factor in zip(
                self.strata, self._own_masses, self._factors, strict=True
            )
        ]
        return np.hstack(blocks)

    def _perturbed(self, stratum: Stratum, mass: Floats) -> Floats:
        sd = max(stratum.sd, 1e-9 * self.widths[0])
        t = _CHANGE_FREQUENCIES / sd
        changes = self.error.perturbations(t, np.array(sd))
        if not len(changes):
            return np.empty((0, len(stratum.counts)))
        waves = np.exp(-1j * np.outer(_CHANGE_FREQUENCIES, _CHANGE_NODES))
        factor = 1j * self.error.cf_given(t, sd) / t * (t[1] - t[0]) / math.pi
        cdf_changes = ((changes * factor) @ waves).real
        cdf_changes[:, [0, -1]] = 0.0
        # The mass that is measured with error, at each distance from each cut.
        mass = mass * (self.centres != stratum.recording.exact)
        nearby = np.zeros((len(_CHANGE_NODES), len(stratum.cuts)))
        for share, thresholds in stratum.recording.thresholds(stratum.cuts):
            distance = (thresholds - self.error.mean - self.centres[:, None]) / sd
            node = np.interp(distance, _CHANGE_NODES, np.arange(len(_CHANGE_NODES))).round()
            np.add.at(nearby, (node.astype(int), np.arange(node.shape[1])), share * mass[:, None])
        return np.asarray(np.diff(cdf_changes @ nearby, prepend=0, append=0))

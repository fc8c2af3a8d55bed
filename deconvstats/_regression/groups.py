"""Local sums by random group of rows. They add, so leaving a group out is a subtraction."""

import copy
from collections.abc import Callable

import numpy as np

from deconvstats._arrays import Complexes, Floats, Indices
from deconvstats._regression.smoother import (
    OFFSETS,
    Smoother,
    line_terms,
    moment_transforms,
    plain_filter,
)
from deconvstats._spectral.binning import Rows
from deconvstats._spectral.core import Core

# For each of the smoother's sums: the column (1 or Y), whether it is plain, and the weight.
_COLUMN = [0, 0, 0, 0, 0, 1, 1, 1]
_PLAIN = [0, 0, 0, 1, 1, 0, 0, 1]
_WEIGHT = [0, 1, 2, 3, 4, 0, 1, 3]


def random_groups(rows: int, count: int, rng: np.random.Generator) -> Indices:
    """Each row's group. Sizes are equal, to within one."""
    return rng.permutation(rows) % min(count, rows)


class Groups:
    """For `core`, which holds the pairs' covariate or a noisier copy, at several bandwidths.

    The sums are good to about 1e-3, which is ample for a selector or a standard error.
    """

    def __init__(self, smoother: Smoother, core: Core, group: Indices, h: Floats) -> None:
        self.core = core
        width = smoother.width(h)
        top = max(core.top_frequency(smoother.kernel, h.min()), 4.5 / width.min())
        reach = max(8 * width.max(), 50 / top, 8 * smoother.pairs.error_sd)
        members = [np.flatnonzero(group == number) for number in range(group.max() + 1)]
        self._spectra = [
            core.spectrum(top, reach, precise=False, rows=column)
            for rows in members
            for column in _columns(core, smoother.pairs.y, rows)
        ]
        self._lattice = self._spectra[0].lattice
        self.t = t = self._lattice.t
        filters = np.array(np.broadcast_arrays(core.inverse(t), plain_filter(smoother.pairs, core)))
        self._filtered = [spectrum.apply(filters) for spectrum in self._spectra]
        h = h[:, None]
        weights = [*moment_transforms(smoother.kernel, h, t), *smoother.plain_transforms(h, t)]
        shifts = np.exp(-1j * np.multiply.outer(OFFSETS, smoother.width(h) * t))
        self._weights = (np.array(weights)[_WEIGHT, None] * shifts)[:, :, None]

        share = np.bincount(group, np.broadcast_to(core.rows.multiplier, len(group)))
        self._rest = np.maximum(1 - share, 1e-12)[:, None]
        lines = np.array([np.bincount(group, row) for row in line_terms(smoother.pairs, core)])
        #: The sums of `line_terms`: over all rows, and without each group in turn.
        self.line = lines.sum(axis=1)
        self.lines_left_out = (self.line[:, None] - lines)[..., None, None]

    def left_out(self, transforms: Complexes) -> Complexes:
        return np.asarray((transforms.sum(axis=2, keepdims=True) - transforms) / self._rest)

    def sums(self, x: Floats, combine: Callable[[Complexes], Complexes]) -> Floats:
        """The smoother's sums by offsets by samples by bandwidths by sorted points.

        `combine` makes the samples' transforms from the groups'. Both have the shape (1 and Y,
        deconvolved and plain, groups or samples, frequencies).
        """
        tile, local = self._lattice.locate(x - self.core.origin)
        tiles, starts = np.unique(tile, return_index=True)
        parts = []
        for number, here in zip(tiles, np.split(local, starts[1:]), strict=True):
            seen = np.array(
                [
                    filtered[:, spectrum.targets == number].sum(axis=1)
                    for spectrum, filtered in zip(self._spectra, self._filtered, strict=True)
                ]
            )
            samples = combine(seen.reshape(-1, 2, 2, len(self.t)).transpose(1, 2, 0, 3))
            terms = np.ascontiguousarray(self._weights * samples[_COLUMN, _PLAIN, None, :, None])
            # Only the real part of the product is wanted, which halves the work.
            waves = np.ascontiguousarray(self._lattice.waves(here).T.conj()).view(np.float64)
            values = terms.view(np.float64).reshape(-1, waves.shape[1]) @ waves.T
            parts.append(values.reshape(*terms.shape[:-1], -1))
        return np.concatenate(parts, axis=-1)


def _columns(core: Core, y: Floats, members: Indices) -> tuple[Rows, Rows]:
    """Some of the rows, on the whole sample's levels and bins: alone, and times the response."""
    levels, share = copy.copy(core.levels), core.rows.multiplier
    if not isinstance(levels.row_sd, float):
        levels.row_sd = levels.row_sd[members]
    share = share if isinstance(share, float) else share[members]
    rows = Rows(core.rows.values[members], share, levels, core.layout)
    return rows, rows.times(y[members])

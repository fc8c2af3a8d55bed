"""Local sums by random fold of rows. They add, so leaving a fold out is a subtraction.

They are good to about 1e-3, which is ample for a selector or a standard error.
"""

import copy
from collections.abc import Callable, Iterable

import numpy as np

from deconvstats._arrays import Complexes, Floats, Indices, Numbers
from deconvstats._data.binning import Points, Rows
from deconvstats._fourier.deconvolution import Deconvolution
from deconvstats._fourier.regression.smoother import (
    OFFSETS,
    Smoother,
    line_terms,
    moment_transforms,
    plain_filter,
)
from deconvstats._fourier.spectrum import Lattice, Spectrum

# For each of the smoother's sums: the column (1 or Y), whether it is plain, and the weight.
_COLUMN = [0, 0, 0, 0, 0, 1, 1, 1]
_PLAIN = [0, 0, 0, 1, 1, 0, 0, 1]
_WEIGHT = [0, 1, 2, 3, 4, 0, 1, 3]


def random_folds(rows: int, count: int, rng: np.random.Generator) -> Indices:
    """Each row's fold. Sizes are equal, to within one."""
    return rng.permutation(rows) % min(count, rows)


class Bandwidths:
    """Turns transforms of the data into the smoother's sums, at several bandwidths."""

    def __init__(self, smoother: Smoother, h: Floats) -> None:
        self.smoother, self.h = smoother, h
        pairs, width = smoother.pairs, smoother.width(h)
        top = max(pairs.fourier.top_frequency(smoother.kernel, h.min()), 4.5 / width.min())
        reach = max(8 * width.max(), 50 / top, 8 * pairs.error_sd, pairs.fourier.ringing)
        self.lattice = Lattice(top, reach, 1.2)
        t = self.lattice.t
        self._weights = [self._weights_at(one, t[t * one <= top * h.min()]) for one in h]

    def _weights_at(self, h: float, t: Floats) -> Complexes:
        """Sums by offsets by one by frequencies."""
        smoother = self.smoother
        weights = [*moment_transforms(smoother.kernel, h, t), *smoother.plain_transforms(h, t)]
        shifts = np.exp(-1j * np.outer(OFFSETS * smoother.width(h), t))
        return np.asarray(np.array(weights)[_WEIGHT, None] * shifts)[:, :, None]

    def sums(self, transforms: Complexes, local: Floats) -> Floats:
        """Sums by offsets by samples by bandwidths by points, which lie in one tile."""
        # Only the real part of the product is wanted, which halves the work.
        waves = np.ascontiguousarray(self.lattice.waves(local).T.conj()).view(np.float64)
        samples = transforms[_COLUMN, _PLAIN, None]
        sums = np.empty((len(self.h), len(_WEIGHT), len(OFFSETS), samples.shape[2], len(local)))
        for weights, out in zip(self._weights, sums, strict=True):
            count = weights.shape[-1]
            terms = np.multiply(weights, samples[..., :count], order="C").view(np.float64)
            rows = terms.reshape(-1, 2 * count)
            np.matmul(rows, waves[:, : 2 * count].T, out=out.reshape(len(rows), -1))
        return np.moveaxis(sums, 0, 3)


class Folds:
    """For `fourier`, which holds the pairs' covariate or a noisier copy of it.

    `changes` gives relative changes of the rows' weights. Their sums follow those of the folds.
    """

    def __init__(
        self,
        bandwidths: Bandwidths,
        fourier: Deconvolution,
        fold: Indices,
        changes: Callable[[], Iterable[Floats]] = tuple,
    ) -> None:
        self._bandwidths, self._origin = bandwidths, fourier.data.origin
        pairs, lattice = bandwidths.smoother.pairs, bandwidths.lattice
        filters = np.broadcast_arrays(fourier.inverse(lattice.t), plain_filter(pairs, fourier))
        basis, self._filters = _few_shapes(np.stack(filters, axis=2))
        self._points = _by_fold(fourier, pairs.y, fold, basis, lattice.step / 6, changes())
        share = np.bincount(fold, np.broadcast_to(fourier.data.rows.multiplier, len(fold)))
        self._rest = np.maximum(1 - share, 1e-12)[:, None]
        lines = np.array([np.bincount(fold, term) for term in line_terms(pairs, fourier)])
        #: The sums of `line_terms`: over all rows, and without each fold in turn.
        self.line = lines.sum(axis=1)
        self.lines_left_out = (self.line[:, None] - lines)[..., None, None]
        moved = [[term @ change for term in line_terms(pairs, fourier)] for change in changes()]
        #: And as they are, and under each change.
        self.lines_reweighted = (self.line + np.array([0 * self.line, *moved])).T[..., None, None]
        self._count = len(share) + len(moved)

    def whole(self, transforms: Complexes) -> Complexes:
        return np.asarray(transforms[:, :, : len(self._rest)].sum(axis=2, keepdims=True))

    def left_out(self, transforms: Complexes) -> Complexes:
        return np.asarray((self.whole(transforms) - transforms) / self._rest)

    def reweighted(self, transforms: Complexes) -> Complexes:
        whole = self.whole(transforms)
        return np.concatenate([whole, whole + transforms[:, :, len(self._rest) :]], axis=2)

    def sums(self, x: Floats, combine: Callable[[Complexes], Complexes]) -> Floats:
        """The smoother's sums by offsets by samples by bandwidths by sorted points.

        `combine` makes the samples' transforms from the folds'. Both have the shape (1 and Y,
        deconvolved and plain, folds or samples, frequencies).
        """
        tile, local = self._bandwidths.lattice.locate(x - self._origin)
        tiles, starts = np.unique(tile, return_index=True)
        parts = [
            self._bandwidths.sums(combine(self._transforms(number)), here)
            for number, here in zip(tiles, np.split(local, starts[1:]), strict=True)
        ]
        return np.concatenate(parts, axis=-1) if len(parts) > 1 else parts[0]

    def _transforms(self, tile: float) -> Complexes:
        """Around one tile, from the rows within its reach."""
        lattice, points = self._bandwidths.lattice, self._points
        edges = lattice.start_of(tile + np.array([-0.999, 1.999]))
        near = slice(*points.position.searchsorted(edges))
        if near.start == near.stop:
            return np.zeros((2, 2, self._count, len(lattice.t)), np.complex128)
        spectrum = Spectrum(points.select(near), lattice, np.zeros(2 * self._count))
        seen = spectrum.seen_from(int(spectrum.targets.searchsorted(tile)))
        by_column = seen.reshape(2, -1, *seen.shape[1:])
        return np.asarray(np.einsum("cgst,sft->cfgt", by_column, self._filters))


def _few_shapes(filters: Numbers) -> tuple[Floats, Numbers]:
    """Hundreds of levels have filters that are mixtures of a few shapes.

    `filters` has strata and nodes on its first axes. Returns the mixtures, strata by nodes by
    shapes, and the shapes.
    """
    flat = filters.reshape(filters.shape[0] * filters.shape[1], -1)
    scaled = flat / np.maximum(np.abs(flat).max(axis=0), 1e-300)
    sizes, vectors = np.linalg.eigh((scaled @ scaled.conj().T).real)
    basis = vectors[:, sizes > 1e-10 * sizes[-1]]
    return basis.reshape(*filters.shape[:2], -1), (basis.T @ flat).reshape(-1, *filters.shape[2:])


def _by_fold(
    fourier: Deconvolution,
    y: Floats,
    fold: Indices,
    basis: Floats,
    step: float,
    changes: Iterable[Floats],
) -> Points:
    """The rows, alone and times Y, with a stratum per column and fold, and a node per shape."""
    levels, layout, share = (
        copy.copy(fourier.data.levels),
        copy.copy(fourier.data.layout),
        fourier.data.rows.multiplier,
    )
    if layout.binned:  # Bins pay only if a fold has more rows than bins, or very many.
        bins = layout.width / step * len(levels.sd)
        layout.step, layout.binned = step, len(fold) / (fold.max() + 1) > min(bins, 20_000)
    ones, responses = [], []
    for number in range(fold.max() + 1):
        members = np.flatnonzero(fold == number)
        if not isinstance(fourier.data.levels.row_sd, float):
            levels.row_sd = fourier.data.levels.row_sd[members]
        weights = share if isinstance(share, float) else share[members]
        rows = Rows(fourier.data.rows.values[members], weights, levels, layout)
        ones.append(rows.points())
        responses.append(rows.times(y[members]).points())
    levels.row_sd = fourier.data.levels.row_sd
    for change in changes:
        rows = Rows(fourier.data.rows.values, share * change, levels, layout)
        ones.append(rows.points())
        responses.append(rows.times(y).points())
    parts = ones + responses
    position = np.concatenate([part.position for part in parts])
    stratum = np.repeat(np.arange(len(parts)), [len(part.position) for part in parts])
    weight = np.hstack([np.einsum("ni,ins->si", p.weight, basis[p.stratum]) for p in parts])
    order = np.argsort(position, kind="stable")
    return Points(position[order], stratum[order], weight[:, order])

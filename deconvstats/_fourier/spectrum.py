"""The empirical characteristic function on an even grid of frequencies, tile by tile.

The line is cut into tiles as wide as a kernel's reach. Only tiles that hold data exist, and each
meets only its two neighbours, so outliers and heavy tails cost a few tiles and nothing wraps.
"""

import math
from functools import cached_property, lru_cache
from typing import Self

import numpy as np

from deconvstats._arrays import (
    Complexes,
    Floats,
    Indices,
    Mask,
    Numbers,
    chunks,
    harmonics,
    powers,
    run_starts,
)
from deconvstats._data.binning import Points
from deconvstats._io.storage import Savable, State

MAX_CELLS = 1 << 25
TAPS = 8
_NEIGHBOURS = np.array([-1.0, 0.0, 1.0])
_TAP_OFFSETS = np.arange(TAPS)[:, None]
# Polynomial coefficients of the B-spline's eight pieces, taps by powers.
_SPLINE = np.array(
    [
        [
            math.comb(7, power)
            * sum(
                (-1) ** k * math.comb(8, k) * (7 - tap - k) ** (7 - power) for k in range(8 - tap)
            )
            / math.factorial(7)
            for power in range(TAPS)
        ]
        for tap in range(TAPS)
    ]
)
# Beyond this many lattice steps from the centre, floats no longer tell positions apart.
_FARTHEST = 2.0**50
# With more points than this to a node, summing their moments first saves time.
_CROWDED = 4


class Lattice(Savable, saved_as="Lattice"):
    """Even nodes along the line, grouped into tiles, and the matching frequencies."""

    def __init__(self, top: float, reach: float, phase_step: float) -> None:
        self.step = phase_step / top
        wanted = max(reach / self.step, 32)
        grain = 2 ** (math.floor(math.log2(wanted)) - 2)
        #: Nodes per tile. The period is three tiles.
        self.cells = math.ceil(wanted / grain - 1e-6) * grain
        self.check_size(3)
        self._set_frequencies(int(phase_step * (3 * self.cells) / (2 * math.pi)) + 1)

    def _set_frequencies(self, count: int) -> None:
        self.size = 3 * self.cells
        self.period = self.size * self.step
        self.t = np.arange(count) * (2 * math.pi / self.period)
        self.unspline, self.seen_around = _phases(self.size, count)
        self.next_tile = self.seen_around[0]

    def saved_state(self) -> State:
        return {"step": self.step, "cells": self.cells, "frequencies": len(self.t)}

    @classmethod
    def restored(cls, state: State) -> Self:
        lattice = object.__new__(cls)
        lattice.step, lattice.cells = state["step"], state["cells"]
        cls._set_frequencies(lattice, state["frequencies"])
        return lattice

    def check_size(self, tiles: int) -> None:
        if tiles * self.cells > MAX_CELLS:
            raise ValueError(
                f"The bandwidth is too small for data this spread out: the estimate would need "
                f"{tiles * self.cells:,} grid cells, and the limit is {MAX_CELLS:,}. Use a larger "
                "bandwidth, or transform='log' for very skewed data."
            )

    def locate(self, position: Floats) -> tuple[Floats, Floats]:
        """The tile of each position, and its distance from the tile's start in steps."""
        bound = _FARTHEST * self.step
        z = np.minimum(np.maximum(position, -bound), bound) / self.step + self.cells // 2
        tile = np.floor(z / self.cells)
        return tile, z - tile * self.cells

    def find(self, targets: Floats, position: Floats) -> tuple[Indices, Mask, Floats]:
        """Each position's place among the target tiles, whether it lies in one, and where in it."""
        tile, local = self.locate(position)
        place = targets.searchsorted(tile)
        found = targets.take(place, mode="clip") == tile
        return place, found & (np.abs(position) < _FARTHEST * self.step), local

    def start_of(self, tile: Floats) -> Floats:
        return np.asarray((tile * self.cells - self.cells // 2) * self.step)

    def taps(self, row: Indices, local: Floats) -> tuple[Indices, Floats]:
        """Flat indices and spline weights, taps by points, in a table with one row per tile."""
        node = local.astype(np.intp)
        index = row * (self.cells + TAPS) + node + _TAP_OFFSETS
        return index, _SPLINE @ powers(local - node, TAPS)

    def spread(
        self, row: Indices, local: Floats, weight: Floats, rows: int, in_order: bool
    ) -> Floats:
        """The transpose of interpolation: for each row of `weight`, a table of its sums by node."""
        tables = np.zeros((len(weight), rows * (self.cells + TAPS)))
        # The points between two nodes may be a long run, which enters through its moments.
        by_runs = in_order and len(local) > _CROWDED * tables.shape[1]
        for part in chunks(len(local), 2 if by_runs else TAPS):
            if by_runs:
                node = local[part].astype(np.intp)
                firsts = run_starts(cell := row[part] * (self.cells + TAPS) + node)
                terms = (powers(local[part] - node, TAPS, own) for own in weight[:, part])
                index = cell[firsts] + _TAP_OFFSETS
                sums = (_SPLINE @ np.add.reduceat(each, firsts, axis=1) for each in terms)
            else:
                index, taps = self.taps(row[part], local[part])
                sums = (taps * own for own in weight[:, part])
            for number, each in enumerate(sums):
                np.add.at(tables[number], index.ravel(), each.ravel())
        return tables.reshape(len(weight), rows, -1)

    def table(self, coefficients: Complexes) -> Floats:
        """Spline coefficients over each tile of the function with this Fourier transform."""
        table = np.empty((len(coefficients), self.cells + TAPS))
        for part in chunks(len(table), self.size // 8):
            spectrum = coefficients[part].conj() * self.unspline
            table[part] = np.fft.irfft(spectrum, self.size)[:, : self.cells + TAPS] / self.step
        return table

    def waves(self, local: Floats, count: int | None = None) -> Complexes:
        """Frequencies by points: the real part of `coefficients @ waves` inverts a transform.

        With `count`, only that many of the lowest frequencies.
        """
        turn = np.exp((-2j * math.pi / self.size) * local)
        waves = harmonics(turn, len(self.t[:count]), 2 / self.period)
        waves[0] /= 2
        return waves


@lru_cache(maxsize=32)
def _phases(size: int, count: int) -> tuple[Complexes, Complexes]:
    """Two factors: one undoes the spline, whose first tap lies three nodes back.

    The other gives a tile's transform as seen from the tile before, itself, and the tile after.
    """
    turns = np.arange(count) / size
    unspline = np.exp(-6j * np.pi * turns) / np.sinc(turns) ** TAPS
    return unspline, np.exp(-2j * np.pi / 3 * _NEIGHBOURS[:, None] * (np.arange(count) % 3))


class Spectrum:
    """Sums of weight * exp(it(W - start of tile)) over the rows of each tile and error level.

    A filter is the Fourier transform of a function L, given for each level as an array of shape
    (..., strata, nodes, frequencies). Applying it gives the transform of sum_j weight_j L(x - W_j).
    """

    def __init__(self, points: Points, lattice: Lattice, negligible: Floats | None) -> None:
        """Blocks whose weight is below `negligible`, one limit per stratum, are left out."""
        self.lattice, self.t = lattice, lattice.t
        self.strata = 1 if negligible is None else len(negligible)
        tile, local = lattice.locate(points.position)
        weight = points.weight
        tiles = tile[:1] if tile[0] == tile[-1] else tile[run_starts(tile)]
        rank = tiles.searchsorted(tile)
        if negligible is None:
            block, block_tile, self._stratum = rank, tiles, np.zeros(len(tiles), np.intp)
        else:
            keys, block = np.unique(rank * self.strata + points.stratum, return_inverse=True)
            kept = np.bincount(block, np.abs(weight).sum(axis=0)) >= negligible[keys % self.strata]
            kept[block[len(block) // 2]] = True
            block_rank, self._stratum = np.divmod(keys[kept], self.strata)
            block_tile = tiles[block_rank]
            rows = kept[block]
            block, local, weight = (kept.cumsum() - 1)[block[rows]], local[rows], weight[:, rows]
        blocks = len(block_tile)
        lattice.check_size(blocks * max(len(weight), 3))

        spread = lattice.spread(block, local, weight, blocks, in_order=negligible is None)
        #: Blocks by nodes by frequencies.
        self._sums = np.empty((blocks, len(weight), len(self.t)), np.complex128)
        for part in chunks(blocks, len(weight) * lattice.size // 8):
            transform = np.fft.rfft(spread[:, part], lattice.size)[..., : len(self.t)]
            self._sums[part] = transform.conj().swapaxes(0, 1) * lattice.unspline
        self._block_tile, self._firsts = block_tile, run_starts(block_tile)
        self._tiles = block_tile[self._firsts]

    @cached_property
    def targets(self) -> Floats:
        """The tiles within reach of data, in order."""
        around = (self._tiles[:, None] + _NEIGHBOURS).ravel()
        around.sort()
        return np.asarray(around[run_starts(around)])

    def _own(self, filters: Numbers) -> Complexes:
        if self._sums.shape[1] == 1:
            return self._sums[:, 0] * filters[..., 0, :, :]
        by_block = np.einsum("bnm,...bnm->...bm", self._sums, filters[..., self._stratum, :, :])
        return np.asarray(np.add.reduceat(by_block, self._firsts, axis=-2))

    def _with_neighbours(self, own: Complexes) -> Complexes:
        if len(self._tiles) == 1:  # As for most data.
            return np.asarray(own * self.lattice.seen_around)
        near = np.zeros((*own.shape[:-2], len(self.targets), len(self.t)), np.complex128)
        place = self.targets.searchsorted(self._tiles)
        near[..., place, :] = own
        near[..., place - 1, :] += own * self.lattice.next_tile
        near[..., place + 1, :] += own * self.lattice.next_tile.conj()
        return near

    def apply(self, filters: Numbers) -> Complexes:
        """The transform of the filtered data as seen from each target: (..., targets, t)."""
        return self._with_neighbours(self._own(filters))

    def power(self, filters: Numbers) -> Floats:
        """The squared modulus of the transform, without the cross terms of distant tiles."""
        own = near = self._own(filters)
        if len(self._tiles) > 1:
            near = self._with_neighbours(own)[self.targets.searchsorted(self._tiles)]
        return np.asarray((own.conj() * near).real.sum(axis=0))

    def at(self, position: Floats, filters: Numbers) -> Floats:
        """Many filters at a few positions: (..., positions)."""
        place, found, local = self.lattice.find(self.targets, position)
        values = np.zeros((*filters.shape[:-3], len(position)))
        for target in set(place[found].tolist()):
            here = np.flatnonzero(found & (place == target))
            seen = self.seen_from(target)
            if seen[..., 0].size == 1:
                near = seen[0, 0] * filters[..., 0, 0, :]
            else:
                near = np.einsum("pnt,...pnt->...t", seen, filters)
            for part in chunks(len(here), len(self.t) // 8):
                # Only the real part is wanted: a real product of half the complex one's cost.
                waves = np.conjugate(self.lattice.waves(local[here[part]]).T, order="C")
                values[..., here[part]] = near.view(np.float64) @ waves.view(np.float64).T
        return values

    def seen_from(self, target: int) -> Complexes:
        """The unfiltered transform around one target, strata by nodes by frequencies."""
        offset = self._block_tile - self.targets[target]
        near = np.zeros((self.strata, *self._sums.shape[1:]), np.complex128)
        for block in np.flatnonzero(np.abs(offset) <= 1):
            near[self._stratum[block]] += (
                self._sums[block] * self.lattice.next_tile ** offset[block]
            )
        return near

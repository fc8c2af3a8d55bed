"""The likelihood of E from each row as it was recorded, under the error as it is at that row's X.

Rows that say nearly the same of E merge, so the cost does not grow with their number.
"""

import math

import numpy as np
from scipy import special

from deconvstats._arrays import Floats, Indices
from deconvstats._likelihood.constants import STRAY_ROWS
from deconvstats._likelihood.covariates import constants as tuned
from deconvstats._likelihood.covariates.patterns import labelled
from deconvstats._likelihood.covariates.residuals import ResidualError
from deconvstats._likelihood.objective import Likelihood, StratifiedLikelihood
from deconvstats._likelihood.observation import BinnedModel
from deconvstats._likelihood.segments import Segment
from deconvstats._likelihood.strata import Stratum
from deconvstats.errors.base import ErrorModel


def chance_of(error: ErrorModel, low: Floats, high: Floats, x: Floats, sd: Floats) -> Floats:
    """Rows by values of X: the density of the reading, or the probability of its interval."""
    chance, exact = np.empty(x.shape), low == high
    chance[exact] = error.pdf_at(low[exact, None], x[exact], sd[exact, None])
    below = []
    for end in (low[~exact], high[~exact]):
        part, finite = np.zeros(x[~exact].shape) + (end > 0)[:, None], np.isfinite(end)
        part[finite] = error.cdf_at(end[finite, None], x[~exact][finite], sd[~exact][finite, None])
        below.append(part)
    chance[~exact] = np.maximum(below[1] - below[0], 0.0)
    return chance


class RowModel(BinnedModel):
    """A column is a row that stands for those like it, moved to their mean residual."""

    def __init__(
        self, segment: Segment, strata: list[Stratum], edges: Floats, atoms: Floats
    ) -> None:
        error = segment.sample.error
        assert isinstance(error, ResidualError)
        residuals, (low, high) = error.residuals, segment.walls
        self._residuals, self._edges = residuals, edges
        self.error = residuals.readings.sample.error
        self.centres = np.append(edges[1:] / 2 + edges[:-1] / 2, atoms)
        self.widths = np.append(np.diff(edges), np.zeros(len(atoms)))

        weights = residuals.readings.weights * error.rows
        rows = np.flatnonzero((weights > 0) & (residuals.values > low) & (residuals.values <= high))
        weights = weights[rows] * (segment.sample.observations.effective_rows / weights.sum())
        sds = {stratum.number: stratum.sd for stratum in strata}
        between = np.convolve(list(sds.values()), [0.5, 0.5])[1:-1]
        number = np.array(list(sds))[between.searchsorted(residuals.sd[rows])] * residuals.dependent
        column = self._merged(rows, number, weights.sum())
        self._counts = np.asarray(np.bincount(column, weights), np.float64)
        stands = self._stand_ins(rows, column, weights)
        self.numbers, self._own_masses = np.unique(number[stands], return_inverse=True)
        self.shares = np.bincount(self._own_masses, self._counts) / self._counts.sum()
        self.sds = np.interp(self.numbers, list(sds), list(sds.values()))
        self.dependent = len(self.numbers) > 1

        matrix = self._matrix(self.error)
        self._unit = matrix.max(axis=0) + 1e-300
        self._explained = matrix / self._unit
        self._stray = STRAY_ROWS / self._counts.sum() / len(self.centres)
        self._pose()

    def piles(self) -> dict[float, float]:
        values, limits = self._places(self._rows), self._residuals.form.limits
        shares = {at: self._counts @ (values == at) / self._counts.sum() / 2 for at in limits}
        return {at: float(share) for at, share in shares.items() if share}

    def _root_precision(self, chance: Floats) -> Floats:
        return np.asarray(np.sqrt(self._counts) / chance)

    def _merged(self, rows: Indices, number: Indices, total: float) -> Indices:
        residuals, readings, edges = self._residuals, self._residuals.readings, self._edges
        kinds = labelled(number, readings.side[rows] + 3 * readings.exact[rows])
        place = self._places(rows)
        if len(rows) <= tuned.MOST_COLUMNS / 4:
            return labelled(kinds, place, readings.sd[rows], residuals.stretch[rows])
        cell = np.interp(place, edges, np.arange(len(edges)))
        # Past the grid's ends, as beyond a bound, rows go on being told apart.
        cell += (place - place.clip(edges[0], edges[-1])) / np.diff(edges).min()
        log_sd, coarseness = self._log_sd(rows), 1.0
        fineness = min(1.0, tuned.MERGED_NOISE / total**0.25 / tuned.MERGED_WIDTH)
        while True:
            step = tuned.MERGED_LOG_SD * coarseness
            level = np.floor(log_sd / step)
            width = coarseness * fineness * tuned.MERGED_WIDTH * np.exp(level * step)
            column = labelled(kinds, level, np.floor(cell / np.maximum(width, coarseness)))
            if column.max() < tuned.MOST_COLUMNS:
                return column
            coarseness *= 1.3

    def _places(self, rows: Indices) -> Floats:
        """The rows' values on the scale of E, or the limits that they lie past."""
        residuals = self._residuals
        values = residuals.readings.values[rows]
        return residuals.form.to_e(values, residuals.shift[rows], residuals.stretch[rows])

    def _sds(self, rows: Indices) -> tuple[Floats, Floats]:
        """The error's sd at each row's reading, on the scale of E, and a cell's width there."""
        residuals, readings, place = self._residuals, self._residuals.readings, self._places(rows)
        low, high = (end[rows] for end in readings.intervals)
        rounding = np.where(np.isinf(high - low), 0.0, high - low) / math.sqrt(12)
        sd = self.error.sd_at(readings.levels[rows].clip(*residuals.form.bounds), readings.sd[rows])
        cell = np.interp(place, self.centres[: len(self._edges) - 1], np.diff(self._edges))
        return np.hypot(sd, rounding) / residuals.form.slope(place, residuals.stretch[rows]), cell

    def _log_sd(self, rows: Indices) -> Floats:
        """In cells. Those that are much narrower than one are all alike."""
        sd, cell = self._sds(rows)
        return np.log(np.hypot(sd / cell, 1.0))

    def _stand_ins(self, rows: Indices, column: Indices, weights: Floats) -> Indices:
        """In each column, the row whose error is nearest to their mean in size and in level."""

        def gap(feature: Floats) -> Floats:
            return np.asarray(
                feature - (np.bincount(column, weights * feature) / self._counts)[column]
            )

        residuals, place = self._residuals, self._places(rows)
        level = np.log(residuals.stretch[rows]) + residuals.shift[rows] / np.ptp(self._edges)
        distance = np.hypot(gap(self._log_sd(rows)), tuned.MERGED_LOG_SD * gap(level)).round(9)
        order = np.lexsort((place, np.abs(gap(place)), distance, column))
        stands = order[np.flatnonzero(np.diff(column[order], prepend=-1))]
        self._rows, self._offset = rows[stands], gap(place)[stands]
        return stands

    def _matrix(self, error: ErrorModel, widened: float = 1.0) -> Floats:
        residuals, readings, rows = self._residuals, self._residuals.readings, self._rows
        form, size = residuals.form, len(self._edges) - 1
        shift, stretch = residuals.shift[rows, None], residuals.stretch[rows, None]
        low, high = (end[rows] for end in readings.intervals)
        place = self._places(rows) - self._offset
        # Beside a limit of E the move is in proportion, so that the limit stays.
        room = np.minimum(self.centres - form.limits[0], form.limits[1] - self.centres)
        own_room = np.minimum(place - form.limits[0], form.limits[1] - place)[:, None]
        share = np.minimum(np.minimum(room, 1e300) / np.clip(np.abs(own_room), 1e-300, 1e300), 1.0)
        x = form.to_x(self.centres + self._offset[:, None] * share, shift, stretch)
        x[:, self.centres == residuals.pin] = readings.pinned
        x = readings.values[rows, None] + (x - readings.values[rows, None]) / widened

        sd, cell = self._sds(rows)
        least = np.maximum(readings.sd[rows], 1e-9 * cell * form.slope(place, stretch[:, 0]))
        matrix = chance_of(error, low, high, x.clip(*form.bounds), least)
        # An error that is narrower than the cell acts only through its variance.
        precise = (sd < cell) & np.isfinite(high - low) & ~(readings.exact[rows] & (low == high))
        sd = np.maximum(sd, 1e-3 * cell)[:, None]
        below = special.ndtr((self._edges - place[:, None].clip(*self._edges[[0, -1]])) / sd)
        matrix[precise, :size] = (np.diff(below) / self.widths[:size])[precise]
        z = (form.to_e(x[:, size:], shift, stretch) - place[:, None]) / sd
        matrix[precise, size:] = (np.exp(-z * z / 2) / sd / math.sqrt(2 * math.pi))[precise]

        if (zero := readings.sample.recording.exact) is not None:
            on_zero = (x == zero) & (self.widths == 0)
            matrix[readings.certain[rows]] = 0.0
            matrix = np.where(on_zero, readings.exact[rows, None], matrix)
        return np.asarray(matrix.T / widened ** (low == high))

    def _likelihood(self, explained: Floats) -> Likelihood:
        parts = explained + self._stray, self._counts, None
        if not self.dependent:
            return Likelihood(*parts)
        ends = self._own_masses.searchsorted(np.arange(len(self.numbers) + 1)).tolist()
        return StratifiedLikelihood(*parts, tuple(map(slice, ends[:-1], ends[1:])))

    def error_changes(self, masses: Floats) -> Floats:
        others = [self._matrix(variant) for variant in self.error.variants()]
        if self.error.additive and (sd := self._residuals.readings.typical_sd):
            # Of an estimated additive error's noise, that of its sd is what counts.
            changes = self.error.perturbations(np.array([0.5 / sd]), np.array(sd)).real
            if len(changes):
                others.append(self._matrix(self.error, 1 + float(np.linalg.norm(changes)) / 0.25))
        chance = self.likelihood.chance(masses.ravel())
        moved = [self._likelihood(other / self._unit).chance(masses.ravel()) for other in others]
        return np.reshape(moved, (-1, len(chance))) - chance

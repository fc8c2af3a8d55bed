"""Posteriors of a model's own rows, each with the prior that its covariates give."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import reduce

import numpy as np

from deconvstats._arrays import Floats, Indices, Mask, chunks, even
from deconvstats._likelihood.covariates.fit import ConditionalFit, Shape
from deconvstats._likelihood.fit import LikelihoodFit
from deconvstats._progress import with_progress
from deconvstats.results.bayes import FAR_MASS
from deconvstats.results.cells import Cells
from deconvstats.results.likelihood import LikelihoodDensity
from deconvstats.results.posterior import Posterior
from deconvstats.results.units import StandIns, Units
from deconvstats.sample import Sample

# Edges of a unit's cells: in sds of its error, and at these probabilities of its prior.
_ERROR_EDGES = np.sinh(even(-3.0, 3.0, 61))
_LEVELS = 0.5 + np.tanh(even(-4.5, 4.5, 55)) / 2
# And in standard errors of its predictor, which matter where the prior is narrow.
_DOUBT_EDGES = even(-4.0, 4.0, 17)
# The draws that carry the fit's uncertainty, by the most rows. Beyond those it is too slight.
_DRAWS = ((300.5, 256), (3000.5, 32))


@dataclass(frozen=True, eq=False)
class OwnUnits(Units):
    #: Their rows of the design.
    matrix: Floats = field(kw_only=True)

    def select(self, rows: slice | Mask | Indices) -> "OwnUnits":
        return OwnUnits(**vars(super().select(rows)), matrix=self.matrix[rows])


class ConditionalPosterior(Posterior):
    """Units that come without covariates have the population as their prior."""

    def __init__(self, population: LikelihoodFit, sample: Sample, fit: ConditionalFit) -> None:
        super().__init__(
            LikelihoodDensity(population),
            sample.error,
            sample.bounds,
            population,
            sample.recording.exact,
        )
        self._conditional, self._rows = fit, population.effective_rows

    def stand_ins(self, units: Units, marks: Sequence[float] = (), closer: float = 1.0) -> StandIns:
        if isinstance(units, OwnUnits):
            return StandIns(units)
        return super().stand_ins(units, marks, closer)

    def _cells(self, units: Units, own: bool) -> Iterator[tuple[Indices, Cells]]:
        if not isinstance(units, OwnUnits):
            yield from super()._cells(units, own)
            return
        fit, known = self._conditional, (units.low == units.high) & (units.sd == 0)
        number = fit.groups.shape(units.matrix, fit.basis(units.matrix) @ fit.location[0])
        jobs = [
            (rows[part], shape, route)
            for k, shape in enumerate(fit.shapes)
            for kind, route in ((known, self._exactly), (~known, self._under))
            for rows in [np.flatnonzero((number == k) & kind)]
            for part in chunks(len(rows), 128)
        ]
        for rows, shape, route in with_progress(jobs, "Posteriors"):
            yield rows, route(shape, units.select(rows), self._picks(shape, own))

    def _picks(self, shape: Shape, own: bool) -> Indices:
        """Rows of the fit's arrays. The first is the estimate, and the others are draws."""
        count = next((count for rows, count in _DRAWS if own and self._rows < rows), 0)
        levels = (np.arange(count) + 0.4999) / max(count, 1)
        return np.append(0, 1 + shape.fit.draw_weights.cumsum().searchsorted(levels))

    def _exactly(self, shape: Shape, units: OwnUnits, picks: Indices) -> Cells:
        """For units without error. Only the density of the reading is left to find."""
        fit, x = self._conditional, self.readings(units).clip(*self.bounds)
        (shift,), (stretch,) = fit.placed(fit.basis(units.matrix), shape, picks[:1])
        e = fit.form.to_e(x, shift, stretch)
        density = shape.fit.estimate.density(e)[:, 0] / fit.form.slope(e, stretch)
        share = (x[:, None] == shape.pins[1]) @ shape.pinned[0]
        marginal = np.where(share > 0, share, density + FAR_MASS / self._scale)
        return Cells(x[:, None], 0 * x[:, None], np.ones((len(x), 1)), marginal)

    def _under(self, shape: Shape, units: OwnUnits, picks: Indices) -> Cells:
        fit, (nodes, table) = self._conditional, shape.table
        shift, stretch = (a[..., None] for a in fit.placed(fit.basis(units.matrix), shape, picks))
        edges = self._edges(shape, units, shift, stretch)
        pins = np.tile(shape.pins[1], (len(units), 1))
        centres = np.hstack([edges[:, 1:] / 2 + edges[:, :-1] / 2, pins])
        widths = np.hstack([np.diff(edges), 0 * pins])
        reading = self.readings(units).clip(*self.bounds)[:, None]
        likelihood = self._likelihood(centres, units)
        selected = likelihood * self._selected(shape, units, centres, shift[0], stretch[0])
        # A reading far from all of its prior is left as it is.
        distance = np.abs(fit.form.to_e(reading, shift[0], stretch[0])) / shape.fit.scale
        far = FAR_MASS / self._scale / (1 + np.minimum(distance, 1e100) ** 2) * widths

        def posterior(k: int) -> tuple[Floats, Floats]:
            below = np.interp(fit.form.to_e(edges, shift[k], stretch[k]), nodes, table[picks[k]])
            prior = np.hstack([np.diff(below).clip(0.0), 0 * pins + shape.pinned[picks[k]]])
            masses = prior * selected + far * likelihood
            masses[np.arange(len(units)), np.abs(centres - reading).argmin(axis=1)] += 1e-290
            marginal = masses.sum(axis=1)
            return masses / marginal[:, None], marginal

        masses, marginal = posterior(0)
        if len(picks) > 1:  # The average of the draws' posteriors, or the unit would count twice.
            masses = reduce(np.add, (posterior(k)[0] for k in range(1, len(picks))))
            masses /= len(picks) - 1
        if pins.size:
            rank = np.argsort(centres, axis=1, kind="stable")
            centres, widths, masses = (
                np.take_along_axis(a, rank, 1) for a in (centres, widths, masses)
            )
        return Cells(centres, widths, masses, marginal)

    def _edges(self, shape: Shape, units: Units, shift: Floats, stretch: Floats) -> Floats:
        form, (nodes, table) = self._conditional.form, shape.table
        reading = self.readings(units).clip(*self.bounds)[:, None]
        width = np.hypot(self._sd(units), np.minimum(units.high - units.low, self._scale) / 3)
        e = np.interp(_LEVELS * table[0, -1], table[0], nodes)
        parts = [
            reading + np.minimum(width, 1e6 * self._scale)[:, None] * _ERROR_EDGES,
            form.to_x(e, shift[0], stretch[0]),
            np.tile(shape.pins[1], (len(units), 1)),
        ]
        if len(shift) > 1:
            middles = form.to_x(e[len(e) // 2], shift, stretch)
            parts.append(middles[0] + middles.std(axis=0) * _DOUBT_EDGES)
        return np.sort(np.hstack(parts).clip(*self.bounds), axis=1)

    def _selected(
        self, shape: Shape, units: OwnUnits, x: Floats, shift: Floats, stretch: Floats
    ) -> float | Floats:
        """The distribution of E among rows with each unit's sd, over that among all."""
        fit, form = shape.fit, self._conditional.form
        if not len(fit.sd_cuts):
            return 1.0
        mean = form.mean(self._conditional.basis(units.matrix) @ self._conditional.location[0])[0]
        slope = form.slope(form.to_e(mean, shift[:, 0], stretch[:, 0]), stretch[:, 0])
        stratum = fit.sd_cuts.searchsorted(
            self.error.sd_at(mean.clip(*self.bounds), units.sd) / slope
        )
        selection = fit.selection + 1e-12
        selection /= (selection @ np.append(fit.estimate.cells, fit.estimate.shares))[:, None]
        cell = fit.masses.edges[1:-1].searchsorted(form.to_e(x, shift, stretch))
        return np.where(units.blank[:, None], 1.0, selection[stratum[:, None], cell])

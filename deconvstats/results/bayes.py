"""The distribution of X given one unit's reading, with the fitted distribution as the prior."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from deconvstats._arrays import Floats, Indices, chunks, even
from deconvstats._likelihood.fit import LikelihoodFit
from deconvstats._progress import with_progress
from deconvstats.errors import ErrorModel, StudentT
from deconvstats.results.cells import Cells
from deconvstats.results.fitted import Density
from deconvstats.results.units import Units

# Edges of cells in error sds, close together near the peak of the error's density.
_ERROR_EDGES = np.sinh(even(-3.2, 3.2, 161))
# A reading far from all of the estimate is left as it is. So this much of the prior is spread
# with Cauchy tails, too little to move any other reading, even one with an enormous sd.
FAR_MASS = 1e-7
# With more rows than this, fewer draws carry the fit's uncertainty, which is then slight.
_FEW_ROWS, _FEWER_DRAWS = 300.5, 48


class BayesRule:
    """All values are on the working scale. A likelihood `fit` adds atoms, draws and selection."""

    def __init__(
        self,
        prior: Density,
        error: ErrorModel,
        bounds: tuple[float, float],
        fit: LikelihoodFit | None = None,
        exact: float | None = None,
    ) -> None:
        """An X that is `exact` is recorded as that, with no error."""
        self.exact = exact
        self.prior, self.error, self.bounds, self.fit = prior, error, bounds, fit
        support, quantiles = prior.support(), prior.quantile(even(0.001, 0.999, 101))
        # The integrand is narrow where the error is small, and where the prior is.
        self._atoms = np.empty(0) if fit is None else fit.estimate.places[fit.estimate.shares > 0]
        self._prior_edges = np.concatenate([quantiles, support[::4], self._atoms])
        self._centre, self._scale = quantiles[50], np.ptp(support) / 8
        self._detail = float(np.median(np.diff(support)))

    def readings(self, units: Units) -> Floats:
        """The value of X that each unit's reading suggests."""
        return np.where(units.blank, self._centre, units.middle - self.error.mean)

    def density(self, x: Floats, units: Units) -> Floats:
        """Of the continuous part: units by points."""
        values = self._prior_at(x[None], units) * self._likelihood(x[None], units)
        for part in chunks(len(units), 256):
            values[part] /= self._on_own_cells(units.select(part)).marginal[:, None]
        return np.asarray(values)

    def _cells(self, units: Units, own: bool) -> Iterator[tuple[Indices, Cells]]:
        """A few units at a time, with their positions."""
        shared, known = self._shares_cells(units), (units.sd == 0) & (units.low == units.high)
        routes = [
            (known, self._known, 1),
            (shared & ~known, lambda part: self._on_shared_cells(part, own), 128),
            (~shared & ~known, self._on_own_cells, 256),
        ]
        jobs = [
            (rows[part], route)
            for mask, route, cost in routes
            for rows in [np.flatnonzero(mask)]
            for part in chunks(len(rows), cost)
        ]
        for rows, route in with_progress(jobs or [(np.arange(0), self._known)], "Posteriors"):
            yield rows, route(units.select(rows))

    def _sd(self, units: Units) -> Floats:
        sd = self.error.sd_at(units.middle.clip(*self.bounds), np.where(units.blank, 0.0, units.sd))
        return np.where(units.blank, self._scale, sd)

    def _shares_cells(self, units: Units) -> np.ndarray:
        """The units whose likelihood is smooth over the fit's cells, and peaks near them."""
        if self.fit is None:
            return np.zeros(len(units), bool)
        masses, x = self.fit.masses, self.readings(units)
        width = np.hypot(self._sd(units), (units.high - units.low) / 3)
        cell = masses.edges[1:-1].searchsorted(x)
        outside = np.abs(x - x.clip(*masses.edges[[0, -1]])) * (x == x.clip(*self.bounds))
        return np.asarray((width > 1.9 * masses.widths[cell]) & (outside < 2 * width))

    def _likelihood(self, x: Floats, units: Units) -> Floats:
        values = self._measured(x, units)
        if self.exact is None:
            return values
        recorded = (units.low <= self.exact) & (self.exact <= units.high)
        return np.where(x == self.exact, recorded[:, None], values)

    def _measured(self, x: Floats, units: Units) -> Floats:
        if (blank := units.blank).any():
            values = np.ones((len(units), x.shape[1]))
            values[~blank] = self._measured(
                x[~blank] if len(x) == len(units) else x, units.select(~blank)
            )
            return values
        error, low, high = self.error, units.low[:, None], units.high[:, None]
        sd = units.sd[:, None]
        if units.df is not None and isinstance(error, StudentT):
            error = error.given_df(units.df[:, None])
        if (exact := units.low == units.high).all():
            return error.pdf_at(low, x, sd)
        sd, middle = np.maximum(sd, 1e-9 * self._detail), units.middle[:, None]
        below = [
            np.where(
                np.isinf(end),
                end > 0,
                error.cdf_at(np.where(np.isinf(end), middle, end), x, sd),
            )
            for end in (low, high)
        ]
        chance = np.maximum(below[1] - below[0], 0.0)
        return (
            np.where(exact[:, None], error.pdf_at(middle, x, sd), chance) if exact.any() else chance
        )

    def _prior_at(self, x: Floats, units: Units) -> Floats:
        """The density of X among units with these sds, up to a factor each."""
        distance = np.maximum(np.abs(units.middle - self._centre), units.sd)[:, None]
        distance = np.minimum(distance / self._scale, 1e100)
        values = self.prior(x.ravel()).reshape(x.shape) + FAR_MASS / self._scale / (1 + distance**2)
        values = values * ((x >= self.bounds[0]) & (x <= self.bounds[1]))
        if self.fit is not None and len(self.fit.sd_cuts):
            stratum, cell = (
                self._strata(units)[:, None],
                self.fit.masses.edges[1:-1].searchsorted(x),
            )
            values = values * self._selection[stratum, cell]
        return np.asarray(values)

    def _strata(self, units: Units) -> np.ndarray:
        assert self.fit is not None
        return np.where(units.blank, -1, self.fit.sd_cuts.searchsorted(units.sd))

    @cached_property
    def _selection(self) -> Floats:
        """The distribution of X in each stratum over that in the population, which comes last."""
        assert self.fit is not None
        estimate, selection = self.fit.estimate, self.fit.selection + 1e-12
        selection = np.vstack([selection, np.ones(selection.shape[1])])
        return np.asarray(
            selection / (selection @ np.append(estimate.cells, estimate.shares))[:, None]
        )

    @cached_property
    def _states(self) -> tuple[np.ndarray, Floats, Floats, Floats]:
        """The cells and atoms that have mass, in order: numbers, centres, widths and masses."""
        assert self.fit is not None
        estimate = self.fit.estimate
        # An atom cuts its cell in two, so that the states do not overlap.
        edges = np.union1d(estimate.edges, self._atoms.clip(*estimate.edges[[0, -1]]))
        cell, widths = estimate.edges.searchsorted(edges[:-1], "right") - 1, np.diff(edges)
        numbers = np.append(cell, len(estimate.widths) + np.arange(estimate.places.shape[1]))
        centres = np.append(edges[1:] / 2 + edges[:-1] / 2, estimate.places)
        mass = np.append(estimate.cells[0, cell] * widths / estimate.widths[cell], estimate.shares)
        order = np.argsort(centres, kind="stable")
        order = order[mass[order] > 0]
        widths = np.append(widths, 0 * estimate.places)
        return numbers[order], centres[order], widths[order], mass[order]

    @cached_property
    def _draws(self) -> tuple[Floats, Floats]:
        """Draws on the states, with their weights, scaled so that their mean is the estimate."""
        assert self.fit is not None
        draws, weights, (order, *_, mass) = self.fit.draws, self.fit.draw_weights, self._states
        count = len(weights) if self.fit.effective_rows < _FEW_ROWS else _FEWER_DRAWS
        picks = weights.cumsum().searchsorted((np.arange(count) + 0.4999) / count)
        picks, times = np.unique(picks, return_counts=True)
        draws = draws.rows(picks)
        # A spike whose place differs between draws is part of the estimate's cells.
        cells = draws.binned(self.fit.estimate.shares[0] == 0)
        masses = np.hstack([cells, draws.shares])[:, order] + 1e-6 * mass
        return masses * (mass / (times @ masses)) * count, times / count

    def _on_shared_cells(self, units: Units, own: bool) -> Cells:
        order, centres, widths, mass = self._states
        likelihood = self._likelihood(centres[None], units) + 1e-290
        if len(self._selection) > 2:
            likelihood *= self._selection[:, order][self._strata(units)]
        marginal = likelihood @ mass
        if own:  # The average of the draws' posteriors, or the unit would count twice.
            draws, weights = self._draws
            masses = likelihood * ((weights / (likelihood @ draws.T)) @ draws)
        else:
            masses = likelihood * mass / marginal[:, None]
        return Cells(centres[None], widths[None], masses, marginal)

    def _on_own_cells(self, units: Units) -> Cells:
        x = self.readings(units).clip(*self.bounds)[:, None]
        width = np.hypot(self._sd(units), np.minimum(units.high - units.low, self._scale) / 3)[
            :, None
        ]
        shared = np.broadcast_to(self._prior_edges, (len(x), len(self._prior_edges)))
        edges = np.sort(np.hstack([x + width * _ERROR_EDGES, shared]).clip(*self.bounds), axis=1)
        centres, widths = edges[:, 1:] / 2 + edges[:, :-1] / 2, np.diff(edges)
        prior = self._prior_at(centres, units) * widths
        if self.fit is not None:
            order, places, spans, mass = self._states
            if (atoms := spans == 0).any():
                shares = mass[atoms] * self._selection[:, order[atoms]][self._strata(units)]
                parts = (
                    (centres, np.tile(places[atoms], (len(x), 1))),
                    (widths, 0 * shares),
                    (prior, shares),
                )
                centres, widths, prior = (np.hstack(pair) for pair in parts)
                rank = np.argsort(centres, axis=1, kind="stable")
                centres, widths, prior = (
                    np.take_along_axis(a, rank, 1) for a in (centres, widths, prior)
                )
        masses = prior * self._likelihood(centres, units)
        # Where everything underflows, the nearest cell has it all.
        masses[np.arange(len(x)), np.abs(centres - x).argmin(axis=1)] += 1e-290
        marginal = masses.sum(axis=1)
        return Cells(centres, widths, masses / marginal[:, None], marginal)

    def _known(self, units: Units) -> Cells:
        x = self.readings(units).clip(*self.bounds)[:, None]
        marginal = self._prior_at(x, units)[:, 0] + 1e-290
        if self.fit is not None:
            _, places, spans, mass = self._states
            share = (x == places[spans == 0]) @ mass[spans == 0]
            marginal = np.where(share > 0, share, marginal)
        return Cells(x, 0 * x, np.ones_like(x), marginal)

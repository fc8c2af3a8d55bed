"""A variable that has its own fit within a joint one, and its rows as readings of normal scores."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from deconvstats._arrays import Floats, Mask, even
from deconvstats._data.blocks import blocks
from deconvstats._likelihood.fit import LikelihoodFit
from deconvstats.errors.families import Normal
from deconvstats.errors.mean_error import MeanError
from deconvstats.results.cells import Cells
from deconvstats.results.likelihood import LikelihoodDensity
from deconvstats.results.posterior import Posterior
from deconvstats.results.readings import fitted_units, new_units
from deconvstats.results.units import Units
from deconvstats.sample import Sample

# A state with less mass has one score. No score lies further out than this share does.
_LEAST_MASS = 1e-7
# A row's posterior is tabulated at these normal scores, and is moved on these nodes.
_TABLE, _NODES = even(-4.5, 4.5, 19), even(-3.0, 3.0, 15)
# The median, and one sd to either side.
_ONE_SD = (0.159, 0.5, 0.841)
# A row that narrows its score by less than this share says nothing.
_LEAST_NARROWING = 1e-6


@dataclass(frozen=True, eq=False)
class Margin:
    fit: LikelihoodFit
    sample: Sample

    def own_rows(self, seen: Mask) -> "MarginRows":
        """`seen` marks the joint model's rows that have this variable."""
        return MarginRows(self._rule, _with_blanks(fitted_units(self.sample), seen), self)

    def read(self, w: Floats, sd: Floats) -> "MarginRows":
        """Rows that were measured and recorded as the sample's were."""
        seen = ~np.isnan(w)
        units = new_units(self.sample, w[seen], sd[seen], {})[0]
        return MarginRows(self._rule, _with_blanks(units, seen), self)

    def new_rows(self, w: Floats, sd: Floats) -> "MarginRows":
        """Rows with a normal error in their own units, and the sample's limits."""
        if not isinstance(self.sample.error, MeanError):
            return self.read(w, sd)
        old, seen, inverse = self.fit.masses, ~np.isnan(w), self.sample.scale.inverse
        at = self.sample.to_working(w[seen])
        ends = np.array(self.sample.recording.of_class(0).intervals(np.nan_to_num(at)))
        ends = np.where(np.isinf(ends), ends, inverse(ends))
        low, high = np.where(
            np.isinf(ends).any(axis=0) & bool(self.sample.censoring), ends, w[seen]
        )
        fit = replace(
            self.fit,
            masses=replace(old, edges=inverse(old.edges), places=inverse(old.places)),
            bulk=tuple(inverse(np.array(self.fit.bulk))),
            scale=float(np.ptp(self.quantile(np.array(_ONE_SD)))) / 2 or self.fit.scale,
            sd_cuts=np.empty(0),
            selection=np.ones_like(self.fit.selection[:1]),
        )
        bounds = tuple(inverse(np.array(self.sample.bounds)))
        margin = Margin(fit, Sample(w[seen], Normal(sd=1.0), given_bounds=bounds))
        rule = Posterior(LikelihoodDensity(fit), margin.sample.error, bounds, fit)
        return MarginRows(rule, _with_blanks(Units(low, high, sd[seen]), seen), margin)

    def cdf(self, x: Floats, draws: bool = False) -> Floats:
        """Points by the estimate, and then by any draws."""
        masses = self.fit.masses if draws else self.fit.estimate
        return masses.cdf(self.sample.to_working(x))

    def density(self, x: Floats) -> Floats:
        z = self.sample.to_working(x)
        slope = np.where(np.isfinite(z), self.sample.scale.slope(z), 1.0)
        return np.asarray(self.fit.estimate.density(z)[:, 0] / slope)

    def quantile(self, levels: Floats) -> Floats:
        return self.sample.scale.inverse(LikelihoodDensity(self.fit).quantile(levels))

    @property
    def atoms(self) -> list[tuple[float, float]]:
        return self.fit.atoms(self.sample.scale)

    def slices(self, levels: Floats) -> Floats:
        """For each draw, the mean of X between each two of these quantiles."""
        x, mass = self.fit.draws.states()
        x = self.sample.scale.inverse(x) - self.quantile(np.array([0.5]))
        order = np.argsort(x, axis=1, kind="stable")
        x, mass = (np.take_along_axis(each, order, 1) for each in (x, mass))
        below, sums = (np.pad(each.cumsum(axis=1), ((0, 0), (1, 0))) for each in (mass, mass * x))
        partial = [
            np.interp(levels * p[-1], p, total) for p, total in zip(below, sums, strict=True)
        ]
        return np.asarray(np.diff(partial) / np.diff(levels))

    @cached_property
    def _rule(self) -> Posterior:
        fit, sample = self.fit, self.sample
        prior, exact = LikelihoodDensity(fit), sample.recording.exact
        rule = Posterior(prior, sample.error, sample.bounds, fit, exact)
        rule.rough = True  # A score is approximate anyway, and this is most of a small fit's time.
        return rule

    @cached_property
    def scores(self) -> tuple[Floats, Floats]:
        """The estimate's cells and then atoms: places, and a score's mean and mean square there.

        A state stands for all the scores between its two quantiles.
        """
        from scipy.special import ndtri

        (x,), (mass,) = self.fit.estimate.states()
        order, top = np.argsort(x, kind="stable"), np.empty(len(x))
        top[order] = mass[order].cumsum()
        z = ndtri(np.clip([top - mass, top], _LEAST_MASS**2, 1 - _LEAST_MASS**2))
        height = np.exp(-z * z / 2) / math.sqrt(2 * math.pi) / np.maximum(mass, _LEAST_MASS)
        wide = height[0] - height[1], 1 + z[0] * height[0] - z[1] * height[1]
        middle = ndtri((top - mass / 2).clip(_LEAST_MASS, 1 - _LEAST_MASS))
        return x, np.where(mass > _LEAST_MASS, wide, [middle, middle**2])


@dataclass(frozen=True, eq=False)
class MarginRows:
    rule: Posterior
    units: Units
    margin: Margin

    def as_scores(self, overstatement: float = 0.0) -> tuple[Floats, Floats, Floats]:
        """Normal readings that would leave each row's score with the same mean and variance.

        Then their variances, and the sds of the part that is measurement error. The rest is what
        a limit or an atom hides, which no other variable's error shares. See
        `ScoredOccasions` for the `overstatement`.
        """
        mean, variance, of_error = self.rule.summarise(self._moments, self.units).T
        # Under an error with long tails a reading may move its score and yet not narrow it.
        narrowing = np.maximum(1 - variance, (mean**2 / 4).clip(_LEAST_NARROWING, 0.5))
        real = 1 - overstatement * (1 - narrowing)
        noise = (1 / (narrowing * real) - 1).clip(0.0)
        readings = np.where(self.units.blank, np.nan, mean / narrowing / np.sqrt(real))
        return readings, noise, np.sqrt(np.minimum(of_error / real, noise))

    def _moments(self, cells: Cells, units: Units) -> Floats:
        (x, table), count = self.margin.scores, len(self.margin.fit.masses.widths)
        values = np.array([np.interp(cells.centres, x[:count], row[:count]) for row in table])
        for atom in count + np.flatnonzero(self.margin.fit.estimate.shares[0]):
            values[:, (cells.centres == x[atom]) & (cells.widths == 0)] = table[:, atom, None]
        mean, square = map(cells.total, values)
        variance, (low, level, high) = (square - mean**2).clip(0.0), cells.quantiles(_ONE_SD)
        sd = self.rule.error.sd_at(level, np.where(units.blank, 0.0, units.sd))
        # The ratio of the score's spread to that of X is the slope from one to the other.
        ratio = sd / np.maximum((high - low) / 2, 1e-6 * sd + 1e-300)
        return np.column_stack([mean, variance, variance * ratio**2])

    def moved(self, shift: Floats, stretch: Floats, own: bool) -> tuple[Floats, Floats]:
        """The mean and the sd of X, with each posterior shifted and stretched in its own scores."""
        from scipy.special import ndtr

        def table(cells: Cells, _: Units) -> Floats:
            return np.column_stack(cells.quantiles(tuple(ndtr(_TABLE))))

        weights = np.exp(-(_NODES**2) / 2) / np.exp(-(_NODES**2) / 2).sum()
        nodes, found = _NODES / math.sqrt(weights @ _NODES**2), np.empty((2, len(shift)))
        for rows in blocks(len(shift)):
            quantiles = self.rule.summarise(table, self.units.select(rows), own)
            place = np.interp(
                shift[rows, None] + stretch[rows, None] * nodes, _TABLE, np.arange(len(_TABLE))
            )
            left = place.astype(np.intp).clip(0, len(_TABLE) - 2)
            low, high = (np.take_along_axis(quantiles, left + k, 1) for k in (0, 1))
            x = self.margin.sample.scale.inverse(low + (place - left) * (high - low))
            found[:, rows] = Cells(x, 0 * x, weights[None], weights).mean_and_sd(np.asarray)
        return found[0], found[1]


def _with_blanks(units: Units, seen: Mask) -> Units:
    columns = np.full((3, len(seen)), [[-np.inf], [np.inf], [np.inf]])
    columns[:, seen] = units.low, units.high, units.sd
    return Units(*columns)

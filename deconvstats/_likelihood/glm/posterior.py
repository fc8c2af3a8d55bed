"""Each row's true value given its reading, as a mean, a variance and a Gauss rule."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from deconvstats._arrays import Floats, Indices, chunks, even, even_levels
from deconvstats._likelihood.glm import constants as tuned
from deconvstats._likelihood.glm.shape import Shape, dealt, least_squares
from deconvstats._likelihood.glm.tilt import Tilt
from deconvstats.errors import ErrorModel
from deconvstats.sample.mismeasured import Mismeasured, Precision
from deconvstats.sample.rounded import heaped_chances, rounding_bias, waves
from deconvstats.sample.unseen import Unseen

_LEVELS = special.ndtr(even(-4.5, 4.5, tuned.PRIOR_EDGES))
# Out to 11 sds, and closest in the middle.
_ERRORS = 2.5 * np.sinh(even(-2.2, 2.2, tuned.ERROR_EDGES))
_CELLS = tuned.PRIOR_EDGES + tuned.ERROR_EDGES
# In posterior sds. Only nodes of no weight lie further out.
_FARTHEST = 30.0
# An error of less than this share of the spread of X is none.
_EXACT = 1e-7


@dataclass(frozen=True, eq=False)
class Posterior:
    shape: Shape
    covariate: Mismeasured
    readings: Floats
    bounds: tuple[float, float]
    unseen: Unseen | None = None
    tilt: Tilt | None = None

    @property
    def error(self) -> ErrorModel:
        return self.covariate.error

    @property
    def sd(self) -> Floats:
        return self.covariate.sd

    def rules(self, count: int) -> tuple[Floats, Floats, Floats, Floats]:
        """Means and variances; and rows by `count` standardised nodes, with their weights."""
        centre, w, sd = self.shape.centre, self.readings, self.sd
        table = np.zeros((2 + 2 * count, len(w)))
        table[0], table[2 + count :] = w - centre - self.error.mean, 1 / count
        hidden = np.zeros(len(w), bool) if self.unseen is None else self.unseen.rows
        table[:, hidden] = self._table(np.flatnonzero(hidden), count)
        noisy = np.flatnonzero((sd > _EXACT * self.shape.scale) & ~hidden)
        sds = np.unique(sd[noisy])
        shared = self.error.additive and np.isinf(self.bounds).all() and len(sds) <= tuned.MOST_SDS
        shared &= not np.ptp(self.shape.stretch) and self.tilt is None
        groups = [noisy[sd[noisy] == each] for each in sds] if shared else [noisy]
        if shared and (heaps := self.covariate.heaps):
            shared = all(lattice.even for lattice in heaps.lattices)
            kinds = heaps.catchment(w)
            groups = [own[kinds[own] == kind] for own in groups for kind in np.unique(kinds[own])]
        for rows in groups:
            if not shared or len(rows) <= 2 * tuned.STAND_INS:
                table[:, rows] = self._table(rows, count)
                continue
            residual = w[rows] - centre[rows]
            # The quantiles follow the bulk, and reach the very ends of a heavy tail.
            ranks = special.ndtr(even(-5.0, 5.0, tuned.STAND_INS)) * (len(rows) - 1)
            marks = np.sort(residual)[np.rint(ranks).astype(np.intp)]
            marks = np.union1d(marks, even(marks[0], marks[-1], tuned.STAND_INS // 4))
            like = np.full(len(marks), rows[0])
            known = _gauss(*self._cells(like, marks + centre[like]), count)
            place = np.interp(residual, marks, np.arange(len(marks)))
            left = place.astype(np.intp)
            place -= left
            for line, values in zip(table, known, strict=True):
                line[rows] = values[left] + place * np.diff(values, append=0.0)[left]
        return table[0] + centre, table[1].copy(), table[2 : 2 + count].T, table[2 + count :].T

    def redrawn(self) -> "Posterior":
        """As if the censored rows had been read: X is drawn from its posterior, and then W."""
        assert self.unseen is not None
        trend = self.shape.centre if self.tilt is None else self.tilt.slopes[:, 0]
        rows = dealt(self.covariate, self.unseen.side != 0, trend)
        w, levels = self.readings.copy(), even_levels(len(rows))
        others, picks = (even_levels(len(rows), math.sqrt(k)) for k in (2, 3))
        limits = np.array([each.edges for each in self._precisions()])
        for part in chunks(len(rows), _CELLS):
            error, sd = self._unrounded(own := rows[part])
            x = _drawn(*self._cells(own, w[own]), levels[part]) + self.shape.centre[own]
            x, side = x[:, None], self.unseen.side[own, None]
            kinds = _picked(self._past(own, x)[..., 0].T.clip(1e-300), picks[part])
            limit = limits[kinds, own][:, None]
            edges = x + error.mean + error.sd_at(x, sd) * _ERRORS
            edges = side * np.maximum(side * edges, side * limit)
            chances = np.diff(error.cdf_at(edges, x, sd)).clip(1e-300)
            w[own] = _drawn(edges[:, 1:] / 2 + edges[:, :-1] / 2, chances, others[part])
            for k, (_, lattice, _) in enumerate(self.covariate.precisions):
                if lattice:
                    w[own[kinds == k]] = lattice.nearest(w[own[kinds == k]])
        if (heaps := self.covariate.heaps) and len(limits) == 1:
            w[rows] = heaps.lattices[0].nearest(w[rows])
        elif (step := self.covariate.step) and len(limits) == 1:  # A limit is the edge of a step.
            side, limit = self.unseen.side[rows], self.readings[rows]
            w[rows] = limit + side * step * (np.abs(w[rows] - limit) // step + 0.5)
        return replace(self, readings=w, unseen=None)

    def middle(self, means: Floats, weights: Floats) -> Floats:
        """What the other covariates alone lead one to expect of these posterior means."""
        columns, centre = self.shape.columns, self.shape.centre
        if self.tilt is None:
            return np.asarray(centre + np.average(means - centre, weights=weights))
        return columns @ least_squares(columns, means, weights)

    def moments(self, rows: Indices) -> tuple[Floats, Floats]:
        """These rows' means and variances."""
        mean, variance = self._table(rows, 1)[:2]
        return mean + self.shape.centre[rows], variance

    def rounding_biases(self, means: Floats) -> Floats:
        """Each row's posterior mean of what rounding adds at its X, and its covariance with X.

        A step that is wide beside the error draws the readings of some true values up, and of
        others down.
        """
        found, rounding = np.zeros((2, len(means))), self.covariate.sample.recording.rounding
        if not self.covariate.step:
            return found
        counts = waves(rounding, self.covariate.sample.error, means, self.covariate.unrounded_sd)
        noisy = np.flatnonzero(self.sd > 0)
        for part in chunks(len(noisy), _CELLS) if any(counts) else ():
            (error, sd), rows = self._unrounded(noisy[part]), noisy[part]
            x, mass = self._cells(rows, self.readings[rows])
            bias = mass * rounding_bias(
                rounding, counts, error, x + self.shape.centre[rows, None], sd
            )
            found[:, rows] = bias.sum(axis=1), np.vecdot(bias, x - np.vecdot(mass, x)[:, None])
        return found

    def changes(self, rows: Indices) -> tuple[Floats, Floats, Floats]:
        """Rows by draws of shape and tilt: the changes of the mean, log variance and log chance."""
        changes, wider, gains = np.zeros((3, len(rows), len(self.shape.masses) - 1))
        noisy = self.sd[rows] > 0
        noisy |= self.unseen is not None and self.unseen.rows[rows]
        rows, masses = rows[noisy], self.shape.masses
        x, mass = self._cells(rows, self.readings[rows])
        place, cells = x, masses.shape[1]
        cell = self.shape.edges[1:-1].searchsorted(x / self.shape.stretch[rows, None])
        cell += cells * np.arange(len(rows))[:, None]
        x = x - (mass * x).sum(axis=1, keepdims=True)
        # A draw that all but rules a reading out says nothing of where its truth lies.
        ratios = (masses[1:] / (masses[0] + 1e-300)).T + 1e-3

        def drawn(each: Floats) -> Floats:
            sums = np.bincount(cell.ravel(), each.ravel(), cells * len(rows))
            return np.asarray(sums.reshape(-1, cells) @ ratios)

        total, moment, square = drawn(mass), drawn(mass * x), drawn(mass * x * x)
        changes[noisy], gains[noisy] = moment / total, 2 * (total - 1) / (total + 1)
        before = np.vecdot(mass, x * x)[:, None]
        after = (square / total - changes[noisy] ** 2).clip(0.0)
        wider[noisy] = 2 * (after - before) / (after + before + (_EXACT * self.shape.scale) ** 2)
        if (tilt := self.tilt) is not None:
            prior = self._prior(rows)  # A tilted draw sums to one only over all the rows.
            gains[noisy] = 2 * (total - (whole := drawn(prior))) / (total + whole)
            if tilt.draws is not None:
                excess = (x * x - before) / (before + (_EXACT * self.shape.scale) ** 2)
                changes[noisy] += tilt.rates(rows, place, mass * x) @ tilt.draws
                wider[noisy] += tilt.rates(rows, place, mass * excess) @ tilt.draws
                gains[noisy] += tilt.rates(rows, place, mass - prior) @ tilt.draws
        return changes, wider, gains

    def with_tilt_drawn(self, rows: Indices, weights: Floats) -> "Posterior":
        """With draws of the tilt, which was fitted to these rows, beside those of the shape."""
        assert self.tilt is not None
        x, mass = self._cells(rows, self.readings[rows])
        scores = self.tilt.rates(rows, x, mass - self._prior(rows))
        return replace(self, tilt=self.tilt.drawn(scores, self.changes(rows)[2], weights[rows]))

    def _prior(self, rows: Indices) -> Floats:
        prior = self.parts(rows, self.readings[rows])[1]
        return np.asarray(prior / prior.sum(axis=1, keepdims=True))

    def _table(self, rows: Indices, count: int) -> Floats:
        table = np.empty((2 + 2 * count, len(rows)))
        for part in chunks(len(rows), _CELLS):
            table[:, part] = _gauss(*self._cells(rows[part], self.readings[rows[part]]), count)
        return table

    def _sd(self, sd: float | Floats, rows: Indices) -> Floats:
        own = np.broadcast_to(sd, self.readings.shape)[rows, None]
        return np.asarray(np.maximum(own, _EXACT * self.shape.scale))

    def _unrounded(self, rows: Indices) -> tuple[ErrorModel, Floats]:
        """The error that decides which side of a limit a reading falls on, and these rows' sds."""
        error = self.covariate.sample.error
        return error, self._sd(error.sd, rows)

    def _precisions(self) -> list[Precision]:
        return self.covariate.precisions or [Precision(1.0, None, self.readings)]

    def _past(self, rows: Indices, x: Floats) -> Floats:
        """For each precision, the chance of having it and of passing these rows' limits at x."""
        assert self.unseen is not None
        side, (error, sd) = self.unseen.side[rows, None], self._unrounded(rows)
        return np.array(
            [
                share * ((side >= 0) - side * error.cdf_at(edges[rows, None], x, sd))
                for share, _, edges in self._precisions()
            ]
        )

    def _cells(self, rows: Indices, w: Floats) -> tuple[Floats, Floats]:
        """If these rows read `w`: each cell's middle less the centre, and its posterior mass."""
        x, mass, likelihood = self.parts(rows, w)
        mass *= likelihood
        mass[~mass.any(axis=1), 0] = 1.0
        mass *= mass > 1e-10 * mass.max(axis=1, keepdims=True)
        return x - self.shape.centre[rows, None], mass / mass.sum(axis=1, keepdims=True)

    def log_chances(self, rows: Indices) -> Floats:
        """Of these rows' readings, given the other covariates."""
        _, prior, likelihood = self.parts(rows, self.readings[rows])
        return np.asarray(np.log(np.vecdot(prior, likelihood) / prior.sum(axis=1) + 1e-300))

    def parts(self, rows: Indices, w: Floats) -> tuple[Floats, Floats, Floats]:
        """Each cell's middle, its prior mass up to a factor, and its likelihood of `w`."""
        error, shape, w = self.error, self.shape, w[:, None]
        centre, stretch = shape.centre[rows, None], shape.stretch[rows, None]
        sd = self._sd(self.sd, rows)
        below = np.append(0.0, shape.masses[0].cumsum())
        around = (w - error.mean).clip(*self.bounds)
        edges = np.hstack(
            [
                centre + stretch * np.interp(_LEVELS, below, shape.edges),
                around + error.sd_at(around, sd) * _ERRORS,
            ]
        ).clip(*self.bounds)
        edges.sort(axis=1)
        width = np.diff(edges)
        x = edges[:, :-1] + width / 2
        # The floor gives a posterior to a reading that lies past the fitted shape.
        prior = (
            np.diff(np.interp((edges - centre) / stretch, shape.edges, below))
            + 1e-12 * width / shape.scale
        )
        if error.additive:  # The mean over a cell is right for an error with jumps too.
            likelihood = -np.diff(error.cdf_at(w, edges, sd)) / (width + 1e-9 * sd)
        else:
            likelihood = error.pdf_at(w, x, sd)
        if heaps := self.covariate.heaps:
            own = heaps.catchment(held := self.readings[rows]) > 0
            error, sd = self._unrounded(rows[own])
            likelihood[own] = heaped_chances(heaps, error, held[own], w[own], x[own], sd)
        if self.unseen is not None and (own := self.unseen.rows[rows]).any():
            likelihood[own] = self._past(rows[own], x[own]).sum(axis=0)
        if self.tilt is not None:
            prior *= self.tilt.factors(rows, x)
        return x, prior, likelihood.clip(0.0)


def _picked(chances: Floats, levels: Floats) -> Indices:
    """One column of each row."""
    below = chances.cumsum(axis=1)
    return np.asarray((below < levels[:, None] * below[:, -1:]).sum(axis=1))


def _drawn(values: Floats, chances: Floats, levels: Floats) -> Floats:
    return np.asarray(values[np.arange(len(values)), _picked(chances, levels)])


def _gauss(x: Floats, mass: Floats, count: int) -> Floats:
    """Stieltjes' recurrence, and Golub and Welsch's (1969) rule from its coefficients."""
    mean = np.einsum("ij,ij->i", mass, x)
    x = x - mean[:, None]
    variance = np.einsum("ij,ij,ij->i", mass, x, x)
    x *= (mass > 0) / (np.sqrt(variance) + 1e-150)[:, None]
    jacobi = np.zeros((len(x), count, count))
    before, now, norm = np.zeros(x.shape), np.sqrt(mass), np.zeros((len(x), 1))
    for k in range(count):
        following = x * now
        jacobi[:, k, k] = np.einsum("ij,ij->i", following, now)
        if k + 1 < count:
            following -= jacobi[:, k, k, None] * now + norm * before
            norm = np.sqrt(np.einsum("ij,ij->i", following, following))[:, None]
            jacobi[:, k + 1, k] = norm[:, 0]
            before, now = now, following / (norm + 1e-12)
    nodes, vectors = np.linalg.eigh(jacobi)
    return np.vstack([mean, variance, nodes.clip(-_FARTHEST, _FARTHEST).T, vectors[:, 0].T ** 2])

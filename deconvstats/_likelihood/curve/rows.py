"""A regression's rows, with their posteriors, in blocks that bound the memory."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial

import numpy as np

from deconvstats._arrays import Floats, Indices, effective_weights, even
from deconvstats._data.blunders import without_spikes
from deconvstats._data.ties import row_order
from deconvstats._likelihood.curve.limited import filled_in
from deconvstats._likelihood.curve.response import Block
from deconvstats._likelihood.curve.selection import Selection
from deconvstats._likelihood.curve.tilt import Tilt
from deconvstats._optimiser import maximise
from deconvstats._progress import with_progress
from deconvstats.sample import Sample

#: Models are chosen on at most this many rows. Newton's steps on all the rows finish them.
PILOT_ROWS = 4000
MOST_PASSES = 3
_BLOCK_ROWS = 8000
#: Posteriors are approximate where sds tell of X, and where replicates lie past a limit, since X's
#: distribution there is an extrapolation. More rows' worth of weight than this would bend the curve
#: to their errors.
_MOST_APPROXIMATE = 6_000
#: Single readings are as approximate if limits hide this share of them, and their error has this
#: share of X's variance. Less of either allows more rows in proportion.
_HIDDEN, _NOISY = 0.15, 0.25
#: A draw's log mass counts up to this far from the estimate's. The response to it is linear.
_FARTHEST_DRAW = 2.0


def _extrapolated(sample: Sample, nodes: Floats, mass: Floats) -> float:
    """From zero to one: how far the posteriors rest on X's shape past a limit."""
    if not (hidden := sum(sample.recording.censored_shares)):
        return 0.0
    sd = sample.error.sd_at(nodes.clip(*sample.bounds), float(np.median(sample.error.sd)))
    unit = float(np.ptp(nodes))
    noise = mass @ (sd / unit) ** 2 / (mass @ ((nodes - mass @ nodes) / unit) ** 2 + 1e-300)
    return min(hidden / _HIDDEN, 1.0) * min(float(noise) / _NOISY, 1.0)


class Rows:
    """Those that carry weight, in the order of their readings, on standardised scales."""

    def __init__(
        self,
        sample: Sample,
        link: str,
        posteriors: Callable[[Indices], Floats],
        nodes: Floats,
        position: Floats,
        masses: Floats,
        sd_cuts: Floats,
    ) -> None:
        """`posteriors` are by row number. They, the estimate and its draws are on `nodes`.

        Rows whose sds lie between different `sd_cuts` have different distributions of X.
        """
        changes = np.log(masses[1:] / masses[0]).clip(-_FARTHEST_DRAW, _FARTHEST_DRAW)
        #: Independent errors of the nodes' log masses.
        self.mass_changes = (changes - changes.mean(axis=0)) / math.sqrt(len(changes))
        self.sample, self._posteriors = sample, posteriors
        y, weights = np.asarray(sample.response, np.float64), sample.weights
        order = row_order(sample.values, sample.error.sd, y, weights)
        self.order = order = order if weights is None else order[weights[order] > 0]
        self._weights = effective_weights(
            np.ones(len(order)) if weights is None else weights[order]
        )
        approximate = (
            1.0 if filled_in(sample) or len(sd_cuts) else _extrapolated(sample, nodes, masses[0])
        )
        #: The share of its weight that each row keeps.
        self.kept = 1 / max(approximate * self._weights.sum() / _MOST_APPROXIMATE, 1.0)
        self._weights = self._weights * self.kept
        mean = partial(np.average, axis=0, weights=self._weights)

        self.y = y[order]
        if link == "identity":
            self.y = without_spikes(self.y, sample.values[order])
        #: How many wild responses were capped.
        self.spikes = int(np.count_nonzero(self.y != y[order]))
        #: The response is `origin` plus `unit` times the working one.
        self.origin, self.unit = 0.0, 1.0
        if link == "identity":
            self.origin, span = float(mean(self.y)), float(np.ptp(self.y))
            deviations = (self.y - self.origin) / (span or 1.0)
            self.unit = span * math.sqrt(mean(deviations**2)) or abs(self.origin) * 1e-9 or 1.0
        self.y = (self.y - self.origin) / self.unit
        self.mean = float(mean(self.y))

        given = (
            np.empty((len(y), 0)) if sample.exact_covariates is None else sample.exact_covariates
        )
        self.covariates = given[order]
        self.centres: Floats = self._weights @ self.covariates / self._weights.sum()
        self.covariates -= self.centres
        self.sds: Floats = np.sqrt(self._weights @ self.covariates**2 / self._weights.sum())
        self.covariates /= self.sds

        # Far readings are drawn in, so that a stray one does not set the slopes.
        readings = sample.values[order].clip(*np.quantile(sample.values[order], [0.001, 0.999]))
        weighted = self.covariates.T * self._weights
        slopes = np.linalg.solve(weighted @ self.covariates, weighted @ (readings - mean(readings)))
        spread = math.sqrt(mean((self.covariates @ slopes) ** 2))
        self.tilt = Tilt.on(nodes, masses[0], position, slopes, spread)

        self.many = len(order) > PILOT_ROWS
        chosen = even(0, len(order) - 1, min(len(order), PILOT_ROWS)).round().astype(np.intp)
        plain, pilot_weights = (
            self._posteriors(order[chosen]),
            effective_weights(self._weights[chosen]),
        )
        #: The parameters of `tilt`, and a root of their covariance.
        self.theta, self.root = np.empty(0), np.empty((0, 0))
        if given.shape[1]:
            self._fit_tilt(plain, self.covariates[chosen], pilot_weights)
        self.pilot = self._block(chosen, plain, pilot_weights)
        self.selection: Selection | None = None
        if len(sd_cuts):
            group = sd_cuts.searchsorted(np.broadcast_to(sample.error.sd, len(y)))
            self.selection = Selection.of(group, position, self.pilot, self._weights.sum())

    def blocks(self) -> Iterator[Block]:
        if not self.many:
            yield self.pilot
            return
        for part in self._parts():
            yield self._block(part, self._posteriors(self.order[part]), self._weights[part])

    def priors(self, block: Block) -> Floats:
        """The distribution of X given each row's covariates, or one row for all."""
        if len(self.theta):
            return self.tilt.priors(block.covariates, self.theta)
        return self.tilt.mass[None]

    @cached_property
    def _split(self) -> list[Indices]:
        """Tied readings are in the order of their responses, so they are dealt out at random.

        Each block's posteriors have rounding errors of their own, which would otherwise predict Y.
        """
        dealt = np.random.default_rng(0).permutation(len(self.order))
        dealt = dealt[np.argsort(self.sample.values[self.order[dealt]], kind="stable")]
        return np.array_split(dealt, math.ceil(len(dealt) / _BLOCK_ROWS))

    def _parts(self) -> Iterable[Indices]:
        return with_progress(self._split, "Fitting the curve")

    def _block(self, part: Indices, posterior: Floats, weights: Floats) -> Block:
        rows, covariates, sd = self.order[part], self.covariates[part], self.sample.response_sd
        if len(self.theta):
            posterior = self.tilt.updated(posterior, self.tilt.priors(covariates, self.theta))[0]
        known = np.zeros(len(rows)) if sd is None else (sd[rows] / self.unit) ** 2
        return Block(rows, posterior, self.y[part], covariates, weights, known)

    def _fit_tilt(self, posterior: Floats, covariates: Floats, weights: Floats) -> None:
        objective = partial(self.tilt.objective, posterior, covariates, weights)
        mode = maximise(objective, np.zeros(self.tilt.size))
        self.theta, self.root = mode.theta, mode.root
        for _ in range((MOST_PASSES - 1) * self.many):
            gradient, precision = -self.theta, np.eye(len(self.theta))
            for part in self._parts():
                _, slope, information = self.tilt.objective(
                    self._posteriors(self.order[part]),
                    self.covariates[part],
                    self._weights[part],
                    self.theta,
                )
                gradient, precision = gradient + slope, precision + information
            self.root = np.linalg.inv(np.linalg.cholesky(precision))
            self.theta = self.theta + self.root.T @ (self.root @ gradient)

"""The rows as the estimating equations see them: a value, a noise, and what is not known of it."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from deconvstats._arrays import Floats, Mask, effective_weights, even
from deconvstats._likelihood.covariates.constants import LEAST_REACH, REACH_SHARE
from deconvstats.errors import Normal, UnknownError
from deconvstats.errors.count_base import Counts
from deconvstats.sample import Sample

# Standardised residuals are tallied here. The normal curve counts as this many rows more.
_NODES, _NORMAL_ROWS = np.sinh(even(-3.5, 3.5, 281)), 5.0
_NORMAL = np.exp(-(_NODES**2) / 2) * np.gradient(_NODES) / math.sqrt(2 * math.pi) + 1e-12
# The quantile of the other rows that is typical of the X of a row that reads zero by chance.
_LOW_LEVEL = 0.1
# Half the step, in sds, over which a censored row's response to its limit is measured.
_NUDGE = 0.3


class Expected(NamedTuple):
    """For each row: its standardised residual and the square, as far as they are known."""

    first: Floats
    second: Floats
    #: The shares of a complete row's information on the location, and on the spread.
    on_location: Floats
    on_spread: Floats
    #: The chance that X is off the pinned atom.
    present: Floats


@dataclass(frozen=True, eq=False)
class Readings:
    sample: Sample
    #: A value that X may take whatever the covariates, other than a bound.
    pinned: float | None

    @cached_property
    def intervals(self) -> tuple[Floats, Floats]:
        return self.sample.recording.intervals(self.sample.values)

    @cached_property
    def exact(self) -> Mask:
        """The rows whose value is the one that means that X is exactly that."""
        return np.asarray(self.sample.values == self.sample.recording.exact)

    @cached_property
    def certain(self) -> Mask:
        """Those of them that no other X could have given."""
        low, high = self.intervals
        return np.asarray(self.sample.recording.only_exact(self.sample.values) & (low == high))

    @cached_property
    def levels(self) -> Floats:
        """Where X is, to judge its error. An error's own zeros come from a little above zero."""
        values = self.values.clip(*self.sample.bounds)
        if not (self.sample.recording.own_zeros and (others := values[~self.exact]).size):
            return values
        return np.where(self.exact, np.quantile(others, _LOW_LEVEL), values)

    @cached_property
    def side(self) -> Floats:
        """-1 or 1 for a row that lies past a limit, and otherwise zero."""
        low, high = self.intervals
        return np.asarray((1.0 * np.isinf(high) - np.isinf(low)) * ~self.exact)

    @cached_property
    def values(self) -> Floats:
        """Or the limit that the row lies past. The error's mean is taken off."""
        (low, high), values = self.intervals, self.sample.values
        return np.where(self.side, np.where(self.side > 0, low, high), values) - self._bias

    @property
    def _bias(self) -> Floats:
        return np.where(self.exact, 0.0, self.sample.error.mean)

    @cached_property
    def sd(self) -> Floats:
        return np.broadcast_to(self.sample.error.sd, self.sample.values.shape)

    @cached_property
    def weights(self) -> Floats:
        """They sum to the effective number of rows. A row that says nothing has none."""
        weights: Floats = np.where(np.isfinite(self.intervals).any(axis=0), 1.0, 0.0)
        given = self.sample.weights
        return effective_weights(weights if given is None else weights * given)

    @cached_property
    def typical_sd(self) -> float:
        """One that some row has, since an sd may stand for a whole number of readings."""
        noisy = self.sd[(self.sd > 0) & (self.weights > 0)]
        return float(np.quantile(noisy, 0.5, method="lower")) if len(noisy) else 0.0

    def confined(self, matrix: Floats) -> Floats:
        """The covariates, with those of the rows that have no weight kept within the others' range.

        The furthest row limits each step of a fit, and such a row may hold a code like 999.
        """
        if self.weights.all():
            return matrix
        used = matrix[self.weights > 0]
        return np.asarray(matrix.clip(used.min(axis=0), used.max(axis=0)))

    def noise(self, mean: Floats, signal: Floats, sd: float | Floats) -> Floats:
        """The error's variance where X has this mean and variance."""
        error, bounds = self.sample.error, self.sample.bounds
        if error.additive:
            return np.zeros_like(mean) + sd**2
        if isinstance(error, Counts):
            # It is quadratic for a probability, and has no term for the size of one event.
            unit = error.unit_variance(mean)
            return np.asarray(sd**2 * np.maximum(unit - signal / error.limits[1], unit / 20))
        # Two points with that mean and variance, the nearer one no further than its bound.
        down, up = mean - bounds[0], bounds[1] - mean
        near = np.minimum(np.sqrt(signal), np.minimum(down, up)).clip(1e-300)
        far, towards = (signal / near).clip(1e-300), np.where(down <= up, -1, 1)
        first, second = (
            error.sd_at(np.clip(mean + towards * step, *bounds), sd) ** 2 for step in (near, -far)
        )
        return np.asarray(first + (second - first) * (near / (near + far)))

    @cached_property
    def own_noise(self) -> Floats:
        """The error's sd, were X the reading."""
        return self.sample.error.sd_at(self.levels, self.sd)

    @cached_property
    def step(self) -> float | Floats:
        """What one event adds to a rate."""
        return self.sd**2 if isinstance(self.sample.error, Counts) else 0.0

    @cached_property
    def _at_pinned(self) -> Floats:
        """The density of each reading, were X the pinned atom."""
        sd = np.maximum(self.sd, 1e-9 * self.typical_sd + 1e-150)
        return self.sample.error.pdf_at(self.sample.values, np.array(self.pinned), sd)

    def expected(self, mean: Floats, sd: Floats) -> Expected:
        """`sd` is that of the reading."""
        z, present = (self.values - mean) / sd, np.ones(len(sd))
        reach = max(LEAST_REACH, REACH_SHARE * math.sqrt(self.weights.sum()))
        # A rare event is many sds from its mean, but few of its own.
        kept = np.minimum((reach + 3 * self.own_noise / sd) / (np.abs(z) + 1e-300), 1.0)
        if self.pinned is not None:
            present = self._present(z * kept, sd)
        first, second, on_spread = z * kept, (z * kept) ** 2, np.ones(len(z))
        if (past := self.side != 0).any():
            first[past], second[past], kept[past] = _tails(z, self.side, self.weights * present)
            on_spread[past] = 0.0
        return Expected(first, second, kept, on_spread, present)

    def _present(self, z: Floats, sd: Floats) -> Floats:
        if self.pinned == self.sample.recording.exact:
            return np.asarray(1.0 - self.exact)
        # Under a normal curve beside the atom, with the atom's share at its posterior mode.
        odds = -(z**2) / 2 - np.log(sd * math.sqrt(2 * math.pi) * (self._at_pinned + 1e-300))
        low, high, total = 0.0, 1.0, self.weights.sum()
        for _ in range(16):
            share = (low + high) / 2
            present = special.expit(odds + special.logit(share))
            rises = (self.weights @ present + 1) / (total + 2) > share
            low, high = (share, high) if rises else (low, share)
        return np.asarray(present)


def as_known(sample: Sample) -> Sample:
    """Under an unknown error the coefficients describe the readings. E is parted from it later."""
    if isinstance(sample.error, UnknownError):
        return sample.with_error(Normal(sd=0).shifted(sample.error.mean))
    return sample


def _tails(z: Floats, side: Floats, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """For the rows past a limit: the mean and mean square out there, and the mean's slope.

    As in Buckley and James (1979), the residuals' own distribution gives them, here by Turnbull's
    (1976) algorithm. Only past every limit is it taken for normal.
    """
    place, size = np.interp(z, _NODES, np.arange(len(_NODES))), len(_NODES) + 1
    node, kind = place.astype(np.intp), (side + 1).astype(np.intp) * size
    onward = weights * (place - node)
    tally = np.bincount(kind + node, weights - onward, 3 * size)
    tally += np.bincount(kind + node + 1, onward, 3 * size)
    below, seen, above = tally.reshape(3, size)[:, :-1]
    mass = _NORMAL
    for _ in range(40):
        claims = (below / mass.cumsum())[::-1].cumsum()[::-1]
        claims += (above / mass[::-1].cumsum()[::-1]).cumsum()
        mass = seen + _NORMAL_ROWS * _NORMAL + mass * claims
    found = np.empty((3, len(z)))
    for sign, outward in ((-1, mass), (1, mass[::-1])):
        terms = outward * _NODES ** np.arange(3)[:, None]
        total, first, second = terms.cumsum(axis=1) - terms / 2
        limit, rows = -sign * z[side == sign], side == sign
        less, mean, more = (
            np.interp(limit + k * _NUDGE, _NODES, first / total) for k in (-1, 0, 1)
        )
        slope = ((more - less) / (2 * _NUDGE)).clip(0.01, 1.5)
        found[:, rows] = -sign * mean, np.interp(limit, _NODES, second / total), slope
    first, second, slope = found[:, side != 0]
    # Measured from the distribution's own moments, a row that says nothing has no score at all.
    return first - mass @ _NODES / mass.sum(), second - mass @ _NODES**2 / mass.sum() + 1, slope

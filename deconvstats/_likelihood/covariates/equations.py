"""Estimating equations for the mean of X and for its spread, which allow for each row's error.

With a constant spread and normal errors they are those of REML meta-regression. They assume no
shape, so skewness does not bias them.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from deconvstats._arrays import Floats
from deconvstats._data.tally import Sketch
from deconvstats._likelihood.covariates.constants import LONGEST_STEP, MOST_STEPS, TOLERANCE
from deconvstats._likelihood.covariates.forms import Form
from deconvstats._likelihood.covariates.readings import Expected, Readings


@dataclass(frozen=True, eq=False)
class Equations:
    """The equations at one value of the parameters. Properties have a value for each row."""

    readings: Readings
    form: Form
    #: A constant, and then the covariates, centred and made uncorrelated with unit variance.
    basis: Floats
    #: The coefficients of the predictor, and of the log spread, whose first is zero.
    location: Floats
    spread: Floats
    #: The variance of X, where its `unit` is one.
    variance: float
    #: A variance so small that it matters only where X and the error have none.
    floor: float
    #: Whether a row's sd says something of its X, so that it must not set the row's weight.
    dependent: bool = False
    converged: bool = False

    @classmethod
    def start(cls, readings: Readings, form: Form, basis: Floats) -> "Equations":
        values, weights, (lower, upper) = readings.values, readings.weights, form.bounds
        low, mean, high = Sketch.of(values, weights).quantile(np.array([0.1, 0.5, 0.9])).tolist()
        sd = (high - low) / 2.5 or float(np.ptp(values)) or readings.typical_sd or 1.0
        floor = 1e-6 * sd
        if not form.free_spread:
            margin = min(sd, upper - lower) / (2 + weights.sum())
            mean = float(
                np.clip(np.average(values, weights=weights), lower + margin, upper - margin)
            )
            # A group of nothing but zeros then has a mean below all that was seen.
            distance = np.minimum(values - lower, upper - values)
            floor = float(distance.min(where=distance > 0, initial=sd)) / weights.sum()
        location = np.append(form.link(mean), np.zeros(basis.shape[1] - 1))
        unit = form.mean(location[:1])[1][0]
        return cls(readings, form, basis, location, 0 * location, (sd / unit) ** 2, floor**2)

    @cached_property
    def predictor(self) -> Floats:
        return self.basis @ self.location

    @cached_property
    def _mean(self) -> tuple[Floats, Floats, float | Floats]:
        return self.form.mean(self.predictor)

    @property
    def mean(self) -> Floats:
        return self._mean[0]

    @property
    def slope(self) -> Floats:
        """Of the mean in the predictor."""
        return self._mean[1]

    @property
    def curvature(self) -> float | Floats:
        """The slope of the log of that slope."""
        return self._mean[2]

    @cached_property
    def unit(self) -> Floats:
        """What the sd of X is in proportion to."""
        if not self.form.free_spread:
            return np.abs(self.slope)
        return self.form.placed(self.predictor, self.basis @ self.spread)[1]

    @cached_property
    def signal(self) -> Floats:
        return self.variance * self.unit**2

    @cached_property
    def noise(self) -> Floats:
        return self.readings.noise(self.mean, self.signal, self.readings.sd) + self.floor

    @cached_property
    def total(self) -> Floats:
        """The variance of the reading."""
        return self.signal + self.noise

    @cached_property
    def working(self) -> Floats:
        """The variance that sets the weight."""
        if not self.dependent:
            return self.total
        typical = self.readings.noise(self.mean, self.signal, self.readings.typical_sd)
        return self.signal + typical + self.floor

    @cached_property
    def expected(self) -> Expected:
        return self.readings.expected(self.mean, np.sqrt(self.total))

    @cached_property
    def weights(self) -> Floats:
        return self.readings.weights * self.expected.present

    @cached_property
    def precision(self) -> Floats:
        """The information on the predictor."""
        return self.weights * self.expected.on_location * self.slope**2 / self.working

    @cached_property
    def bread(self) -> Floats:
        """The inverse of the information on `location`."""
        information = (self.basis.T * self.precision) @ self.basis
        return np.linalg.inv(information + 1e-13 * information[0, 0] * np.eye(len(information)))

    @cached_property
    def leverage(self) -> Floats:
        return np.asarray(np.vecdot(self.basis @ self.bread, self.basis) * self.precision).clip(
            0, 1
        )

    @cached_property
    def location_gain(self) -> Floats:
        """A row's score is this times its standardised residual, times its basis."""
        return np.asarray(self.weights * self.slope * np.sqrt(self.total) / self.working)

    @cached_property
    def location_terms(self) -> Floats:
        """Each row's score for its predictor."""
        # Firth's (1993) term removes the bias of a log, and keeps it finite for a group of zeros.
        return self.location_gain * self.expected.first + self.leverage * self.curvature / 2

    @cached_property
    def excess(self) -> Floats:
        """The squared standardised residual, less what the fit leads one to expect."""
        return self.expected.second - 1 + self.leverage * self.expected.on_spread

    @cached_property
    def spread_gain(self) -> Floats:
        """A row's score for the log spread is this times its `excess`, times `centred`."""
        return self.weights * (self.signal / self.working) * (self.total / self.working)

    @cached_property
    def spread_precision(self) -> Floats:
        return 2 * self.weights * self.expected.on_spread * (self.signal / self.working) ** 2

    @cached_property
    def spread_centre(self) -> Floats:
        return centre_of(self.basis, self.spread_precision)

    @cached_property
    def centred(self) -> Floats:
        """The covariates, less the part that `variance` can take over."""
        return self.basis[:, 1:] - self.spread_centre[1:]

    @cached_property
    def kurtosis(self) -> float:
        """The variance of a squared residual, over that of a normal one, and no less than one."""
        squared = self.spread_gain**2
        return max(float(squared @ self.excess**2 / (2 * squared.sum() + 1e-300)), 1.0)

    @cached_property
    def spread_information(self) -> Floats:
        return (self.centred.T * self.spread_precision) @ self.centred / self.kurtosis

    @cached_property
    def spread_score(self) -> Floats:
        return (self.spread_gain * self.excess) @ self.centred / self.kurtosis

    def steps(self, prior: Floats | None) -> tuple[Floats, Floats]:
        """Fisher's scoring steps for `location`, `spread` and `variance`, and those in ses."""
        location, spread = self.bread @ (self.location_terms @ self.basis), 0 * self.spread
        if not self.form.free_spread:
            location /= max(np.abs(self.basis @ location).max() / LONGEST_STEP, 1.0)
        if prior is not None:
            precision = np.linalg.inv(prior)
            score = self.spread_score - precision @ self.spread[1:]
            spread[1:] = np.linalg.solve(self.spread_information + precision, score)
            spread /= max(np.abs(self.basis @ spread).max() / LONGEST_STEP, 1.0)
        # Relative to the typical variance, whose square might not be a float.
        gain = self.unit**2 / self.working
        typical = float(self.weights.sum() / (self.weights @ gain))
        gain *= typical
        information = float(self.weights @ gain**2)
        change = (
            float((self.weights * gain * self.total / self.working) @ self.excess) / information
        )
        variance = max(self.variance + typical * change, self.variance / 100)
        variance = variance * math.exp(-2 * self.spread_centre @ spread) - self.variance
        errors: list[Floats | list[float]] = [
            location / np.sqrt(self.bread.diagonal()),
            spread * math.sqrt(self.spread_precision.sum() / self.kurtosis + 10),
            [variance / typical * math.sqrt(information / 2 / self.kurtosis)],
        ]
        return np.concatenate([location, spread, [variance]]), np.concatenate(errors)

    def solved(self, prior: Floats | None = None) -> "Equations":
        """`prior` is the covariance of the spread's coefficients. Without it, they stay put."""
        at, size, damping, last = self, len(self.location), 1.0, None
        for _ in range(MOST_STEPS):
            step, errors = at.steps(prior)
            if np.abs(errors).max() * damping < TOLERANCE:
                return replace(at, converged=True)
            # With few rows, scoring can overshoot back and forth.
            if last is not None:
                damping = (
                    damping / 2 if errors @ last < -(last @ last) / 2 else min(1.2 * damping, 1)
                )
            step, last = damping * step, errors
            at = replace(
                at,
                location=at.location + step[:size],
                spread=at.spread + step[size:-1],
                variance=at.variance + float(step[-1]),
                converged=False,
            )
        return at


def centre_of(basis: Floats, weights: Floats) -> Floats:
    weights = weights + 1e-300
    return np.asarray((weights / weights.sum()) @ basis)

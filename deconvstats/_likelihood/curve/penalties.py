"""Roughness penalties, as normal priors on a curve's values, and their average by evidence.

The parameters are the values at the knots and then the covariates' coefficients. A prior is a
straight line, plus a Gaussian process of some shape and size (Rasmussen and Williams, 2006).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from deconvstats._arrays import Floats, even
from deconvstats._likelihood.curve.basis import Basis, normal_scores, standardised
from deconvstats._likelihood.curve.response import FARTHEST
from deconvstats._likelihood.sandwich import root_of
from deconvstats.priors.base import softmax

#: Prior sds of the level, of the line's slope per sd of X, and of a standardised covariate's
#: coefficient. They are in sds of a continuous response, and otherwise on the link's scale.
_LEVEL_SD, _SLOPE_SD, _COEFFICIENT_SD = 10.0, 1.0, 10.0
#: The sizes of the process: its root mean square about its own line, in the same units.
_SIZES = np.geomspace(1e-4, 30.0, 32)
#: Their prior is nearly flat in the log between these, and falls as these powers outside.
_SMALL, _LARGE, _SMALL_POWER, _LARGE_POWER = 0.1, 0.8, 0.5, 3.0
#: Few rows cannot overrule that prior's liking for straight lines. So those two sizes move to the
#: bolder ones as the rows fall from the second number to the first, but for yes or no answers.
_BOLDER, _FEW_ROWS = (0.6, 1.4), (120.0, 240.0)
#: A response's sd limits its mean's slope and size. On a link's scale they may be this much larger.
_LINK_FACTOR = 1.5
#: The lengths over which a smooth process varies, in sds of X.
_LENGTHS = (0.3, 0.5, 0.8, 1.3, 2.2)
#: The log prior weights of those, and last of the rough process.
_SHAPE_WEIGHTS = np.array([-4.0, -2.5, -1.0, 0.0, 0.0, -1.0])
#: Evidence is divided by this for intervals, which then admit curves that are mildly disfavoured.
_INTERVAL_TEMPERATURE = 2.0
#: The log prior weight of a shape whose roughness changes along the curve, or that follows ranks,
#: and the processes that come in such forms.
_UNEVEN = -1.5
_UNEVEN_SHAPES = [1, 3, 5]
#: Their roughness grows at one of these rates per sd of X, or peaks at one of these places.
_GROWTH_RATES, _PEAKS = (-1.1, 1.1), (-1.0, 0.0, 1.0)
#: Many curves have little trend, and a noisy slope is then the main error. So two smooth shapes
#: also come with this share of the slope's prior sd, and this log prior weight.
_GENTLE, _GENTLE_SHAPES, _GENTLE_WEIGHT = 0.3, [2, 3], 1.5
#: A curve often bends where X ends, as log(x) does. So these shapes also follow X's normal scores.
_SCORE_SHAPES = [3, 5]


@dataclass(frozen=True, eq=False)
class Quadratic:
    """A log likelihood near `at`."""

    at: Floats
    gradient: Floats
    information: Floats
    #: Parameters by independent errors of the gradient, from what was fitted before the curve.
    doubts: Floats

    @cached_property
    def as_data(self) -> tuple[Floats, Floats, Floats]:
        """F and t, such that this is the likelihood of t = F @ parameters + standard noise; and
        the change in t per change in the gradient."""
        scale = np.sqrt(self.information.diagonal()) + 1e-150
        values, vectors = np.linalg.eigh(self.information / np.outer(scale, scale))
        kept = values > 1e-13 * values[-1]
        root, vectors = np.sqrt(values[kept]), vectors[:, kept].T
        design = root[:, None] * vectors * scale
        to_data = vectors / scale / root[:, None]
        doubts = to_data @ self.doubts
        values, vectors = np.linalg.eigh(doubts @ doubts.T)
        whiten = vectors.T / np.sqrt(1 + values.clip(0.0))[:, None]
        design, to_data = whiten @ design, whiten @ to_data
        return design, design @ self.at + to_data @ self.gradient, to_data


@dataclass(frozen=True, eq=False)
class Averaged:
    """The posterior, over all the penalties."""

    mean: Floats
    #: The mean covariance given a penalty, and the mean square of the penalties' own estimates
    #: about `mean`. Both weigh the penalties as intervals do.
    within: Floats
    between: Floats
    #: The covariance of the priors, as the estimate weighs them.
    prior: Floats
    #: The effective number of parameters.
    freedom: float
    #: `mean` moves by within @ discount @ any change in the gradient. Doubts lessen that move.
    discount: Floats


class Penalties:
    def __init__(
        self, basis: Basis, nodes: Floats, mass: Floats, covariates: int, link: str, rows: float
    ) -> None:
        """`mass` is the distribution of X on the nodes."""
        plain = standardised(basis.knots, nodes, mass)
        warped = standardised(basis.warped(basis.knots), basis.warped(nodes), mass)
        ranks = even(-2.5, 2.5, len(plain))
        scores = np.interp(basis.knots, nodes, normal_scores(mass))
        uneven = [np.exp(rate * warped.clip(-FARTHEST, FARTHEST)) for rate in _GROWTH_RATES]
        uneven += [0.1 + np.exp(-((warped - at) ** 2) / 1.2) for at in _PEAKS]
        bent = _roots(warped)
        local = [each[:, None] * bent[k] for each in uneven for k in _UNEVEN_SHAPES]
        local += list(_roots(ranks)[_UNEVEN_SHAPES])
        local_weights = np.tile(_SHAPE_WEIGHTS[_UNEVEN_SHAPES], len(uneven) + 1) + _UNEVEN
        at_nodes = np.sqrt(mass)[:, None] * basis(nodes)
        unit = 1.0 if link == "identity" else _LINK_FACTOR
        few = np.interp(rows, _FEW_ROWS, (link != "logit", 0))
        small, large = (1 - few) * np.array([_SMALL, _LARGE]) + few * np.array(_BOLDER)
        size_weights = -np.logaddexp(
            _SMALL_POWER * np.log(small / _SIZES), _LARGE_POWER * np.log(_SIZES / large / unit)
        )
        #: For each line: its columns, its shapes' roots, and the log prior weights.
        self.groups = []
        for line, roots, weights in (
            (plain, _roots(plain), _SHAPE_WEIGHTS),
            (warped, np.array([*bent, *local]), np.append(_SHAPE_WEIGHTS, local_weights)),
            (
                _GENTLE * warped,
                bent[_GENTLE_SHAPES],
                _SHAPE_WEIGHTS[_GENTLE_SHAPES] + _GENTLE_WEIGHT,
            ),
            (scores, _roots(scores)[_SCORE_SHAPES], _SHAPE_WEIGHTS[_SCORE_SHAPES]),
        ):
            flat = np.linalg.qr(at_nodes @ np.column_stack([np.ones(len(line)), line]))[0]
            bends = (at_nodes - flat @ (flat.T @ at_nodes)) @ roots
            # Where X has but two values, nothing bends.
            scaled = roots / np.maximum(np.linalg.norm(bends, axis=(1, 2)), 0.02)[:, None, None]
            padded = np.pad(scaled, ((0, 0), (0, covariates), (0, 0)))
            self.groups.append(
                (_trend(unit * line, covariates), padded, weights[:, None] + size_weights)
            )

    def average(self, likelihood: Quadratic) -> Averaged:
        """Every integral is normal, and one decomposition of a shape serves all its sizes."""
        design, data, to_data = likelihood.as_data
        parts = [_Group(design, data, *group) for group in self.groups]
        scores = np.concatenate([part.scores for part in parts])
        means = np.concatenate([part.means for part in parts]).reshape(scores.size, -1)
        weights = softmax(scores.ravel())
        # Intervals also weigh a process by its size, up to a large one. Else, where the data say
        # little, they would be those of a straight line, and miss every curve that bends.
        bolder = np.log(np.minimum(_SIZES, _LARGE))
        wider = softmax((scores / _INTERVAL_TEMPERATURE + bolder).ravel())
        mean, cuts = weights @ means, np.cumsum([len(part.scores) for part in parts[:-1]])
        own, tempered = (np.split(each.reshape(scores.shape), cuts) for each in (weights, wider))
        narrow = sum(part.covariance(each) for part, each in zip(parts, own, strict=True))
        return Averaged(
            mean,
            np.sum([part.covariance(w) for part, w in zip(parts, tempered, strict=True)], axis=0),
            (means - mean).T * wider @ (means - mean),
            np.sum([part.prior(w) for part, w in zip(parts, own, strict=True)], axis=0),
            float(np.sum(design @ narrow * design)),
            design.T @ to_data,
        )


class _Group:
    """The posteriors under the penalties that share a line, shapes by sizes."""

    def __init__(
        self, design: Floats, data: Floats, trend: Floats, roots: Floats, log_weights: Floats
    ) -> None:
        self.trend, self.roots = trend, roots
        left, values, right = np.linalg.svd(design @ trend)
        spread = np.ones(len(data))
        spread[: len(values)] += values**2
        # What the line and the covariates leave of the data, and how they take up the rest.
        whiten = left.T / np.sqrt(spread)[:, None]
        turned, count = trend @ right.T, len(values)
        gain = turned[:, :count] * (values / spread[:count]) @ left[:, :count].T
        turned[:, :count] /= np.sqrt(spread[:count])
        self.line_covariance = turned @ turned.T

        seen, rest = (whiten @ design) @ roots, whiten @ data
        strength, vectors = np.linalg.eigh(seen.mT @ seen)
        signal = ((rest @ seen)[:, None] @ vectors)[:, 0]
        ratio = _SIZES[:, None] ** 2 * strength.clip(0.0)[:, None]
        self.variances = _SIZES[:, None] ** 2 / (1 + ratio)
        self.loadings = (roots - (gain @ design) @ roots) @ vectors
        shrunk = self.variances * signal[:, None]
        self.means = gain @ data + shrunk @ self.loadings.mT
        # The misfit is summed from residuals: a difference of squares would lose precise data.
        misfit = ((rest - shrunk @ (seen @ vectors).mT) ** 2).sum(axis=-1)
        misfit += (shrunk**2).sum(axis=-1) / _SIZES**2
        volume = np.log1p(ratio).sum(axis=-1) + np.log(spread).sum()
        self.scores = log_weights - (misfit + volume) / 2

    def covariance(self, weights: Floats) -> Floats:
        scaled = self.loadings * (weights[:, None] @ self.variances)
        return np.asarray(weights.sum() * self.line_covariance + (scaled @ self.loadings.mT).sum(0))

    def prior(self, weights: Floats) -> Floats:
        shares = weights.sum(axis=1)
        sizes = np.exp(weights @ np.log(_SIZES) / (shares + 1e-300))
        scaled = self.roots * (shares * sizes**2)[:, None, None]
        line = weights.sum() * self.trend @ self.trend.T
        return np.asarray(line + (scaled @ self.roots.mT).sum(axis=0))


def _trend(line: Floats, covariates: int) -> Floats:
    columns = np.zeros((len(line) + covariates, 2 + covariates))
    columns[: len(line), 0], columns[: len(line), 1] = _LEVEL_SD, _SLOPE_SD * line
    columns[len(line) :, 2:] = _COEFFICIENT_SD * np.eye(covariates)
    return columns


def _roots(x: Floats) -> Floats:
    """Of the covariances of smooth processes, and last of a rough one like the cubic spline's."""
    distance = np.abs(x[:, None] - x)
    smooth = [np.exp(-((distance / length) ** 2) / 2) for length in _LENGTHS]
    return root_of(np.array([*smooth, (1 + distance) * np.exp(-distance)]))

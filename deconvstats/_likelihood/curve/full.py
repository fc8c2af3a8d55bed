"""Full likelihoods of Y given the reading. With the right noise, they see far more of the curve."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy import special

from deconvstats._arrays import Floats
from deconvstats._likelihood.curve.response import (
    FARTHEST,
    Block,
    Moments,
    Predictor,
    Scores,
    bumps,
)

#: Prior sds in the noise's log sd: of its level, its trend, its bumps and each covariate's effect.
_LEVEL_SD, _TREND_SD, _BUMP_SD, _COVARIATE_SD = 1.5, 0.25, 0.2, 0.2
#: Prior means and sds of a second component's log odds, distance in sds, and log variance ratio.
_SECOND_MEANS, _SECOND_SDS = np.array([-1.5, 0.0, 1.5]), np.array([1.0, 1.5, 1.2])
#: The prior mean and sd of the log of a negative binomial's size.
_SIZE_MEAN, _SIZE_SD = 3.5, 2.5
#: Any response has this density, so that one wild value cannot bend the curve.
_STRAY = 1e-8
#: Standardised residuals count in the information up to this size.
_WILDEST = 4.0


@dataclass(frozen=True, eq=False)
class Family(ABC):
    """Its own parameters follow the curve's, and are standard normal a priori."""

    predictor: Predictor

    @property
    @abstractmethod
    def name(self) -> str: ...

    @abstractmethod
    def size(self, covariates: int) -> int:
        """The number of its own parameters."""

    @abstractmethod
    def terms(self, moments: Moments, own: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """P(Y and X | reading) and its derivative in the predictor, both rows by nodes; the
        derivatives of its row sums in `own`; and each row's mean variance of the noise."""

    def __call__(self, block: Block, theta: Floats) -> Scores:
        count = len(theta) - self.size(block.covariates.shape[1])
        moments = Moments(self.predictor, block, theta[:count])
        joint, slopes, own, noise = self.terms(moments, theta[count:])
        total = joint.sum(axis=1)[:, None] + _STRAY
        scores = np.hstack([self.predictor.chained(block, slopes), own]) / total
        # The scores' squares are a noisy measure of information. The part of them that is linear
        # in Y has a known expectation, which takes its place.
        variance = moments.variance + noise
        sd = np.sqrt(variance)[:, None]
        linear, rest = moments.jacobian / sd, scores.copy()
        rest[:, :count] -= linear * ((block.y - moments.mean)[:, None] / sd).clip(
            -_WILDEST, _WILDEST
        )
        information = rest.T * block.weights @ rest
        information[:count, :count] += linear.T * block.weights @ linear

        def tilts() -> Floats:
            return np.asarray(joint / total - block.posterior)

        return Scores(np.log(total[:, 0]), scores, information, scores, tilts, moments, variance)


@dataclass(frozen=True, eq=False)
class NormalNoise(Family):
    """Its sd may vary with X and the covariates. A second component gives tails and skewness."""

    #: The noise's typical sd.
    typical: float
    #: The variance of the curve over the stretch that each node stands for.
    blur: Floats
    varying: bool
    mixed: bool

    @property
    def name(self) -> str:
        return ("normal", "normal mixture")[self.mixed] + ", varying sd" * self.varying

    def size(self, covariates: int) -> int:
        return len(self._features.T) + covariates * self.varying + 3 * self.mixed

    @property
    def _features(self) -> Floats:
        position = self.predictor.position
        level = np.full((len(position), 1), _LEVEL_SD)
        if not self.varying:
            return level
        return np.column_stack(
            [level, _TREND_SD * position.clip(-FARTHEST, FARTHEST), _BUMP_SD * bumps(position)]
        )

    def departure(self, block: Block, theta: Floats) -> float:
        """At a constant normal's fit, the larger z of the noise's skewness and its kurtosis."""
        variance = (self.typical * np.exp(_LEVEL_SD * theta[-1])) ** 2 + self.blur
        variance = variance + block.known[:, None]
        z = (block.y[:, None] - self.predictor(block, theta[:-1])) / np.sqrt(variance)
        squares = z * z
        joint = block.posterior * np.exp(-np.minimum(squares, 200.0) / 2) / np.sqrt(variance)
        hermite = z * (squares - 3), squares * (squares - 6) + 3
        scores = np.array([np.vecdot(joint, each) for each in hermite]) / joint.sum(axis=1)
        # One wild row inflates the scores' own variance, so it is held to that of seen noise.
        spread = np.minimum(scores**2 @ block.weights, np.array([6, 24]) * block.weights.sum())
        skewness, kurtosis = scores @ block.weights / np.sqrt(spread + 1e-300)
        return float(max(abs(skewness), kurtosis))

    def terms(self, moments: Moments, own: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        block, features = moments.block, self._features
        effects = (
            _COVARIATE_SD
            * block.covariates.clip(-FARTHEST, FARTHEST)[:, : None if self.varying else 0]
        )
        log_sd = (features @ own[: features.shape[1]])[None]
        if effects.size:
            log_sd = log_sd + (effects @ own[features.shape[1] :][: effects.shape[1]])[:, None]
        sd = self.typical * np.exp(log_sd.clip(-30, 30))
        fixed = self.blur + block.known[:, None] if block.known.any() else self.blur
        residuals = block.y[:, None] - moments.at_nodes

        def component(share: float, shift: float, ratio: float) -> tuple[Floats, ...]:
            """Its joint masses, and their derivatives in its mean and in its own log sd."""
            variance = ratio * sd**2
            precision = 1 / (variance + fixed)
            squares = residuals - shift * sd
            pull = squares * precision
            squares *= pull
            joint = np.minimum(squares, 200.0)
            joint *= -0.5
            np.exp(joint, out=joint)
            joint *= block.posterior
            joint *= share * np.sqrt(precision / (2 * np.pi))
            pull *= joint
            squares -= 1
            squares *= joint
            squares *= variance * precision
            return joint, pull, squares

        if self.mixed:
            odds, gap, log_ratio = (_SECOND_MEANS + _SECOND_SDS * own[-3:]).clip(-20, 20)
            share, ratio = float(special.expit(odds)), float(np.exp(log_ratio))
            # The shifts cancel, so that the curve stays the mean.
            shifts, spread = (-share * gap, (1 - share) * gap), share * (1 - share)
            first, second = component(1 - share, shifts[0], 1.0), component(share, shifts[1], ratio)
            joint, slopes, wider = (a + b for a, b in zip(first, second, strict=True))
            in_sd = wider + sd * (shifts[0] * first[1] + shifts[1] * second[1])
            moved, moved_second = np.vecdot(slopes, sd), np.vecdot(second[1], sd)
            in_odds = second[0].sum(axis=1) - share * joint.sum(axis=1) - spread * gap * moved
            shape = [in_odds, moved_second - share * moved, second[2].sum(axis=1) / 2]
            in_shape = np.column_stack(shape) * _SECOND_SDS
            factor = 1 - share + share * ratio + spread * gap**2
        else:
            joint, slopes, in_sd = component(1.0, 0.0, 1.0)
            in_shape, factor = np.empty((len(joint), 0)), 1.0
        in_own = np.hstack([in_sd @ features, effects * in_sd.sum(axis=1)[:, None], in_shape])
        return joint, slopes, in_own, np.vecdot(block.posterior, factor * sd**2 + fixed)


@dataclass(frozen=True, eq=False)
class Counts(Family):
    """The negative binomial, which is Poisson's distribution if its size is large."""

    @property
    def name(self) -> str:
        return "negative binomial"

    def size(self, covariates: int) -> int:
        return 1

    def terms(self, moments: Moments, own: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        block, mean = moments.block, moments.at_nodes
        size, y = np.exp(np.clip(_SIZE_MEAN + _SIZE_SD * own[0], -10, 18)), block.y[:, None]
        ways = special.gammaln(y + size) - special.gammaln(size) - special.gammaln(y + 1)
        log_rest = -np.log1p(mean / size)
        log_chance = ways + size * log_rest + y * np.log(mean / (mean + size))
        joint = block.posterior * np.exp(np.maximum(log_chance, -100.0))
        pull = (y - mean) / (mean + size)
        in_size = special.digamma(y + size) - special.digamma(size) + log_rest - pull
        in_own = _SIZE_SD * size * np.vecdot(joint, in_size)[:, None]
        return joint, joint * pull * size, in_own, np.vecdot(block.posterior, mean + mean**2 / size)

"""The response on its working scale, and its moments given each row's reading."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from deconvstats._arrays import Floats, Indices
from deconvstats._likelihood.family import inverse_link, link_slope

#: A trend follows a standardised variable up to this many sds, so that far rows cannot steer it.
FARTHEST = 4.0


@dataclass(frozen=True, eq=False)
class Block:
    """Some of the rows."""

    rows: Indices
    #: Each row's posterior of X given its reading and covariates, rows by nodes.
    posterior: Floats
    y: Floats
    #: Standardised, rows by covariates.
    covariates: Floats
    #: Scaled to sum to the effective sample size.
    weights: Floats
    #: The variance of the response's own error.
    known: Floats


@dataclass(frozen=True, eq=False)
class Predictor:
    """From parameters to the linear predictor at every node."""

    link: str
    #: What the predictor is when all parameters are zero.
    offset: float
    #: The basis, nodes by knots.
    splines: Floats
    #: A standardised coordinate of the nodes, which draws in long tails.
    position: Floats

    def __call__(self, block: Block, theta: Floats) -> Floats:
        """Rows by nodes, or a single row if there are no covariates."""
        knots = self.splines.shape[1]
        curve = (self.offset + self.splines @ theta[:knots])[None]
        return curve + (block.covariates @ theta[knots:])[:, None] if len(theta) > knots else curve

    def chained(self, block: Block, slopes: Floats) -> Floats:
        """From derivatives in the predictor at each node, to those in the parameters."""
        by_knot = slopes @ self.splines  # The splines sum to one.
        return np.hstack([by_knot, block.covariates * by_knot.sum(axis=1)[:, None]])


class Moments:
    """Of the curve at a row's unknown X."""

    def __init__(self, predictor: Predictor, block: Block, theta: Floats) -> None:
        self.predictor, self.block = predictor, block
        self.at_nodes = inverse_link(predictor.link, predictor(block, theta))
        self.mean: Floats = np.vecdot(block.posterior, self.at_nodes)
        deviations = self.at_nodes - self.mean[:, None]
        #: The change in each mean, per change in the log prior mass of each node.
        self.tilts = block.posterior * deviations
        self.variance: Floats = np.vecdot(self.tilts, deviations)

    @cached_property
    def _slopes(self) -> Floats:
        if self.predictor.link == "identity":
            return self.block.posterior
        return self.block.posterior * link_slope(self.predictor.link, self.at_nodes)

    @cached_property
    def jacobian(self) -> Floats:
        """Of the means, rows by parameters."""
        return self.predictor.chained(self.block, self._slopes)

    @cached_property
    def unit_variance(self) -> Floats:
        """The mean of the link's variance function."""
        return np.asarray(self.jacobian[:, : self.predictor.splines.shape[1]].sum(axis=1)).clip(0.0)


@dataclass(frozen=True, eq=False)
class Scores:
    """What a model of the response says of some rows, before their weights."""

    llf: Floats
    #: Rows by parameters: the curve's, the covariates', and then any of the noise.
    scores: Floats
    #: The information, with the weights.
    information: Floats
    #: A change d in the log prior of X changes a row's expected score by -loads * (tilts() @ d).
    loads: Floats
    tilts: Callable[[], Floats]
    moments: Moments
    #: Of each response, given its reading.
    variance: Floats


class ResponseModel(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def predictor(self) -> Predictor: ...

    def __call__(self, block: Block, theta: Floats) -> Scores: ...


def bumps(position: Floats) -> Floats:
    """Points by smooth functions, for a quantity that may drift with X."""
    return np.asarray(np.exp(-((position[:, None] - np.arange(-2.0, 2.5)) ** 2) / 1.5))

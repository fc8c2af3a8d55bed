"""Cubic splines whose knots follow the distribution of X, and the nodes that integrals use."""

from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import Any

import numpy as np

from deconvstats._arrays import Floats, even
from deconvstats._io.storage import Savable
from deconvstats._likelihood.masses import Masses

#: The number of knots, by the rows that call for it. The penalty, not this, sets the smoothness.
_KNOTS = ((0.0, 28), (1500.5, 36), (50_000.5, 48))
#: This share of the knots is spread evenly, so that tails and gaps have some.
_EVEN_SHARE = 0.35
#: The outer knots leave this many rows' worth of mass beyond them.
_ROWS_BEYOND = 0.2
_NODES_PER_KNOT, _OUTER_NODES = 3, 3
#: A scale this many times the spread of X makes the coordinate all but linear.
_LINEAR = 4.0
#: With few rows, the outer knots still leave no more than this share of the mass beyond them.
_MOST_BEYOND = 0.005
#: However constant X is, the knots span at least this share of the coordinate's scale.
_LEAST_SPAN = 1e-3
#: The coordinate is chosen by the quantiles at these normal scores: the central 98% of X.
_SCORES = even(-2.4, 2.4, 25)
#: Those that are tried as its centre, from the median outwards; and those two sds from the median.
_CENTRES, _TWO_SDS = [12, 9, 15, 6, 18, 3, 21, 0, 24], [2, 22]
#: So many scales are tried, down to this share of the linear one.
_SCALES, _NARROWEST = 16, 1e-4
#: A slight gain is not worth a bend: each unit of the log scale must remove this much misfit.
_BEND_COST = 0.004
#: A share that is too small to matter. It breaks ties, and keeps logs and scores finite.
_SLIGHT = 1e-6
#: An sd counts as at least this share of the nodes' range.
_LEAST_SD = 1e-4
#: A cell that all rows share is split at these points, in its widths from its centre.
_QUARTERS = even(-3 / 8, 3 / 8, 4)


@dataclass(frozen=True, eq=False, repr=False)
class Basis(Savable, saved_as="Basis"):
    """A curve is given by its values at the knots, and is a straight line beyond them.

    Between them it is a cubic in asinh((x - centre) / scale), which draws in long tails.
    """

    centre: float
    scale: float
    knots: Floats

    @classmethod
    def of(cls, estimate: Masses, rows: float, sd: float, visible: Floats) -> "Basis":
        """For this distribution of X, seen in so many rows through an error with this sd.

        No bend could be told from another outside the range that is `visible`.
        """
        centre, scale = _normalising(estimate, sd)
        tail = min(_ROWS_BEYOND / rows, _MOST_BEYOND)
        low, high = estimate.quantile(np.array([tail, 1 - tail])).clip(*visible)
        if high - low < (least := sd + _LEAST_SPAN * scale):  # X is all but constant.
            low, high = low - least, high + least
        edges = np.concatenate([[low], estimate.edges[1:-1].clip(low, high), [high]])
        warped = np.arcsinh((edges - centre) / scale)
        widths, held = np.diff(warped), np.diff(estimate.cdf(edges)[:, 0])
        # Knots as dense as the root of the density. An atom needs only one.
        wanted = np.sqrt(np.minimum(held, estimate.cells[0]).clip(0.0) * widths) + _SLIGHT * widths
        wanted = (1 - _EVEN_SHARE) * wanted / wanted.sum() + _EVEN_SHARE * widths / widths.sum()
        count = max(knots for least, knots in _KNOTS if rows > least)
        knots = np.interp(even(0.0, 1.0, count), np.append(0.0, wanted.cumsum()), warped)
        return cls(centre, scale, centre + scale * np.sinh(knots))

    def warped(self, x: Floats) -> Floats:
        return np.asarray(np.arcsinh((x - self.centre) / self.scale))

    @cached_property
    def _cardinal(self) -> Any:
        from scipy.interpolate import CubicSpline

        return CubicSpline(self.warped(self.knots), np.eye(len(self.knots)))

    def __call__(self, x: Floats) -> Floats:
        """Points by knots: the curves that are one at one knot and zero at the others."""
        inside = x.clip(self.knots[0], self.knots[-1])
        values, beyond = self._cardinal(self.warped(inside)), np.flatnonzero(x != inside)
        values[beyond] += self.slopes(x[beyond]) * (x - inside)[beyond, None]
        return np.asarray(values)

    def slopes(self, x: Floats) -> Floats:
        inside = x.clip(self.knots[0], self.knots[-1])
        stretch = np.hypot(self.scale, inside - self.centre)
        return np.asarray(self._cardinal(self.warped(inside), 1) / stretch[:, None])

    def nodes(self, low: float, high: float) -> Floats:
        """Points between which a curve is nearly straight, reaching out to `low` and `high`."""
        knots = self.warped(self.knots)
        along = even(0.0, len(knots) - 1.0, _NODES_PER_KNOT * (len(knots) - 1) + 1)
        inner = np.interp(along, np.arange(len(knots)), knots)
        steps = (np.arange(1, _OUTER_NODES + 1) / _OUTER_NODES) ** 2
        low, high = self.warped(np.array([low, high]))
        before = inner[0] - steps[::-1] * max(inner[0] - low, knots[1] - knots[0])
        after = inner[-1] + steps * max(high - inner[-1], knots[-1] - knots[-2])
        return np.asarray(self.centre + self.scale * np.sinh(np.hstack([before, inner, after])))


def _normalising(estimate: Masses, sd: float) -> tuple[float, float]:
    """The centre and scale of the asinh that brings X nearest to normal (Johnson, 1949)."""
    x = estimate.quantile(np.vectorize(NormalDist().cdf)(_SCORES))
    # No detail finer than the error can be seen, so none is magnified.
    least = max(sd, _SLIGHT * (x[-1] - x[0]), float(estimate.widths[~estimate.gaps].min()))
    widest = max(_LINEAR * np.ptp(x[_TWO_SDS]) / np.ptp(_SCORES[_TWO_SDS]), least)
    scales = np.geomspace(widest, max(least, widest * _NARROWEST), _SCALES)[:, None, None]
    centres = x[_CENTRES, None]
    u = np.arcsinh((x - centres) / scales)
    u -= u.mean(axis=-1, keepdims=True)
    misfit = 1 - (u @ _SCORES) ** 2 / ((u * u).sum(axis=-1) * (_SCORES @ _SCORES) + 1e-300)
    cost = misfit + _BEND_COST * np.log(widest / scales[..., 0]) + _SLIGHT * np.arange(len(centres))
    scale, centre = np.unravel_index(cost.argmin(), cost.shape)
    return float(centres[centre, 0]), float(scales[scale, 0, 0])


def standardised(values: Floats, nodes: Floats, mass: Floats) -> Floats:
    """In sds from the mean of this distribution on the nodes."""
    centre = mass @ nodes
    sd = float(np.sqrt(mass @ (nodes - centre) ** 2))
    return np.asarray((values - centre) / max(sd, _LEAST_SD * float(np.ptp(nodes))))


def normal_scores(mass: Floats) -> Floats:
    """Of the nodes, under this distribution on them."""
    from scipy.special import ndtri

    return np.asarray(ndtri((mass.cumsum() - mass / 2).clip(_SLIGHT, 1 - _SLIGHT)))


def node_masses(masses: Masses, nodes: Floats) -> Floats:
    """Each distribution's mass nearest to each node, none of it quite zero."""
    below = masses.cdf(nodes[1:] / 2 + nodes[:-1] / 2).T
    return np.maximum(np.diff(below, prepend=0.0, append=1.0), 1e-12)


def on_nodes(nodes: Floats, centres: Floats, widths: Floats, masses: Floats) -> Floats:
    """Rows of masses on cells, shared out to the nodes on either side so as to keep their means.

    `centres` and `widths` have one row if all rows share them.
    """
    if len(centres) == 1 < len(masses):
        points = centres.T + widths.T * _QUARTERS
        return masses @ on_nodes(
            nodes, points, 0 * points, np.full(points.shape, 1 / len(_QUARTERS))
        )
    position = np.interp(centres, nodes, np.arange(len(nodes)))
    left = np.minimum(position.astype(np.intp), len(nodes) - 2)
    right_share, size = masses * (position - left), len(masses) * len(nodes)
    slots = (left + len(nodes) * np.arange(len(masses))[:, None]).ravel()
    shared = np.bincount(slots, (masses - right_share).ravel(), size)
    shared += np.bincount(slots + 1, right_share.ravel(), size)
    return np.asarray(shared, np.float64).reshape(-1, len(nodes))

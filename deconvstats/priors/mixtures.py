"""Mixtures whose components are more or less alike."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from deconvstats._arrays import Floats
from deconvstats.priors import constants as tuned
from deconvstats.priors.base import Cells, Fitted, Prior, PriorFamily, Search, softmax
from deconvstats.priors.stretch import stretch, stretch_slope, unstretch

_MOST_COMPONENTS = 8
# A model whose log evidence is this far behind gets no weight to speak of.
_LOST = 6.0
# In prior sds. A start from another prior's fit can lie far out under this one.
_FARTHEST_START = 2.5


@dataclass(frozen=True)
class _Kind:
    name: str
    #: The sd of the components' own log widths.
    widths: float
    #: The prior weight of two components.
    weight: float = tuned.WEIGHTS["two peaks"]
    #: The sd of the even places, and of each component about its place.
    apart: float = tuned.PEAKS_SD
    places: float = tuned.SHARED_SD
    skewed: bool = False


_EQUAL = _Kind("equal normals", tuned.EQUAL_WIDTHS, tuned.WEIGHTS["equal peaks"])
_SIMILAR = _Kind("skewed peaks", tuned.SIMILAR_WIDTHS, skewed=True)
_FREE = _Kind("normals", tuned.FREE_WIDTHS, places=2 * tuned.SHARED_SD)
_NESTED = _Kind(
    "nested normals",
    tuned.NESTED_WIDTHS,
    tuned.WEIGHTS["nested"],
    apart=0.0,
    places=tuned.EQUAL_WIDTHS,
)


def _exchangeable(count: int, own: float, shared: float) -> Floats:
    """The symmetric root of the covariance of effects that have a part in common."""
    return own * np.eye(count) + (math.sqrt(own**2 + count * shared**2) - own) / count


class Mixture(Prior):
    """Its table has a column for each component: log share, place, log width and perhaps skew."""

    def __init__(self, kind: _Kind, count: int) -> None:
        from scipy.linalg import block_diag

        self.count, self.name = count, f"{count} {kind.name}"
        self.weight = kind.weight * tuned.WEIGHTS["component"] ** (count - 2)
        self._mean = np.zeros((3 + kind.skewed, count))
        steps = np.arange(count) - (count - 1) / 2
        self._mean[1] = kind.apart * steps / steps.std()
        self._mean[2] = -tuned.WIDTH_DECAY * math.log(count if kind.apart else 2)
        root = block_diag(
            tuned.SHARE_SD * np.eye(count),
            _exchangeable(count, kind.places, tuned.SHARED_SD),
            _exchangeable(count, kind.widths, tuned.SHARED_SD),
        )
        self._inverse = np.linalg.inv(root)
        self._root = block_diag(root, np.full(count, tuned.SKEW_SD)) if kind.skewed else root
        self.size = len(self._root)

    def tables(self, theta: Floats) -> Floats:
        return np.asarray(self._mean + (stretch(theta) @ self._root).reshape(-1, *self._mean.shape))

    def start(self, table: Floats) -> Floats:
        """The parameters of a table's components, taken from left to right."""
        offsets = table[:3, np.argsort(table[1], kind="stable")] - self._mean[:3]
        offsets[0] -= offsets[0].mean()
        theta = np.zeros(self.size)
        theta[: offsets.size] = unstretch(offsets.ravel() @ self._inverse)
        return theta

    def _components(self, tables: Floats, cells: Cells) -> tuple[Floats, Floats, Floats, Floats]:
        """Their masses, their squared widths, and the cells' scores before and after the skew."""
        _, place, log_width, *skew = tables.transpose(1, 0, 2)[..., None]
        # No component is narrower than half its cell, or its mass would jump from cell to cell.
        variance = np.exp(2 * log_width) + cells.widths**2 / 4
        z = u = (cells.centres - place) / np.sqrt(variance)
        if skew:
            z = u + np.tanh(skew[0]) * (2 - np.sqrt(4 + u * u))
        return softmax(np.log(cells.widths) - z * z / 2), variance, u, z

    def mass(self, theta: Floats, cells: Cells) -> Floats:
        tables = self.tables(theta)
        return (softmax(tables[:, :1]) @ self._components(tables, cells)[0])[:, 0]

    def jacobian(self, theta: Floats, cells: Cells) -> tuple[Floats, Floats]:
        table = self.tables(theta)[0]
        (components,), (variance,), (u,), (z,) = self._components(table[None], cells)
        shares, slope = softmax(table[0]), np.zeros((len(table), *u.shape))
        if len(table) > 3:
            lean, arc = np.tanh(table[3, 0]), np.sqrt(4 + u * u)
            slope[3] = z * (1 - lean**2) * (arc - 2)
            z = z * (1 - lean * u / arc)
        slope[1] = z / np.sqrt(variance)
        slope[2] = z * u * (1 - cells.widths**2 / 4 / variance)
        slope = (slope - (slope * components).sum(axis=-1, keepdims=True)) * components
        mass = shares @ components
        slope[0] = components - mass
        chain = stretch_slope(theta)[:, None] * self._root
        return mass, chain @ (slope * shares[:, None]).reshape(table.size, -1)


_mixture = cache(Mixture)


class Mixtures(PriorFamily):
    """Mixtures of up to eight components, under hierarchical priors.

    Peaks lie about evenly apart a priori, which keeps spare components from piling up. Their
    widths are equal, similar or free, and similar peaks share a skew. Nested normals share a centre
    instead: they describe outliers, or a few large effects among many small ones.
    """

    beside_spikes = True

    def search(self, search: Search) -> Iterator[Fitted]:
        """Add components for as long as the evidence holds up.

        Parameters
        ----------
        search : Search

        Returns
        -------
        iterator
            The fits that are to be averaged.
        """
        cells = search.cells
        table, mass = np.zeros((3, 1)), softmax(np.log(cells.widths) - cells.centres**2 / 2)
        best = -math.inf
        for count in range(2, _MOST_COMPONENTS + 1):
            free = _mixture(_FREE, count)
            yield (fit := _grow(search, free, table, mass))
            table, mass = free.tables(fit.theta)[0], fit.mass
            score = fit.score
            for other in _more_alike(search, table):
                score = max(score, other.score)
                yield other
            # Three peaks can hide from two, which then fit no better than one.
            if (count > 2 and score < best) or _outclassed(search, fit):
                break
            best = score


def _outclassed(search: Search, fit: Fitted) -> bool:
    """Whether more components cost more than they could gain on a simpler shape that fits."""
    leader = max(search.fits, key=lambda other: other.score)
    if leader.score - leader.llf < fit.score - fit.llf + _LOST:
        return False
    gain = search.shortfall(leader.mass).max() ** 2
    return bool(leader.score - leader.llf > fit.score - fit.llf + _LOST + gain)


def _more_alike(search: Search, table: Floats) -> Iterator[Fitted]:
    """The narrower priors that a fit with free components does not rule out."""
    _, places, log_widths = table

    def fit(kind: _Kind) -> Fitted:
        prior = _mixture(kind, len(places))
        return search.fit(prior, prior.start(table).clip(-_FARTHEST_START, _FARTHEST_START))

    leader = max(search.fits, key=lambda other: other.score).prior
    concentric = np.ptp(places) < math.exp(log_widths.max())
    if concentric and (len(places) == 2 or isinstance(leader, Mixture)):
        yield fit(_NESTED)
    yield fit(_SIMILAR)
    # Three or more equal widths would be too great a coincidence.
    if len(places) == 2:
        yield fit(_EQUAL)


def _grow(search: Search, prior: Mixture, table: Floats, mass: Floats) -> Fitted:
    """Add a component where mass is most needed, or split one: side by side, or core and base."""
    need = search.shortfall(mass)
    # Cells that the data cannot tell apart tie, and rounding errors must not choose among them.
    place = search.cells.centres[np.argmax(need > need.max() - 1e-6)]
    tables = [np.column_stack([table, [table[0].mean() - 1.5, place, table[2].mean() - 0.5]])]
    for move, log_widths in ((0.7, (-0.35, -0.35)), (0.01, (-0.8, 0.25))):
        for k, column in enumerate(table.T):
            split, shift = np.column_stack([table, column]), move * math.exp(column[2])
            split[:, [k, -1]] += [(-math.log(2),) * 2, (-shift, shift), log_widths]
            tables.append(split)
    starts = np.array([prior.start(each) for each in tables])
    values = search.llf(prior.mass(starts[1:], search.cells)) - (starts[1:] ** 2).sum(axis=1) / 2
    # A bump starts far from its best share and width, so its first value would say little.
    chosen = [1 + values.argmax()] + [0] * int(need.max() > tuned.ADEQUATE)
    return max((search.fit(prior, starts[k]) for k in chosen), key=lambda fit: fit.value)

"""Single peaks, classed by how each end behaves."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import chain
from statistics import NormalDist

import numpy as np

from deconvstats._arrays import Floats
from deconvstats.priors import constants as tuned
from deconvstats.priors.base import Cells, Fitted, Prior, PriorFamily, Search, softmax
from deconvstats.priors.stretch import stretch, unstretch

# X = T(Z) for a standard normal Z. T is tabulated at these scores, and its slope between them.
_SCORES, _STEP = np.linspace(-6.0, 6.0, 61, retstep=True)
_BETWEEN = _SCORES[1:] - _STEP / 2
_LEVELS, _HALF_LEVELS = np.vectorize(NormalDist().cdf)(_BETWEEN / np.array([[1], [2]]))
# Just short of whole numbers, so that the last node belongs to the last interval.
_NODES = np.arange(len(_SCORES)) * (1 - 1e-12)
# Sums the rises of T outwards. From one end, a heavy tail would swamp the digits of the body.
_FROM_MEDIAN = 1.0 * (_BETWEEN[:, None] < _SCORES) - (_BETWEEN[:, None] < 0)
# A weighted line through T gives a centre and a scale, which exist for heavy tails too.
_BELL = np.exp(-(_SCORES**2) / 2)
_LINE = np.linalg.pinv(np.vander(_SCORES, 2, increasing=True) * _BELL[:, None]) * _BELL
_CENTRE, _SCALE = np.hsplit(_FROM_MEDIAN @ _LINE.T, 2)
_RIPPLES, _RIPPLE_RUNGS = 12, 3


@dataclass(frozen=True, eq=False)
class _End:
    """One end's part of the log density at the quantile u, with u counted from that end."""

    name: str
    mean: Floats
    #: What each parameter adds.
    terms: Floats
    #: Whether this end lies on a known bound.
    pinned: bool = False


def _end(name: str, *parts: tuple[Floats, tuple[float, float]], pinned: bool = False) -> _End:
    mean = np.sum([term * mean for term, (mean, _) in parts], axis=0)
    return _End(name, mean, np.array([term * sd for term, (_, sd) in parts]), pinned)


_POWER, _SAG = np.log(_LEVELS), (-((1 - _LEVELS) ** 3), tuned.JUMP_SAG)
_NORMAL = _End("normal", -(_BETWEEN**2) / 4, np.empty((0, len(_LEVELS))))
_LOGNORMAL = _End("lognormal", _NORMAL.mean, tuned.SKEW_SD * _BETWEEN[None])
_OPEN = _end("tail", (_POWER, tuned.OPEN_EXPONENT))
_TAPER = _end("taper", (_POWER, tuned.TAPER_EXPONENT))
_JUMP = _end("jump", _SAG)
_TAPER_AT_BOUND = _end("taper at the bound", (_POWER, tuned.TAPER_EXPONENT), pinned=True)
_JUMP_AT_BOUND = _end("jump at the bound", _SAG, pinned=True)
_POWER_AT_BOUND = _end("power at the bound", _SAG, (_POWER, tuned.BOUND_EXPONENT), pinned=True)


class _Peak(Prior):
    """The parameters are the centre, the log scale, the two ends' and the ripples'.

    A known bound takes the place of the centre, and a second one that of the scale. The data then
    leave those parameters at their prior, which costs no evidence.
    """

    def __init__(self, left: _End, right: _End, weight: float, ripple: float) -> None:
        self.left, self.right, self.weight = left, right, weight
        self.name = left.name if right is _NORMAL else f"{left.name} to {right.name}"
        self.name += f", ripples {ripple:.2g}" if ripple else ""
        orders = np.arange(1, _RIPPLES + 1 if ripple else 1)[:, None]
        # Halving the scores lets the ripples reach into the tails.
        ripples = ripple / orders**tuned.RIPPLE_DECAY * np.cos(np.pi * orders * _HALF_LEVELS)
        # The slope of T is the density of Z over the density of X.
        self._log_slope = -(_BETWEEN**2) / 2 - left.mean - right.mean[::-1]
        self._terms = -np.vstack([left.terms, right.terms[:, ::-1], ripples])
        self.size = 2 + len(self._terms)
        # A jump or a spike is spread over about a cell, or the likelihood would have corners.
        self._blur = _STEP / 6 * np.where(_BETWEEN < 0, not left.pinned, not right.pinned)

    def _quantiles(self, theta: Floats, cells: Cells) -> tuple[Floats, Floats]:
        """T at the scores, and its rises between them."""
        theta = stretch(theta)
        rises = np.exp((self._log_slope + theta[:, 2:] @ self._terms).clip(-50, 50))
        first, last = cells.edges[0], cells.edges[-1]
        if self.left.pinned and self.right.pinned:
            rises *= (last - first) / rises.sum(axis=1, keepdims=True)
        else:
            rises *= np.exp(tuned.STANDARD_SD * theta[:, 1:2]) / (rises @ _SCALE)
            rises += self._blur * cells.widths.min()
        table = rises @ _FROM_MEDIAN
        if self.left.pinned:
            return table - table[:, :1] + first, rises
        if self.right.pinned:
            return table - table[:, -1:] + last, rises
        return table + (tuned.STANDARD_SD * theta[:, :1] - rises @ _CENTRE), rises

    def mass(self, theta: Floats, cells: Cells) -> Floats:
        from scipy.special import ndtr

        table, rises = self._quantiles(theta, cells)
        place = np.array([np.interp(cells.edges, row, _NODES) for row in table])
        # Straight lines between the nodes would leave steps in the density.
        bend = np.zeros(rises.shape)
        bend[:, 1:-1] = np.log(rises[:, 2:] / rises[:, :-2]).clip(-4, 4) / 4
        node = place.astype(np.intp)
        part = place - node
        place += bend[np.arange(len(node))[:, None], node] * part * (1 - part)
        below = ndtr(_SCORES[0] + _STEP * place)
        # The floor keeps a shape that misses every cell from dividing by zero.
        mass = below[:, 1:] - below[:, :-1] + 1e-12
        return np.asarray(mass / mass.sum(axis=1, keepdims=True))


@cache
def _peak(left: _End, right: _End, weight: float, ripple: float = 0.0) -> _Peak:
    return _Peak(left, right, weight, ripple)


class _Student(Prior):
    """Heavy tails on a round top. Two exponents alone would make the top too sharp."""

    name, size, weight = "Student", 3, tuned.WEIGHTS["Student"]

    def mass(self, theta: Floats, cells: Cells) -> Floats:
        centre, log_scale, tail = tuned.STANDARD_SD * stretch(theta).T[:, :, None]
        freedom = tuned.STUDENT_FREEDOM * np.exp(tail)
        squares = ((cells.centres - centre) / (np.exp(log_scale) + cells.widths.min() / 2)) ** 2
        return softmax(np.log(cells.widths) - (freedom + 1) / 2 * np.log1p(squares / freedom))


class _FromBound(Prior):
    """A lognormal distance from the lower bound, as amounts that grow by factors have."""

    name, size, weight = "lognormal from the bound", 2, tuned.WEIGHTS["normal"]

    def mass(self, theta: Floats, cells: Cells) -> Floats:
        from scipy.special import ndtr

        centre, log_scale = tuned.STANDARD_SD * stretch(theta).T[:, :, None]
        distance = max(-cells.edges[0], 0.5)
        logs = np.log((cells.edges - cells.edges[0]) / distance + 1e-300)
        below = ndtr((logs * (1 + distance) - centre) / (np.exp(log_scale) + cells.widths.min()))
        mass = np.diff(below) + 1e-12
        return np.asarray(mass / mass.sum(axis=1, keepdims=True))


class SinglePeaks(PriorFamily):
    """Densities with one peak, classed by how they end.

    Near either end, the density at the quantile u behaves as a power of u (Parzen, 1979). The
    exponent is 0 at a jump, 1/2 where the density falls straight to zero, 1 in an exponential tail
    and more in a heavy one. So two exponents span the uniform, exponential, logistic and Pareto
    distributions, and come close to the beta, gamma, lognormal and Student's.

    The members are the normal and Student's; shapes whose ends are tails, tapers or jumps; and
    tapers, jumps, poles and the lognormal at known bounds. A large sample adds a free lognormal,
    and the best shape with ripples, for the detail that it can show.

    References
    ----------
    Parzen, E. (1979). Nonparametric statistical data modeling. Journal of the American
    Statistical Association, 74, 105-121.
    """

    beside_spikes = True

    def search(self, search: Search) -> Iterator[Fitted]:
        """Fit each class of ends, and then let the best one ripple.

        Parameters
        ----------
        search : Search

        Returns
        -------
        iterator
            The fits that are to be averaged.
        """
        yield search.fit(_peak(_NORMAL, _NORMAL, tuned.WEIGHTS["normal"]), np.zeros(2))
        fits = []
        for fit in chain(_unbounded(search), _bounded(search)):
            fits.append(fit)
            yield fit
        if search.nobs > tuned.RIPPLE_ROWS:
            yield search.fit(_peak(_LOGNORMAL, _NORMAL, tuned.WEIGHTS["normal"]), np.zeros(3))
            peaks = [fit for fit in fits if isinstance(fit.prior, _Peak)]
            yield from _rippled(search, max(peaks, key=lambda fit: fit.score))


def _unbounded(search: Search) -> Iterator[Fitted]:
    """Shorten the ends, the shorter one first, for as long as the evidence holds up."""
    smooth = tuned.WEIGHTS["smooth"]
    yield (tails := search.fit(_peak(_OPEN, _OPEN, smooth), np.zeros(4)))
    exponents = tuned.OPEN_EXPONENT[0] + tuned.OPEN_EXPONENT[1] * stretch(tails.theta[2:])
    tapering = unstretch((exponents - tuned.TAPER_EXPONENT[0]) / tuned.TAPER_EXPONENT[1])
    order = 1 if exponents[0] <= exponents[1] else -1

    def fit(short: _End, long: _End, weight: float) -> Fitted:
        ends = (short, long)[::order]
        start = [
            {_OPEN: tails.theta[2 + k], _TAPER: 0.5 * tapering[k], _JUMP: 0.0}[end]
            for k, end in enumerate(ends)
        ]
        return search.fit(_peak(*ends, weight), np.append(tails.theta[:2], start))

    if exponents.min() > tuned.OPEN_EXPONENT[0]:
        yield from _Student().search(search)
    yield (one := fit(_TAPER, _OPEN, smooth))
    if one.score < tails.score - tuned.PATIENCE:
        return
    if one.score > tails.score:
        yield fit(_JUMP, _OPEN, tuned.WEIGHTS["one jump"])
    yield (both := fit(_TAPER, _TAPER, tuned.WEIGHTS["two tapers"]))
    if both.score > max(one.score, tails.score) - tuned.PATIENCE:
        yield fit(_JUMP, _JUMP, tuned.WEIGHTS["two jumps"])


def _bounded(search: Search) -> Iterator[Fitted]:
    """Ends that lie on a known bound. They gain evidence by not having to find their place."""
    lower, upper = search.cells.bounded
    if lower:
        yield from _FromBound().search(search)
    for end, free, weight in (
        (_TAPER_AT_BOUND, _TAPER, "smooth"),
        (_JUMP_AT_BOUND, _JUMP, "jump at a bound"),
        (_POWER_AT_BOUND, _JUMP, "one jump"),
    ):
        classes = [(end, _OPEN)] * lower + [(_OPEN, end)] * upper
        classes += [(end if lower else free, end if upper else free)] * (lower or upper)
        for left, right in classes:
            yield from _peak(left, right, tuned.WEIGHTS[weight]).search(search)


def _rippled(search: Search, best: Fitted) -> Iterator[Fitted]:
    peak, start = best.prior, np.append(best.theta, np.zeros(_RIPPLES))
    assert isinstance(peak, _Peak)
    for rung in range(_RIPPLE_RUNGS):
        ripple = tuned.RIPPLE_SD * tuned.RUNG**rung
        prior = _peak(peak.left, peak.right, peak.weight * tuned.WEIGHTS["spline"], ripple)
        yield (fit := search.fit(prior, start))
        if fit.score < best.score:
            break
        best, start = fit, np.append(fit.theta[: peak.size], fit.theta[peak.size :] / tuned.RUNG)

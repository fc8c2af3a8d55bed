"""What the local selectors share: a grid of points, a ladder of bandwidths, and smoothing."""

import math
from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from deconvstats._arrays import Floats, Mask, even
from deconvstats._data.checks import as_column, positive, whole
from deconvstats._data.ties import JUST_OVER
from deconvstats._fourier.deconvolution import Deconvolution
from deconvstats._wording import say, shown
from deconvstats.bandwidth.base import Selector, VaryingSelection
from deconvstats.bandwidth.plug_in import plug_in_bandwidth
from deconvstats.bandwidth.problem import Problem
from deconvstats.bandwidth.safeguard import Safeguard
from deconvstats.bandwidth.search import geometric

GRID_SIZE = 80
MAX_GRID_SIZE = 10_000
MAX_CANDIDATES = 500
# Beyond this, squares of the deconvolution kernel come close to overflowing.
_MOST_NOISE = 1e200


@dataclass(frozen=True, eq=False, repr=False)
class LocalSelection(VaryingSelection, saved_as="LocalSelection"):
    """A bandwidth chosen at each point of `grid`. `criterion` is candidates by grid points.

    `at_boundary` says whether most points chose an end of the range.

    Attributes
    ----------
    pilot_bw : float
        The global plug-in bandwidth, around which the candidates lie.
    raw_bw : ndarray
        The choice at each point of `grid`, before smoothing.
    """

    pilot_bw: float
    raw_bw: Floats


@dataclass(frozen=True, eq=False)
class Measurements:
    """What a local selector takes from the data, before it decides anything."""

    grid: Floats
    candidates: Floats
    pilot: float
    #: No bandwidth may be smaller.
    floor: float
    safeguard: Safeguard
    #: The selector's own terms, each candidates by grid points.
    terms: tuple[Floats, ...] = ()

    def only(self, kept: Mask) -> "Measurements":
        terms = tuple(term[kept] for term in self.terms)
        return replace(self, candidates=self.candidates[kept], terms=terms)


@dataclass(frozen=True, kw_only=True)
class LocalSelector(Selector):
    """Measuring is the slow step, so variants of a selector can decide from one measurement."""

    grid: Any = None
    safeguard: bool = True
    ratio: float = 1.1
    limits: tuple[float, float] = (0.25, 2.0)
    span: float = 0.05

    def __post_init__(self) -> None:
        if np.shape(self.limits) != (2,):
            raise ValueError(
                f"limits must be two multiples of the plug-in bandwidth, as {say('(0.25, 2)')}."
            )
        low, high = (positive(limit, "limits") for limit in self.limits)
        if not low < high <= 1000 * low:
            raise ValueError(
                f"limits must increase, by at most 1000 times, but are {shown((low, high))}."
            )
        if positive(self.ratio, "ratio") <= 1:
            raise ValueError(f"ratio must be above 1, but is {self.ratio}.")
        if math.log(high / low) > MAX_CANDIDATES * math.log(self.ratio):
            raise ValueError(
                f"ratio={self.ratio} gives more than {MAX_CANDIDATES} candidates. Use a larger one."
            )
        self._set(
            grid=_checked_grid(self.grid),
            safeguard=flag(self.safeguard, "safeguard"),
            limits=(low, high),
            span=0.0 if self.span == 0 else positive(self.span, "span", below=1),
        )

    def _set(self, **settings: Any) -> None:
        self.__dict__.update(settings)

    def select(self, problem: Problem) -> LocalSelection:
        return self.decide(problem, self.measure(problem))

    def measure(self, problem: Problem, like: Measurements | None = None) -> Measurements:
        """Take from the data what `decide` needs.

        Parameters
        ----------
        problem : Problem
        like : Measurements, optional
            Another selector's, of this problem. Its grid, pilot and safeguard serve again.

        Returns
        -------
        Measurements
            The grid, the candidates and the selector's terms.
        """
        like = like or self._plan(problem)
        plan = replace(like, candidates=self._candidates(like.pilot), terms=())
        plan = self.screened(problem, plan)
        return replace(plan, terms=self._terms(problem, plan))

    def _plan(self, problem: Problem) -> Measurements:
        pilot = plug_in_bandwidth(problem)
        if isinstance(self.grid, tuple):
            grid = np.array(self.grid)
        else:
            grid = bulk_grid(problem.fourier, self.grid or GRID_SIZE, margin=8 * pilot)
        floor, safeguard = least_bandwidth(problem, pilot), Safeguard.of(problem, pilot)
        return Measurements(grid, np.empty(0), pilot, floor, safeguard)

    def screened(self, problem: Problem, measured: Measurements) -> Measurements:
        """Without the candidates that may not be chosen.

        Parameters
        ----------
        problem : Problem
        measured : Measurements
            From `measure`, of this selector or of one that differs only in how it decides.

        Returns
        -------
        Measurements
            With fewer candidates.
        """
        h, pilot = measured.candidates, measured.pilot
        kept = h >= measured.floor
        if self.safeguard:
            variance = problem.variance(np.append(h, pilot))
            guard = measured.safeguard
            # A ridge spreads its noise along the line, where no one point's criterion sees it.
            budget = guard.global_budget if problem.fourier.ridge else guard.local_budget
            kept &= variance[:-1] <= budget * variance[-1]
        if not kept.any():
            raise ValueError(
                f"No bandwidth within limits={self.limits} suits these data. Raise the upper "
                "limit, or use the defaults."
            )
        return measured.only(kept)

    @abstractmethod
    def _terms(self, problem: Problem, plan: Measurements) -> tuple[Floats, ...]: ...

    @abstractmethod
    def decide(self, problem: Problem, measured: Measurements) -> LocalSelection:
        """Choose the bandwidth at each point of the grid.

        Parameters
        ----------
        problem : Problem
        measured : Measurements
            From `measure`, of this selector or of one that differs only in how it decides.

        Returns
        -------
        LocalSelection
            The choice, with its criterion.
        """

    def _candidates(self, pilot: float) -> Floats:
        return self._ladder(pilot)

    def _ladder(self, pilot: float) -> Floats:
        """Achilleos and Delaigle's H: from the lower limit to the first rung at the upper one."""
        low, high = self.limits
        steps = math.ceil(math.log(high / low) / math.log(self.ratio) - 1e-9)
        return np.asarray(pilot * low * self.ratio ** np.arange(steps + 1.0))

    def _choice(self, measured: Measurements, raw: Floats) -> dict[str, Any]:
        """The fields that every `LocalSelection` has, apart from the criterion."""
        h, bw = measured.candidates, smoothed(raw, int(self.span * len(raw) + 0.5))
        return {
            "method": self.name,
            "bw": measured.safeguard.shrunk(bw).clip(h[0], h[-1]) if self.safeguard else bw,
            "candidates": h,
            "at_boundary": bool(
                np.mean((raw <= h[0] * JUST_OVER) | (raw * JUST_OVER >= h[-1])) > 0.5
            ),
            "grid": measured.grid,
            "pilot_bw": measured.pilot,
            "raw_bw": raw,
            "safeguard": self.safeguard,
        }


def flag(value: Any, name: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be {say('True or False')}, but is {shown(value)}.")
    return bool(value)


def _checked_grid(grid: Any) -> int | tuple[float, ...] | None:
    if grid is None:
        return None
    if np.ndim(grid) == 0:
        return whole(grid, "grid, as a number of points,", 2, MAX_GRID_SIZE)
    if not 0 < np.size(grid) <= MAX_GRID_SIZE:
        raise ValueError(f"grid must have 1 to {MAX_GRID_SIZE:,} points, not {np.size(grid):,}.")
    points = as_column(grid, "grid")
    if not np.isfinite(points).all():
        raise ValueError("grid must be finite. Remove its missing and infinite values.")
    return tuple(np.unique(points).tolist())


def require_second_order(problem: Problem, name: str) -> None:
    if not problem.kernel.mu2:
        raise ValueError(
            f"The selector {name!r} models the bias as a multiple of h^2, which does not hold for "
            f"the {problem.kernel.name} kernel. Use kernel='fourier-triweight', or bw='pi'."
        )


def least_bandwidth(problem: Problem, pilot: float) -> float:
    """The floor of all selectors, raised if need be so that nothing overflows."""
    h = geometric(min(problem.smallest, pilot / 2), pilot, 1.1)
    finite = problem.fourier.noise(problem.kernel.cutoff / h) < _MOST_NOISE
    return problem.smallest if finite[0] else max(problem.smallest, float(h[finite.argmax()]))


def bulk_grid(fourier: Deconvolution, size: int, margin: float) -> Floats:
    """Even points over the bulk of the data, skipping what is further than `margin` from any."""
    marks = fourier.data.locations
    marks = marks[
        marks.searchsorted(fourier.data.bulk[0]) : marks.searchsorted(fourier.data.bulk[1], "right")
    ]
    low, high = fourier.data.spread.fences
    if math.isfinite(low):
        # Heavy tails fill the fences, so keep to twice the range of the central 90%.
        middle, half = fourier.data.origin + (low + high) / 2, (high - low) / 5
        marks = np.clip(marks, middle - half, middle + half)
    breaks = np.flatnonzero(marks[1:] - marks[:-1] > 2 * margin)
    starts = np.append(marks[0], marks[breaks + 1] - margin)
    lengths = np.append(marks[breaks] + margin, marks[-1]) - starts
    ends = lengths.cumsum()
    along = even(0.0, ends[-1], size)
    stretch = ends[:-1].searchsorted(along)
    return np.unique(starts[stretch] + (along - (ends - lengths)[stretch]))


def smoothed(h: Floats, span: int) -> Floats:
    """Ruppert's (1997) triangular average over `span` points on each side."""
    weights = span + 1.0 - np.abs(np.arange(-span, span + 1))
    inner = slice(span, span + len(h))
    return np.convolve(h, weights)[inner] / np.convolve(np.ones(len(h)), weights)[inner]

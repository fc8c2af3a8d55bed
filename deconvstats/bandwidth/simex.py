"""Selectors that add more error twice, see how the best bandwidth grows, and extrapolate back."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from deconvstats._arrays import Floats
from deconvstats._data.checks import whole
from deconvstats._data.ties import row_order
from deconvstats._fourier.deconvolution import Deconvolution
from deconvstats._fourier.pointwise import extent
from deconvstats.bandwidth.base import Selection, Selector
from deconvstats.bandwidth.local import (
    LocalSelection,
    LocalSelector,
    Measurements,
    require_second_order,
)
from deconvstats.bandwidth.plug_in import minimise_amise
from deconvstats.bandwidth.problem import Problem
from deconvstats.bandwidth.sheather_jones import SheatherJones
from deconvstats.errors.base import ErrorModel

MAX_REPS = 10_000
# With more rows than this, drawing pseudo-errors would take most of the time, so they are reused.
_MANY_ROWS = 2 * MAX_REPS


@dataclass(frozen=True, eq=False, repr=False)
class SIMEXSelection(LocalSelection, saved_as="SIMEXSelection"):
    """The choice of `LocalSIMEX`. `criterion` is the mean squared distance D* of the first level.

    Attributes
    ----------
    second_criterion : ndarray
        The mean squared distance D** of the second level, candidates by grid points.
    """

    second_criterion: Floats


def contaminated(fourier: Deconvolution, errors: Floats, sd: Floats | None = None) -> Deconvolution:
    """The sample with these centred pseudo-errors added, one per row that carries weight.

    With one sd per row, `sd` holds those of the pseudo-errors. By default they are the rows' own.
    """
    return _sample(
        fourier, fourier.data.rows.values + errors, fourier.data.levels.row_sd if sd is None else sd
    )


def _sample(
    fourier: Deconvolution,
    values: Floats,
    sd: float | Floats,
    rows: slice | np.ndarray = slice(None),
) -> Deconvolution:
    error: ErrorModel = fourier.error if isinstance(sd, float) else fourier.error.for_rows(sd[rows])
    share = fourier.data.rows.multiplier
    weights = None if isinstance(share, float) else share[rows]
    return Deconvolution.of(values[rows], error, weights).with_ridge(fourier.ridge)


def noisier(fourier: Deconvolution, rng: np.random.Generator) -> Deconvolution:
    """The sample with a fresh pseudo-error added to each row."""
    return contaminated(fourier, *_drawn(fourier, rng))


def _drawn(fourier: Deconvolution, rng: np.random.Generator) -> tuple[Floats, Floats | None]:
    """Pseudo-errors, and their sds if those vary."""
    sd = fourier.data.levels.row_sd
    if isinstance(sd, float):
        return fourier.error.rvs_given(np.full(len(fourier.data.rows.values), sd), rng), None
    # The estimator assumes that the sd says nothing about the true value. Here W is the true
    # value, and a row's own sd does say something about it, so the sds are dealt out afresh.
    sd = rng.permutation(sd)
    return fourier.error.rvs_given(sd, rng), sd


def simulated(problem: Problem, reps: int, depth: int) -> Iterator[tuple[Deconvolution, ...]]:
    """Each repetition's `depth` samples: W*, W** and so on."""
    rng, reuse = problem.rng, len(problem.fourier.data.rows.values) > _MANY_ROWS
    start = _in_fixed_order(problem.fourier, rng if reuse else None)
    sources = [(_passed_on(start, rng, reps) if reuse else None) for _ in range(depth)]
    for _ in range(reps):
        samples = [start]
        for source in sources:
            drawn = next(source) if source else _drawn(samples[-1], rng)
            samples.append(contaminated(samples[-1], *drawn))
        yield tuple(samples[1:])


def _in_fixed_order(fourier: Deconvolution, rng: np.random.Generator | None) -> Deconvolution:
    """Sorted, so that the rows' own order has no say, and then shuffled if there is an `rng`."""
    rows, sd = fourier.data.rows, fourier.data.levels.row_sd
    if rng and isinstance(sd, float) and isinstance(rows.multiplier, float):
        return _sample(fourier, rng.permutation(np.sort(rows.values)), sd)
    order = row_order(rows.values, sd, rows.multiplier)
    return _sample(fourier, rows.values, sd, rng.permutation(order) if rng else order)


def _passed_on(
    fourier: Deconvolution, rng: np.random.Generator, reps: int
) -> Iterator[tuple[Floats, Floats | None]]:
    """One draw, moved on by a row each time. Among shuffled rows that is as good as a new one."""
    errors, sd = _drawn(fourier, rng)
    count, errors = len(errors), np.append(errors, errors[:reps])
    for rep in range(reps):
        yield errors[rep : rep + count], None if sd is None else np.roll(sd, -rep)


def error_free(problem: Problem, sample: Deconvolution) -> SheatherJones:
    """The pilot estimates for W or W*, which neither resolve rounding nor span distant groups."""
    spread = problem.fourier.data.spread
    widest = 3 * math.sqrt(spread.scale**2 + 2 * spread.error_variance)
    return SheatherJones(sample, problem.fourier.data.rounding, widest)


def local_distances(
    problem: Problem,
    h: Floats,
    grid: Floats,
    samples: Iterable[tuple[Deconvolution, ...]],
) -> tuple[Floats, Floats]:
    """D* and D**, candidates by grid points, averaged over pairs of samples W* and W**.

    Make the pairs from given pseudo-errors with `contaminated`.
    """
    top, reach = extent(problem.fourier, problem.kernel, float(h[0]), float(h[-1]))
    observed = error_free(problem, problem.fourier).density(grid)
    filters = None
    totals, count = np.zeros((2, len(h), len(grid))), 0
    for pair in samples:
        targets = observed, error_free(problem, pair[0]).density(grid)
        for total, sample, target in zip(totals, pair, targets, strict=True):
            spectrum = sample.spectrum(top, reach, precise=False)
            if filters is None:
                filters = problem.kernel.ft(h[:, None, None, None] * spectrum.t)
            estimates = spectrum.at(grid - sample.data.origin, filters * sample.inverse(spectrum.t))
            total += (estimates - target) ** 2
        count += 1
    return totals[0] / count, totals[1] / count


def global_choices(
    problem: Problem, samples: Iterable[Deconvolution]
) -> tuple[Selection, Selection]:
    """The minimisers h* and h** of the estimated AMISEs for the densities of W and W*."""
    first = error_free(problem, problem.fourier).roughness(problem.scale)
    second = np.mean([error_free(problem, sample).roughness(problem.scale) for sample in samples])
    name = GlobalSIMEX.name
    return minimise_amise(name, problem, first), minimise_amise(name, problem, float(second))


@dataclass(frozen=True)
class LocalSIMEX(LocalSelector):
    """Achilleos and Delaigle's local simulation-extrapolation selector.

    Its simulation has a fixed seed, unless `fit` is given `rng`. Above 20,000 rows, the simulated
    samples deal the same pseudo-errors to different rows.

    Parameters
    ----------
    reps : int
        The number of simulated samples, B in [1]_.
    safeguard : bool
        As for `EBBS`, and keep the extrapolated bandwidth among the candidates. False is [1]_ read
        literally, which can blow up.
    grid, ratio, limits, span
        As for `EBBS`.

    References
    ----------
    .. [1] Achilleos, A. and Delaigle, A. (2012). Local bandwidth selectors for deconvolution kernel
       density estimation. Statistics and Computing 22, 563-577.
    .. [2] Delaigle, A. and Hall, P. (2008). Using SIMEX for smoothing-parameter choice in
       errors-in-variables problems. Journal of the American Statistical Association 103, 280-287.
    .. [3] Sheather, S. J. and Jones, M. C. (1991). A reliable data-based bandwidth selection method
       for kernel density estimation. Journal of the Royal Statistical Society B 53, 683-690.

    Examples
    --------
    >>> data = ds.simulate.sample(3, n=200, error="laplace", rng=0)
    >>> ds.DeconvKDE(data.w, data.error).fit(bw=ds.LocalSIMEX(reps=5), rng=1).bw.shape
    (512,)
    """

    reps: int = 15
    name = "lsimex"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set(reps=whole(self.reps, "reps", 1, MAX_REPS))

    def _terms(self, problem: Problem, plan: Measurements) -> tuple[Floats, ...]:
        pairs = simulated(problem, self.reps, depth=2)
        return local_distances(problem, plan.candidates, plan.grid, pairs)

    def decide(self, problem: Problem, measured: Measurements) -> SIMEXSelection:
        h, (first, second) = measured.candidates, measured.terms
        raw = h[first.argmin(axis=0)] ** 2 / h[second.argmin(axis=0)]
        raw = np.clip(raw, h[0], h[-1]) if self.safeguard else np.maximum(raw, measured.floor)
        choice = self._choice(measured, raw)
        return SIMEXSelection(**choice, criterion=first, second_criterion=second)


@dataclass(frozen=True)
class GlobalSIMEX(Selector):
    """Achilleos and Delaigle's global simulation-extrapolation selector.

    The recorded criterion is the estimated AMISE for the density of W. The bandwidth is
    extrapolated from its minimiser, and so lies below it. Its simulation has a fixed seed, unless
    `fit` is given `rng`.

    Parameters
    ----------
    reps : int
        The number of simulated samples, B in [1]_.

    References
    ----------
    .. [1] Achilleos, A. and Delaigle, A. (2012). Local bandwidth selectors for deconvolution kernel
       density estimation. Statistics and Computing 22, 563-577.
    .. [2] Delaigle, A. and Hall, P. (2008). Using SIMEX for smoothing-parameter choice in
       errors-in-variables problems. Journal of the American Statistical Association 103, 280-287.
    .. [3] Jones, M. C. and Sheather, S. J. (1991). Using non-stochastic terms to advantage in
       kernel-based estimation of integrated squared density derivatives. Statistics and Probability
       Letters 11, 511-514.

    Examples
    --------
    >>> data = ds.simulate.sample(8, n=200, rng=0)
    >>> ds.DeconvKDE(data.w, data.error).fit(bw=ds.GlobalSIMEX(reps=5), rng=1).bw_method
    'gsimex'
    """

    reps: int = 15
    name = "gsimex"

    def __post_init__(self) -> None:
        object.__setattr__(self, "reps", whole(self.reps, "reps", 1, MAX_REPS))

    def select(self, problem: Problem) -> Selection:
        require_second_order(problem, self.name)
        samples = (once for (once,) in simulated(problem, self.reps, depth=1))
        first, second = global_choices(problem, samples)
        bw = max(float(first.bw) ** 2 / float(second.bw), problem.smallest)
        return replace(first, bw=bw, at_boundary=first.at_boundary or bw == problem.smallest)

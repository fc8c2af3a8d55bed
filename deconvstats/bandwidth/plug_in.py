"""Selectors that minimise the mean integrated squared error under a pilot estimate."""

import math
from dataclasses import dataclass, replace

import numpy as np

from deconvstats._arrays import Floats, Function, even
from deconvstats._data.checks import whole
from deconvstats._fourier.kernels import TRIWEIGHT, normal_roughness
from deconvstats.bandwidth.base import Selection, Selector
from deconvstats.bandwidth.problem import Problem
from deconvstats.bandwidth.search import geometric, refine, root, rungs


@dataclass(frozen=True)
class PlugIn(Selector):
    """Delaigle and Gijbels's (2002, 2004) plug-in bandwidth, solved continuously.

    The sinc and flat-top kernels have no asymptotic bias term. For them the exact MISE is
    minimised instead, with the spectrum of X estimated as far as it stands above the noise.

    Parameters
    ----------
    stages : int
        How many roughness functionals are estimated before a normal reference takes over.

    References
    ----------
    .. [1] Delaigle, A. and Gijbels, I. (2002). Estimation of integrated squared density derivatives
       from a contaminated sample. Journal of the Royal Statistical Society B 64, 869-886.
    .. [2] Delaigle, A. and Gijbels, I. (2004). Practical bandwidth selection in deconvolution
       kernel density estimation. Computational Statistics and Data Analysis 45, 249-267.

    Examples
    --------
    >>> w = ds.simulate.sample(8, n=200, rng=0).w
    >>> ds.DeconvKDE(w, ds.Normal(sd=0.3)).fit(bw=ds.PlugIn(stages=1)).bw_method
    'pi'
    """

    stages: int = 2
    name = "pi"

    def __post_init__(self) -> None:
        object.__setattr__(self, "stages", whole(self.stages, "stages", 0, 5))

    @np.errstate(over="ignore")  # Other selectors start from this one, also outside `fit`.
    def select(self, problem: Problem) -> Selection:
        if not problem.kernel.mu2:
            return _minimise_exact_mise(self.name, problem, self.stages)
        return minimise_amise(self.name, problem, roughness(problem, self.stages)[0])


@dataclass(frozen=True)
class NormalReference(Selector):
    """The bandwidth that would be best if X were normal. It oversmooths other shapes.

    References
    ----------
    .. [1] Delaigle, A. and Gijbels, I. (2004). Practical bandwidth selection in deconvolution
       kernel density estimation. Computational Statistics and Data Analysis 45, 249-267.
    """

    name = "normal_reference"
    stages = 0

    def select(self, problem: Problem) -> Selection:
        return replace(PlugIn(stages=0).select(problem), method=self.name)


@dataclass(frozen=True)
class Bootstrap(Selector):
    """Delaigle and Gijbels's (2004) bootstrap bandwidth, in closed form: nothing is resampled.

    The pilot bandwidth is the one at which the two-stage plug-in estimates the roughness of the
    second derivative.

    References
    ----------
    .. [1] Delaigle, A. and Gijbels, I. (2004). Bootstrap bandwidth selection in kernel density
       estimation from a contaminated sample. Annals of the Institute of Statistical Mathematics 56,
       19-47.
    .. [2] Delaigle, A. and Gijbels, I. (2004). Practical bandwidth selection in deconvolution
       kernel density estimation. Computational Statistics and Data Analysis 45, 249-267.
    """

    name = "bootstrap"

    def select(self, problem: Problem) -> Selection:
        if not problem.kernel.mu2:
            return _minimise_exact_mise(self.name, problem, stages=2)
        _, pilot = roughness(problem, stages=2)
        t, power = problem.power(pilot, 4 * pilot)
        criterion = exact_mise(problem, t, power * problem.kernel.ft(pilot * t) ** 2)
        return minimise(self.name, problem, criterion)


def roughness(problem: Problem, stages: int) -> tuple[float, float]:
    """The integral of the squared second derivative, and the bandwidth that estimated it."""
    theta, pilot = normal_roughness(stages + 2), math.nan
    for order in range(stages + 1, 1, -1):

        def excess(h: Floats, order: int = order, theta: float = theta) -> Floats:
            bias = (h / problem.scale) ** 2 * (problem.kernel.mu2 * theta)
            return np.log(problem.variance(h, order) / bias)

        pilot = root(excess, problem.ladder)
        t, power = problem.power(pilot, pilot)
        weight = (t * problem.scale) ** order * problem.kernel.ft(pilot * t)
        theta = float(problem.integral(t, weight * weight * power))
    return theta, pilot


def exact_mise(problem: Problem, t: Floats, signal: Floats) -> Function:
    """The MISE as a function of h, if |cf of X|^2 were `signal`."""
    whole_signal = problem.integral(t, signal)
    linear, square = -2 * signal, signal * (1 - problem.fourier.diagonal_share(t))
    return lambda h: (
        whole_signal + problem.kernel_integral(h, t, linear, square) + problem.variance(h)
    )


def minimise(name: str, problem: Problem, criterion: Function, least: float = 0.0) -> Selection:
    """The global minimiser of a criterion that has one broad valley, and the curve around it."""
    coarse = rungs(least, problem.largest) if least > problem.smallest else problem.ladder
    near = coarse[criterion(coarse).argmin()]
    candidates = geometric(max(near / 2.25, coarse[0]), min(near * 3.375, coarse[-1]), 1.055)
    values = criterion(candidates)
    bw = refine(criterion, candidates, values, int(values.argmin()))
    at_boundary = not problem.smallest * 1.001 < bw < coarse[-1] / 1.001
    return Selection(name, bw, candidates, values / problem.scale, bool(at_boundary))


def minimise_amise(name: str, problem: Problem, theta: float) -> Selection:
    """`theta` is the integral of the density's squared second derivative."""
    squared_bias = problem.kernel.mu2**2 * theta / 4
    chosen = minimise(
        name, problem, lambda h: squared_bias * (h / problem.scale) ** 4 + problem.variance(h)
    )
    # With hardly any signal, the asymptotic bias is so overstated that it buys an estimate whose
    # variance exceeds the reference density's whole size. Estimating zero would do better.
    most = normal_roughness(0)
    if chosen.criterion.min() * problem.scale < most:
        return chosen
    larger = rungs(float(chosen.bw), problem.largest)
    return replace(chosen, bw=root(lambda h: np.log(problem.variance(h) / most), larger))


def plug_in_bandwidth(problem: Problem) -> float:
    return float(PlugIn().select(problem).bw)


def _minimise_exact_mise(name: str, problem: Problem, stages: int) -> Selection:
    return minimise(name, problem, exact_mise(problem, *pilot_signal(problem, stages)))


def pilot_signal(problem: Problem, stages: int) -> tuple[Floats, Floats]:
    """|cf of X|^2 up to where it sinks into the noise for good, and a decaying tail beyond.

    With no stages, it is that of the normal reference.
    """
    if stages == 0:
        t = even(0.0, 40 * problem.kernel.cutoff / problem.scale, 16_000)
        return t, np.exp(-((t * problem.scale) ** 2))
    anchor = plug_in_bandwidth(Problem(problem.fourier, TRIWEIGHT)) * problem.kernel.cutoff
    # Flat kernels pass more, so their best bandwidths lie above the anchor.
    least = max(anchor / (2 if problem.kernel.mu2 else 1.1), problem.smallest)
    t, power = problem.power(least, 4 * least)
    noise = problem.fourier.noise(t)
    signal = problem.unbiased_power(t, power)
    # Under pure noise the ratio is exponential, and larger samples look at more frequencies.
    clear = np.flatnonzero(
        power > noise * (2.5 + 0.25 * math.log(problem.fourier.data.effective_rows))
    )
    clear = np.append(0, clear)
    # A multimodal density's spectrum has zeros, so only a long quiet stretch ends it.
    quiet = np.flatnonzero(np.diff(t[clear]) > np.maximum(3 / problem.scale, t[clear[:-1]] / 2))
    last = max(int(clear[quiet[0]] if len(quiet) else clear[-1]), 1)
    signal[last:] = min(max(signal[last], 0.0), 1.0) * (t[last] / t[last:]) ** 8
    return t, np.clip(signal, 0.0, 1.0)

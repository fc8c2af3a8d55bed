"""The scale of X and the extent of the data's bulk, safe from outliers and distant groups."""

import math
from dataclasses import dataclass

import numpy as np

from deconvstats._arrays import Floats, even
from deconvstats._data.binning import Points
from deconvstats._data.ties import JUST_OVER, rises, run_means, run_numbers

# The median slope of the standard normal quantile function, from 0.05 to 0.95.
_NORMAL_SLOPE = 3.0


@dataclass(frozen=True)
class Spread:
    """Positions are measured from the centre of the data, as in `Points`."""

    #: var(W) - var(U), without far outliers if they would drive it.
    variance: float
    #: var(U), averaged over the rows as they count towards `variance`.
    error_variance: float
    #: The sd of the normal distribution that selectors start from.
    scale: float
    #: Observations beyond these are far outliers.
    fences: tuple[float, float]
    #: Whether `variance` leaves the far outliers out.
    trimmed: bool

    @property
    def reliability(self) -> float:
        return self.variance / (self.variance + self.error_variance)


def measure_spread(points: Points, sd: Floats, effective_rows: float, centre: float) -> Spread:
    """`sd` holds the levels of the error sd, strata by nodes. Positions are from `centre`."""
    # Work in units of the data's own size, so that squares neither overflow nor vanish.
    tail = min(max(0.05, 1.501 / effective_rows), 0.5)
    # More quantiles can tell more distant groups apart, as far as the sample supports them.
    per_twentieth = min(max(int(effective_rows / 200 + 1e-6), 1), 5)
    probabilities = even(0.05, 0.95, 18 * per_twentieth + 1)
    probabilities = np.minimum(np.maximum(probabilities, tail), 1 - tail)
    mass = points.weight.sum(axis=0)
    marks = quantiles(points.position, mass, probabilities, centre)
    unit = marks[-1] - marks[0] or points.position[-1] - points.position[0] or sd.max()
    z = np.minimum(np.maximum(points.position, -1e100 * unit), 1e100 * unit) / unit
    noise = np.minimum(sd / unit, 1e60) ** 2

    variance, error_variance, precision = _signal(points, z, None, noise, effective_rows)
    if sd.size > 1:
        mass = (points.weight * precision[points.stratum].T).sum(axis=0)
        marks = quantiles(points.position, mass, probabilities, centre)
    width = marks[-1] - marks[0]
    # When nearly all values tie, the few that differ are the signal rather than outliers.
    # When a few rows hold nearly all the weight, the quantiles can fall between two of them.
    held = points.position.searchsorted(marks[[0, -1]])
    margin = 2 * JUST_OVER * width if width > 4 * points.step and held[0] < held[1] else math.inf
    fences = (float(marks[0] - margin), float(marks[-1] + margin))
    trimmed = False
    if points.position[0] < fences[0] or points.position[-1] > fences[1]:
        inside = ((points.position >= fences[0]) & (points.position <= fences[1])).astype(float)
        bulk = _signal(points, z, inside, noise, effective_rows)
        # Exact rows that are equal may be all that is inside.
        varies = bulk[0] + bulk[1] > 1e-12 * (width / unit) ** 2
        if trimmed := varies and variance > 1.3 * (bulk[0] + bulk[1]) - bulk[1]:
            variance, error_variance, _ = bulk
    variance = max(variance, 0.0)

    reference = variance + error_variance
    if effective_rows * JUST_OVER >= 8:
        reference = _local_variance(reference, marks / unit, points.step / unit)
    if (
        trimmed
        and (quartiles := marks[14 * per_twentieth] - marks[4 * per_twentieth]) > 4 * points.step
    ):
        # Tails like the Cauchy's drive the variance from inside the fences too.
        reference = min(reference, (quartiles / unit) ** 2)
    # Groups narrower than the error cannot be resolved, and trying shifts mass between them.
    reference = max(reference - error_variance, min(variance, error_variance))
    # A variance below its own sampling error would call for an absurdly small bandwidth.
    reference = max(reference, error_variance / math.sqrt(effective_rows) / 2)
    scale = float(math.sqrt(reference) * unit)
    if not 1e-100 < scale < 1e100:
        raise ValueError(f"The data's spread, {scale:.2g}, is too extreme. Change their unit.")
    return Spread(variance * unit**2, error_variance * unit**2, scale, fences, bool(trimmed))


def quantiles(position: Floats, mass: Floats, probabilities: Floats, centre: float = 0.0) -> Floats:
    """Of weighted, sorted positions that are measured from `centre`.

    Ties share one position and their mass, so that their order is of no consequence.
    """
    rising = rises(position, centre)
    if tied := np.count_nonzero(rising) < len(rising):
        run = run_numbers(rising)
        mass = run_means(run, mass)
    cumulative = mass.cumsum()
    middles = np.maximum.accumulate(cumulative - mass / 2)
    if not tied:
        return np.asarray(np.interp(probabilities * cumulative[-1], middles, position))
    place = np.interp(probabilities * cumulative[-1], middles, run)
    # A quantile on the last row of a run is that run's value, whatever the sum's last bit.
    nearest = np.rint(place)
    place = np.where(np.abs(place - nearest) < 1e-7, nearest, place)
    runs = np.arange(run[-1] + 1)
    return np.asarray(np.interp(place, runs, position[run.searchsorted(runs)]))


def robust_sd(sd: float, interquartile: float) -> float:
    """The smaller of the sd and a normal's with this range, unless ties make the range zero."""
    return float(min(sd, interquartile / 1.349) or sd)


def _signal(
    points: Points, z: Floats, inside: Floats | None, noise: Floats, effective_rows: float
) -> tuple[float, float, Floats]:
    """var(X), var(U) and the weight of each level, which is small for noisy rows."""
    unbias = effective_rows / (effective_rows - 1)
    if noise.size == 1:
        mass = points.weight[0] if inside is None else points.weight[0] * inside
        total = mass.sum()
        deviation = z - mass @ z / total
        observed = (mass * deviation) @ deviation / total * unbias
        return float(observed - noise[0, 0]), float(noise[0, 0]), noise

    keep = np.ones_like(z) if inside is None else inside
    mass, first, second = (points.level_sums(len(noise), keep * z**k) for k in range(3))
    # Without this term, one nearly exact row would take all the weight.
    enough = mass.sum(axis=1).cumsum() * JUST_OVER >= min(10 / effective_rows, 0.25)
    damping = noise[enough.argmax(), -1]
    guess = float(second.sum() / mass.sum())
    for _ in range(200):
        precision = ((guess + damping) / (guess + damping + noise)) ** 2
        precision /= np.sum(precision * mass)
        observed = (np.sum(precision * second) - np.sum(precision * first) ** 2) * unbias
        error_variance = max(float(np.sum(precision * mass * noise)), 0.0)
        previous, guess = guess, max(observed - error_variance, guess / 8)
        if abs(guess - previous) <= 1e-12 * (guess + damping):
            break
    return float(observed - error_variance), error_variance, precision


def _local_variance(variance: float, marks: Floats, step: float) -> float:
    """The variance itself, unless heavy tails or distant groups make it many times too large.

    The typical gap between quantiles measures the scale on which the density has its features.
    """
    gaps = marks[1:] - marks[:-1]
    gaps = np.sort(gaps[gaps > 4 * step])
    if not len(gaps):
        return variance
    typical = gaps[(len(gaps) - 1) // 2]
    local = float(typical * (len(marks) - 1) / 0.9 / _NORMAL_SLOPE) ** 2
    # Fade from one to the other as the sd goes from 2.5 to 4 times the local one.
    share = min(max(math.log(variance / local / 2.5**2) / math.log((4 / 2.5) ** 2), 0.0), 1.0)
    if not share:
        return variance
    # With k distant groups the gaps are those of one group k times as wide. A wide gap can fall
    # across two neighbouring quantiles, so runs of them count once.
    wide = marks[1:] - marks[:-1] > 30 * JUST_OVER * typical
    groups = 1 + np.count_nonzero(wide[1:] & ~wide[:-1])
    return float(variance ** (1 - share) * (local / groups**2) ** share)


def rounding_step(ordered: Floats) -> float:
    """The spacing of rounded data, or zero if few values tie."""
    gaps = (ordered[1:] - ordered[:-1])[rises(ordered)]
    if not 0 < len(gaps) < 0.8 * (len(ordered) - 1):
        return 0.0
    return float(np.sort(gaps)[(len(gaps) - 1) // 2])

"""What each scenario asks, the true answers, and the answers that ignore the error.

The rules follow from the scenario alone, never from a sample or a fit. They are stated in
docs/evidence/realistic.md, and are not to be changed to suit a result.
"""

from dataclasses import dataclass

import numpy as np

from validation.realistic.scenarios import Sample, Scenario, row_means
from validation.realistic.truths import Floats

#: Where shares, quantiles and the curve are asked, as levels of the part of X that can be seen.
_LEVELS = np.linspace(0.05, 0.95, 10)
#: The density is asked at even steps between these levels.
_DENSITY_LEVELS, _DENSITY_POINTS = np.array([0.025, 0.975]), 41
_BINS = 4096


@dataclass(frozen=True)
class Question:
    #: Thresholds, probabilities or points.
    at: Floats
    truth: Floats
    #: What errors and widths are divided by, to free them of X's unit.
    unit: float = 1.0


def ask(scenario: Scenario) -> dict[str, Question]:
    truth, recording = scenario.truth, scenario.recording
    low, high = truth.continuous.cdf([recording.lower, recording.upper])
    points = truth.continuous.quantile(low + (high - low) * _LEVELS)
    first, last = truth.continuous.quantile(low + (high - low) * _DENSITY_LEVELS)
    grid = np.linspace(first, last, _DENSITY_POINTS)
    if truth.atom:
        grid = grid[np.abs(grid - truth.atom_at) > scenario.error_sd]
    questions = {
        "shares": Question(points, truth.cdf(points)),
        "quantiles": Question(truth.cdf(points), points, scenario.x_sd),
        "density": Question(grid, truth.pdf(grid), 1 / scenario.x_sd),
        "curve": Question(points, scenario.curve(points)),
    }
    return {name: question for name, question in questions.items() if len(question.at)}


def _bandwidth(scenario: Scenario, w: Floats) -> float:
    """Silverman's rule, but never so small as to show the rounding steps."""
    quartiles = np.ptp(np.quantile(w, [0.25, 0.75])) / 1.349
    spread = min(w.std(), quartiles) or w.std() or scenario.error_sd
    return float(max(0.9 * spread * len(w) ** -0.2, scenario.recording.step / 2))


def _kernel_density(w: Floats, at: Floats, h: float) -> Floats:
    counts, edges = np.histogram(w, _BINS, (at.min() - 6 * h, at.max() + 6 * h))
    z = (at[:, None] - (edges[1:] + edges[:-1]) / 2) / h
    return np.asarray(np.exp(-(z**2) / 2) @ counts / (len(w) * h * np.sqrt(2 * np.pi)))


def _local_line(w: Floats, y: Floats, at: float, h: float) -> float:
    z = (w - at) / h
    weights = np.exp((np.min(z**2) - z**2) / 2)
    weights /= weights.sum()
    centre, level = weights @ z, weights @ y
    # The ridge flattens a line through one or two points, which could otherwise go anywhere.
    slope = weights @ ((z - centre) * y) / (weights @ (z - centre) ** 2 + 1 / len(w))
    return float(level - slope * centre)


def naive(scenario: Scenario, sample: Sample, name: str, at: Floats) -> Floats:
    """The answer that takes the recorded values, or the subjects' means, for X."""
    w = row_means(sample.recorded)
    if name == "shares":
        return np.array([np.mean(w <= threshold) for threshold in at])
    if name == "quantiles":
        return np.quantile(w, at)
    h = _bandwidth(scenario, w)
    if name == "density":
        return _kernel_density(w, at, h)
    return np.array([_local_line(w, sample.response, point, h) for point in at])

"""The scenarios. A set's name and a number fix one, and a further number fixes a sample of it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from numpy.random import Generator

import deconvstats as ds
from validation.realistic.errors import ERRORS, Noise, Told
from validation.realistic.recording import DEPARTURES, LIMITS, ROUNDINGS, ZEROS, Recording
from validation.realistic.truths import NO_SPREAD, POSITIVE, SHAPES, SPIKED, Floats

SEEDS = {"tune": 1301, "report": 9203}
SIZES = [int(float(f"{n:.2g}")) for n in np.geomspace(5, 200_000, 45)] + 3 * [1_000_000]
#: Ranges of the reliability, var(X) / var(W).
USUAL, LITTLE_SIGNAL, NO_SIGNAL = (0.4, 0.9), (0.15, 0.3), (0.01, 0.05)
#: How many scenarios of a set have little signal, beside those with almost no spread.
_WITH_LITTLE_SIGNAL = 3
#: The size of the sample that sets a scenario's noise, steps and limits.
_PILOT = 50_000
_RESPONSE_SD = 0.3


@dataclass(frozen=True)
class Plan:
    """The kinds that a scenario combines."""

    n: int
    shape: str
    error: str
    departures: tuple[str, ...]
    reliability: tuple[float, float] = USUAL


def _makes_sense(departure: str, shape: str, error: str, others: tuple[str, ...]) -> bool:
    kind = ERRORS[error]
    if departure in ROUNDINGS:
        # A reading that is rounded to zero has no log.
        return not kind.log and not ROUNDINGS.keys() & others
    limits = [LIMITS[name] for name in (departure, *others) if name in LIMITS]
    if len(limits) > 1 or departure in others:
        return False
    if ZEROS in (departure, *others):
        hidden = any(not limit.upper for limit in limits)
        return not (hidden or kind.multiplies or shape in SPIKED or shape == NO_SPREAD)
    return shape in POSITIVE or not LIMITS[departure].halved


@cache
def plans(name: str) -> list[Plan]:
    """Deal the kinds at random, always one of the least used, so that every kind appears."""
    rng, used = np.random.default_rng(SEEDS[name]), Counter[str]()

    def deal(kinds: Iterable[str]) -> str:
        kind = min(kinds, key=lambda kind: used[kind] + rng.random())
        used[kind] += 1
        return kind

    dealt = []
    counts = rng.permutation(np.resize([0, 1, 1, 2], len(SIZES)))
    for n, count in zip(rng.permutation(SIZES), counts, strict=True):
        error = deal(ERRORS)
        shape = deal(POSITIVE if ERRORS[error].multiplies else SHAPES)
        departures: tuple[str, ...] = ()
        for _ in range(count):
            if possible := [d for d in DEPARTURES if _makes_sense(d, shape, error, departures)]:
                departures += (deal(possible),)
        reliability = NO_SIGNAL if shape == NO_SPREAD else USUAL
        dealt.append(Plan(int(n), shape, error, departures, reliability))
    free = [
        k for k, p in enumerate(dealt) if p.shape != NO_SPREAD and not ERRORS[p.error].multiplies
    ]
    for k in rng.choice(free, _WITH_LITTLE_SIGNAL, replace=False):
        dealt[k] = replace(dealt[k], reliability=LITTLE_SIGNAL)
    return sorted(dealt, key=lambda plan: plan.n)


def row_means(readings: Floats) -> Floats:
    return np.asarray(readings.mean(axis=1)) if readings.ndim == 2 else readings


@dataclass(frozen=True)
class Sample:
    x: Floats
    #: One value a row, or one column a replicate.
    recorded: Floats
    response: Floats
    told: Told | None
    options: dict[str, Any]

    def model(self, name: str) -> Any:
        """`Deconv<name>`, given what a user would know and nothing else."""
        model, options = getattr(ds, f"Deconv{name}"), self.options
        response = [self.response] if name == "Reg" else []
        if response:
            options = {key: value for key, value in options.items() if key == "censored"}
        if self.told is None:
            return model.from_replicates(self.recorded, *response, **options)
        return model(*response, self.recorded, self.told(self.recorded), **options)


class Scenario:
    def __init__(self, name: str, number: int) -> None:
        self.name, self.number, self.plan = name, number, plans(name)[number]
        plan, rng = self.plan, self._rng(0)
        self.truth = SHAPES[plan.shape](10 ** rng.uniform(-2, 3), rng)
        x = self.truth.draw(_PILOT, rng)
        self.x_mean, self.x_sd = float(x.mean()), float(x.std())
        noise = Noise(self.x_sd * (1 / rng.uniform(*plan.reliability) - 1) ** 0.5, x)
        self.measure = ERRORS[plan.error].build(noise, rng)
        readings, _ = self.measure(x, rng)
        self.error_sd = float(np.std(row_means(readings) - x))
        self.recording = Recording.of(plan.departures, readings, rng)
        if not self.truth.continuous.cdf(self.recording.upper):
            # Rounded down to X's bound, a ceiling would leave nothing to ask.
            self.recording = replace(self.recording, upper=self.recording.step)
        if self.recording.zeros:
            self.truth = replace(self.truth, atom=rng.uniform(0.1, 0.6))
        self._frequency, self._phase = rng.uniform(0.8, 1.6), rng.uniform(0, 2 * np.pi)

    def _rng(self, stream: int) -> Generator:
        return np.random.default_rng([SEEDS[self.name], self.number + 1, stream])

    @property
    def reliability(self) -> float:
        return self.x_sd**2 / (self.x_sd**2 + self.error_sd**2)

    @property
    def description(self) -> str:
        plan = self.plan
        parts = [f"n = {plan.n:,}", plan.shape, plan.error, *plan.departures]
        if plan.reliability == LITTLE_SIGNAL:
            parts.append("little signal")
        return "; ".join([*parts, f"reliability {self.reliability:.2f}"])

    def curve(self, x: Floats) -> Floats:
        """The mean response."""
        z = (x - self.x_mean) / self.x_sd
        return np.sin(self._frequency * z + self._phase) + z / 2

    def draw(self, index: int, n: int | None = None) -> Sample:
        rng = self._rng(index + 1)
        x = self.truth.draw(n or self.plan.n, rng)
        readings, told = self.measure(x, rng)
        options = {
            "bounds": self.truth.bounds,
            "censored": self.recording.censored,
            "transform": "log" if ERRORS[self.plan.error].log else None,
        }
        given = {key: value for key, value in options.items() if value}
        recorded = self.recording.record(x, readings, rng)
        return Sample(x, recorded, rng.normal(self.curve(x), _RESPONSE_SD), told, given)


def choose(name: str, wanted: Iterable[str] = ()) -> list[int]:
    """The scenarios with any of these numbers, or words in their description. By default, all."""
    numbers = range(len(plans(name)))
    if not (words := [word.lower() for word in wanted]):
        return list(numbers)
    texts = [Scenario(name, k).description.lower() for k in numbers]
    return [k for k in numbers if any(int(w) == k if w.isdigit() else w in texts[k] for w in words)]

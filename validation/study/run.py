"""The study's design, and the errors of every selector on every sample."""

import itertools
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from statsmodels.tools.sm_exceptions import ConvergenceWarning
from tqdm import tqdm

import deconvstats as ds
from deconvstats._arrays import Floats
from deconvstats._fourier.estimate import LocalEstimate
from deconvstats.bandwidth import SELECTORS
from deconvstats.bandwidth.local import LocalSelector, Measurements
from deconvstats.results.fourier import fitted_density

# Diagonals out come first, as their measurements also serve diagonals in.
LOCAL = ("ebbsd1", "ebbsi1", "ipid1", "ipii1", "ebbsd", "ebbsi", "ipid", "ipii", "lsimex")
GLOBAL = ("gsimex", "pi", "bootstrap", "cv", "normal_reference")
SAMPLES = 100
_SEED = 2012
_SAMPLES_PER_TASK = 25


class Case(NamedTuple):
    density: int
    n: int
    error: str
    #: var(U) / var(X), in percent.
    noise: int

    def seed(self, sample: int, stream: int) -> np.random.SeedSequence:
        """Each sample has its own seeds, so that no result depends on who computes it, or when."""
        family = ("laplace", "normal").index(self.error)
        return np.random.SeedSequence(
            [_SEED, self.density, self.n, family, self.noise, sample, stream]
        )

    def model(self, sample: int) -> ds.DeconvKDE:
        seed = self.seed(sample, 0)
        data = ds.simulate.sample(self.density, self.n, self.error, self.noise / 100, seed)
        return ds.DeconvKDE(data.w, data.error)

    def fit(self, model: ds.DeconvKDE, sample: int, name: str | ds.Selector) -> ds.DeconvKDEResults:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return model.fit(name, rng=self.seed(sample, 1))


CASES = tuple(
    itertools.starmap(
        Case, itertools.product(range(1, 9), (100, 250, 500), ("laplace", "normal"), (10, 25))
    )
)


def estimates(case: Case, sample: int, grid: Floats) -> Iterator[tuple[str, str, Floats]]:
    """The reading, the selector, and its estimate on the grid.

    The default reading is what `fit(bw=name).evaluate` gives. The literal one is the paper's: no
    safeguard, and the raw estimate.
    """
    model = case.model(sample)
    fits = {name: case.fit(model, sample, name) for name in GLOBAL}
    for name, results in fits.items():
        yield "default", name, results.evaluate(grid)
        if name == "cv":
            results = case.fit(model, sample, ds.CrossValidation(safeguard=False))
        yield "literal", name, results.evaluate(grid, raw=True)

    problem = model.problem(case.seed(sample, 1))
    # Whole literal fits would spend most of their time on proper densities, which are not scored.
    raw = LocalEstimate(model.sample, problem.kernel, 1.0, float(fits["pi"].bw) / 4)
    measurements: dict[str, Measurements] = {}
    # Where the safeguard finds no evidence, all selectors choose the same bandwidths.
    proper: dict[bytes, Floats] = {}
    for name in LOCAL:
        default = SELECTORS[name]
        assert isinstance(default, LocalSelector)
        literal, family = replace(default, safeguard=False), name.rstrip("1")
        with np.errstate(over="ignore"):
            if family not in measurements:
                measurements[family] = literal.measure(problem, measurements.get("ebbsd"))
            measured = measurements[family]
            chosen = default.decide(problem, default.screened(problem, measured))
        if (key := np.asarray(chosen.bw).tobytes()) not in proper:
            fitted = fitted_density(model.sample, problem.kernel, chosen)[0]
            proper[key] = fitted.density.value(grid)
        yield "default", name, proper[key]
        yield "literal", name, raw(grid, h=literal.decide(problem, measured).bw_at(grid))


def _errors(case: Case, samples: range) -> pd.DataFrame:
    truth = ds.simulate.density(case.density)
    grid = truth.grid()
    target = truth.pdf(grid)
    rows = [
        (*case, sample, reading, name, np.mean((estimate - target) ** 2))
        for sample in samples
        for reading, name, estimate in estimates(case, sample, grid)
    ]
    return pd.DataFrame(rows, columns=[*Case._fields, "sample", "reading", "selector", "ase"])


def run(cases: Sequence[Case] = CASES, samples: int = SAMPLES, jobs: int = 1) -> pd.DataFrame:
    """The averaged squared error, one row per case, sample, reading and selector."""
    tasks = [
        delayed(_errors)(case, range(start, min(start + _SAMPLES_PER_TASK, samples)))
        for case in cases
        for start in range(0, samples, _SAMPLES_PER_TASK)
    ]
    finished = Parallel(jobs, return_as="generator")(tasks)
    parts: list[pd.DataFrame] = list(tqdm(finished, "Study", len(tasks), unit="task"))
    return pd.concat(parts, ignore_index=True)

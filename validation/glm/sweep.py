"""Print a slope's bias and coverage in each scenario of validation.realistic, as Markdown."""

import argparse
import warnings
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

import deconvstats as ds
from validation.realistic.scenarios import SEEDS, Scenario, choose, row_means
from validation.realistic.truths import NO_SPREAD, Floats

#: Each model's family and formula.
MODELS = {
    "linear": ("gaussian", "y ~ x"),
    "linear, z": ("gaussian", "y ~ x + z"),
    "logistic": ("binomial", "y ~ x"),
    "logistic, z": ("binomial", "y ~ x + z"),
}
#: The exact covariate's correlation with X, and the sd of a linear model's noise.
_RELATED, _NOISE = 0.4, 0.5


class Problem(NamedTuple):
    #: The arguments of `from_formula`. The data also have the true values, as "true".
    arguments: dict[str, Any]
    slope: float


def problem(scenario: Scenario, model: str, index: int, n: int) -> Problem:
    """The slope is one for each sd of X. An error that is additive in logs is given the logs."""
    sample, (family, formula) = scenario.draw(index, n), MODELS[model]
    x, recorded, limits = sample.x, sample.recorded, sample.options.get("censored")
    if sample.options.get("transform"):
        x, recorded = np.log(x), np.log(recorded)
        limits = limits and tuple(end and np.log(end) for end in limits)
    rng = np.random.default_rng([SEEDS[scenario.name], scenario.number, index, n])
    standard = (x - x.mean()) / x.std()
    z = rng.normal(_RELATED * standard, (1 - _RELATED**2) ** 0.5)
    eta = standard + z / 2 * ("z" in formula)
    y = rng.normal(eta, _NOISE) if family == "gaussian" else rng.binomial(1, expit(eta - 0.5))
    error = ds.Replicates(recorded) if sample.told is None else sample.told(recorded)
    data = pd.DataFrame({"y": y, "x": row_means(recorded), "z": z, "true": x})
    given = {"formula": formula, "data": data, "error": {"x": error}, "family": family}
    return Problem(given | {"censored": limits}, 1 / x.std())


def ratios(scenario: Scenario, model: str, n: int, samples: int) -> Floats:
    """For each sample, the slope and its interval's ends, over the truth. NaN if it is refused."""
    found = np.full((samples, 3), np.nan)
    for index in range(samples):
        arguments, slope = problem(scenario, model, index, n)
        try:
            with warnings.catch_warnings(action="ignore"):
                res = ds.DeconvGLM.from_formula(**arguments).fit()
        except ValueError:
            continue
        found[index] = np.append(res.params["x"], res.conf_int().loc["x"]) / slope
    return found


def covers(found: Floats) -> Floats:
    return np.asarray((found[..., 1] <= 1) & (found[..., 2] >= 1), float)


def cell(found: Floats) -> str:
    """The bias and its standard error, and the coverage, in percent."""
    slopes = 100 * (found[:, 0][np.isfinite(found[:, 0])] - 1)
    if len(slopes) < 2:
        return "refused"
    se = slopes.std(ddof=1) / len(slopes) ** 0.5
    return f"{slopes.mean():+.0f} ({se:.0f}), {100 * covers(found).mean():.0f}"


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m validation.glm.sweep", description=__doc__)
    parser.add_argument("--seed", type=int, default=SEEDS["tune"], help="it deals the scenarios")
    parser.add_argument("--only", nargs="+", default=(), help="scenarios' numbers, or words")
    parser.add_argument("--models", nargs="+", choices=list(MODELS), default=list(MODELS))
    parser.add_argument("--n", type=int, default=2000, help="rows in each sample")
    parser.add_argument("--samples", type=int, default=10)
    options = parser.parse_args(arguments)
    SEEDS[name := f"seed {options.seed}"] = options.seed
    print(f"| | scenario | {' | '.join(options.models)} |")
    print("|---" * (2 + len(options.models)) + "|")
    everything = []
    for number in choose(name, options.only):
        scenario = Scenario(name, number)
        if scenario.plan.shape == NO_SPREAD:  # It has no slope to find.
            continue
        found = [ratios(scenario, model, options.n, options.samples) for model in options.models]
        everything.append(found)
        kinds = scenario.description.partition("; ")[2]
        print(f"| {number} | {kinds} | {' | '.join(map(cell, found))} |", flush=True)
    by_model = np.swapaxes(everything, 0, 1)
    biases = 100 * np.abs(np.nanmean(by_model[..., 0], axis=2) - 1)
    for label, values in {
        "median absolute bias": np.median(biases, axis=1),
        "largest absolute bias": biases.max(axis=1),
        "coverage": 100 * covers(by_model).mean(axis=(1, 2)),
    }.items():
        print(f"| | {label} | {' | '.join(f'{value:.1f}' for value in values)} |")


if __name__ == "__main__":
    main()

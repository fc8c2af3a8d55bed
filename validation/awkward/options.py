"""Each function gives an awkward input one of the models' options, in an awkward form."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

import deconvstats as ds
from deconvstats._arrays import Floats
from validation.awkward.inputs import Awkward


def _with(case: Awkward, **options: Any) -> Awkward:
    return replace(case, model=partial(case.model, **options), built=partial(case.built, **options))


def _measured(case: Awkward, x: Floats, w: Floats, error: Any, **options: Any) -> Awkward:
    """With other true values, observations or error."""

    def model(cls: Any, *response: Floats, **more: Any) -> Any:
        return case.built(cls, *response, w, error, weights=case.weights, **options, **more)

    return replace(case, x=x, w=w, model=model)


def _standard(case: Awkward) -> tuple[Floats, float]:
    """X and its typical error sd, without their unit and origin."""
    return (case.x - case.origin) / case.unit, float(np.median(case.error.sd)) / case.unit


def long_table(case: Awkward) -> Awkward:
    """In any order, with text for labels. The error is given or learnt."""
    rng, n = case.generator("long table"), len(case.x)
    order = rng.permutation(np.flatnonzero(~np.isnan(case.readings)))
    visit, row = np.divmod(order, n)
    error = (
        case.error.for_rows(sd[row]) if isinstance(sd := case.error.sd, np.ndarray) else case.error
    )
    given: dict[str, Any]
    given = {"error": error if rng.random() < 0.5 else None, "subject": [f"{k:06}" for k in row]}
    given |= {"occasion": visit if rng.random() < 0.5 else None}
    given |= {"weights": None if case.weights is None else case.weights[row]}

    def model(cls: Any, *response: Floats, **tables: Any) -> Any:
        long = {name: table.iloc[row].reset_index(drop=True) for name, table in tables.items()}
        columns = *(y[row] for y in response), case.readings.ravel()[order]
        return case.built(cls, *columns, **given, **long)

    return replace(case, w=np.nanmean(case.readings, axis=0), model=model)


def design(case: Awkward) -> Awkward:
    """From two clusters to one for each row. They may follow X, or be alone in their strata."""
    rng, n = case.generator("design"), len(case.x)
    count = min(int(rng.choice([2, 5, 30, 200])), n)
    clusters = (
        (case.x.argsort().argsort() if rng.random() < 0.2 else rng.permutation(n)) * count // n
    )
    if rng.random() < 0.6:
        return _with(case, clusters=clusters, strata=clusters // rng.choice([1, 2, count]))
    kept = (clusters[:, None] != np.arange(count)) * count / (count - 1)
    weights = np.ones(n) if case.weights is None else case.weights
    return _with(case, replicate_weights=kept * weights[:, None])


def censoring(case: Awkward) -> Awkward:
    """Up to half of the rows are at a limit, which is shared or not, and declared or not."""
    rng, w = case.generator("censoring"), case.readings[0]
    size = len(w) if rng.random() < 0.3 else None
    lower = np.quantile(w, rng.uniform(0, 0.35, size))
    upper = np.quantile(w, rng.uniform(0.85, 1)) if rng.random() < 0.4 else np.inf
    declared = {"censored": (lower, upper)} if size or rng.random() < 0.7 else {}
    return _measured(case, case.x, w.clip(lower, upper), case.error, **declared)


def transform_and_bounds(case: Awkward) -> Awkward:
    rng, (z, noise) = case.generator("transform"), _standard(case)
    if rng.random() < 0.4:
        gap = case.unit * rng.choice([0, 0.1, 1e6])
        upper = case.x.max() + gap if rng.random() < 0.5 else None
        return replace(case, model=partial(case.model, bounds=(case.x.min() - gap, upper)))
    z, error = z.clip(-20, 20), ds.Normal(sd=min(noise, 3))
    x, w = (case.unit * np.exp(each) for each in (z, z + error.rvs(len(z), rng)))
    transform = "log" if rng.random() < 0.7 else (np.log, np.exp)
    return _measured(case, x, w, error, transform=transform)


def other_error(case: Awkward) -> Awkward:
    """Heavy tails, sharp edges, or an sd that grows with the level."""
    rng, x = case.generator("error"), case.x
    sd = case.unit * (_standard(case)[1] or 0.2)

    def growing(x: Floats) -> Floats:
        return np.asarray(sd * (1 + np.abs(x - case.origin) / case.unit) ** 0.5)

    if rng.random() < 0.35:
        return _measured(case, x, rng.normal(x, growing(x)), ds.Normal(sd=growing))
    df = rng.choice([1, 3, 30], len(x) if rng.random() < 0.3 else None)
    error = ds.StudentT(scale=sd, df=df) if rng.random() < 0.6 else ds.Uniform(half_width=sd)
    return _measured(case, x, x + error.rvs(len(x), rng), error)


def unknown_error(case: Awkward) -> Awkward:
    rng, sd = case.generator("unknown"), case.unit * _standard(case)[1]
    limits = (sd / 2, 2 * sd) if sd and rng.random() < 0.5 else None
    return _measured(case, case.x, rng.normal(case.x, sd), ds.UnknownError(sd=limits))


def counts(case: Awkward) -> Awkward:
    """Rare or common events, out of sizes that may span six orders, or be zero."""
    rng, n = case.generator("counts"), len(case.x)
    rate = np.abs(_standard(case)[0]).clip(max=1e6) * 10 ** rng.uniform(-3, 1)
    size = np.rint(10 ** rng.uniform(0, rng.choice([0, 2, 6]), n)) * (rng.random(n) < 0.97)
    error: ds.ErrorModel = ds.Poisson(exposure=size)
    events = rng.poisson(rate * size)
    if rng.random() < 0.5:
        rate, error = rate / (1 + rate), ds.Binomial(trials=size)
        events = rng.binomial(size.astype(int), rate)
    return replace(_measured(case, rate, events * 1.0, error), w=events / size.clip(1))


def spike(case: Awkward) -> Awkward:
    """From none of the rows to nearly all are null."""
    rng = case.generator("spike")
    x = np.where(rng.random(len(case.x)) < rng.choice([0, 0.5, 0.98]), case.origin, case.x)
    return _measured(case, x, x + case.error.rvs(len(x), rng), case.error, spike=case.origin)


def kernel(case: Awkward) -> Awkward:
    return _with(
        case, kernel=str(case.generator("kernel").choice(["gaussian", "sinc", "flat-top"]))
    )

"""What a sound result is."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import rankdata

import deconvstats as ds
from deconvstats._arrays import Floats
from validation.awkward.inputs import Awkward

_LEVELS = np.linspace(0.05, 0.95, 19)
# How much larger than the naive curve's the RMSE may be. A flat curve's RMSE is 0.58.
_CURVE_SLACK = 0.3
_LEAST_GIVEN = 0.5
# In standard errors.
_CLEAR = 4.0


class UnsoundError(Exception):
    pass


def require(condition: Any, fault: str) -> None:
    if not np.all(condition):
        raise UnsoundError(fault)


def _common(res: Any) -> None:
    require(np.isfinite(res.support), "support is not finite")
    require(np.diff(res.support) >= 0, "support is not sorted")
    require("nan" not in str(res.summary()).split(), "summary shows NaN")
    frame = res.get_prediction(res.support[::32]).summary_frame(simultaneous=True)
    require(np.isfinite(frame[frame["mean"].notna()]), "intervals are not finite")


def _weights_if_enough(case: Awkward) -> Floats | None:
    """None if the rows are too few for an estimate to be held to the truth."""
    weights = np.ones(len(case.x)) if case.weights is None else case.weights
    return weights if weights.sum() ** 2 >= 40 * np.sum(weights**2) else None


def _plausible(case: Awkward, quantiles: Floats) -> None:
    """The fitted quantiles split the true values nearly as well as the observed quantiles do."""
    if (weights := _weights_if_enough(case)) is None:
        return
    naive = np.quantile(case.w, _LEVELS, weights=weights, method="inverted_cdf")
    truth = np.quantile(case.x, _LEVELS, weights=weights, method="inverted_cdf")
    # Allow a shift of four levels, and of a share of the spread for distributions with atoms.
    slack = np.abs(naive - truth).max() + 0.5 * (naive[-1] - naive[0] or np.ptp(case.w))
    require(quantiles[4:] >= truth[:-4] - slack, "quantiles are implausibly low")
    require(quantiles[:-4] <= truth[4:] + slack, "quantiles are implausibly high")


def density(cls: Any, bw: str | None = None) -> Callable[[Awkward], None]:
    def check(case: Awkward) -> None:
        res = case.model(cls).fit(*[bw] * bool(bw))
        _common(res)
        require(np.isfinite(res.density) & (res.density >= 0), "density is negative or not finite")
        draws = np.sort(res.rvs(20_000, rng=0))
        # Between close draws the density must account for the share of draws that it yields.
        marks = draws[::50]
        inner = marks[:-1, None] + np.diff(marks)[:, None] * np.linspace(0.05, 0.95, 10)
        values = res.evaluate(inner)
        # Ten points say nothing across a gap in the density, or between neighbouring floats.
        resolved = np.diff(marks) > 100 * np.spacing(np.abs(marks[1:]))
        mass = (values.mean(axis=1) * np.diff(marks) * 400)[resolved & (values.min(axis=1) > 0)]
        if resolved.mean() > 0.5:
            require(abs(np.median(mass) - 1) < 0.08, f"mass is {np.median(mass):.2f}")
        _plausible(case, np.quantile(draws, _LEVELS))
        require(np.isfinite(res.posterior_mean()), "posterior means are not finite")

    return check


def cdf(case: Awkward) -> None:
    res = case.model(ds.DeconvCDF).fit()
    _common(res)
    require(np.diff(res.cdf, prepend=0, append=1) >= 0, "CDF is not increasing within [0, 1]")
    _plausible(case, res.quantile(_LEVELS))
    require(~np.isnan(res.get_quantile(0.5).summary_frame()), "the median has no interval")


def rising(case: Awkward) -> Floats:
    """A rising function of X between -1 and 1, whatever the scale of X."""
    return np.asarray(2 * (rankdata(case.x) - 0.5) / len(case.x) - 1)


def regression(case: Awkward, *bw: str) -> None:
    truth = rising(case)
    y = truth + 0.2 * np.sin(1e3 * np.arange(len(truth)))
    res = case.model(ds.DeconvReg, y).fit(*bw)
    _common(res)
    for values in (res.predict(), res.fittedvalues):
        require(~(np.abs(values) > 1.21), "the curve leaves the range of the response")
    if (weights := _weights_if_enough(case)) is None:
        return
    # The naive curve: the mean response in each of a few equal groups of the observations.
    groups = np.array_split(np.argsort(case.w, kind="stable"), round(len(y) ** 0.4))
    middles, means = np.array([(np.median(case.w[g]), y[g].mean()) for g in groups]).T
    curve, naive = res.evaluate(case.x), np.interp(case.x, middles, means)
    given = weights * ~np.isnan(curve)
    require(given.sum() > _LEAST_GIVEN * weights.sum(), "the curve is missing for most rows")
    miss, naive_miss = (
        np.sqrt(np.average(np.nan_to_num(fitted - truth) ** 2, weights=given))
        for fitted in (curve, naive)
    )
    require(miss <= naive_miss + _CURVE_SLACK, "the curve is far from the truth")


def _coefficients(res: Any) -> None:
    table = res.params_table()
    require(np.isfinite(table[["coef", "std_err"]]), "coefficients are not finite")


def covariates(case: Awkward) -> None:
    """One covariate tells much of X, a category tells nothing, and both have awkward units."""
    rng, n = case.generator("covariates"), len(case.x)
    told = (rising(case) + rng.normal(0, rng.choice([0.1, 1]), n)) * 10 ** rng.uniform(-6, 6)
    group = rng.choice(["a", "b", "c"], n, p=[0.6, 0.37, 0.03])
    res = case.model(ds.DeconvMLE, exog=pd.DataFrame({"told": told, "group": group})).fit()
    _common(res)
    _coefficients(res)
    _plausible(case, res.quantile(_LEVELS))
    given = res.given(told=told[0], group=group[0]).get_quantile(0.5).predicted_mean
    answers = [given, res.by_group("group")["estimate"], res.posterior_mean()]
    require(np.isfinite(np.concatenate(answers)), "groups' answers are not finite")


def glm(case: Awkward) -> None:
    rng, n = case.generator("glm"), len(case.x)
    family = str(rng.choice(["gaussian", "binomial", "poisson"]))
    mean = 2 * rising(case)
    y = {
        "gaussian": rng.normal(mean),
        "binomial": rng.logistic(mean) > 0,
        "poisson": rng.poisson(np.exp(mean)),
    }[family]
    truth = np.where(rng.random(n) < 0.4, case.x, np.nan)
    error = [case.error, case.error, ds.Replicates(case.readings.T), ds.Validation(truth)]
    exog = pd.DataFrame({"const": 1.0, "x": case.readings[0], "other": rng.normal(size=n)})
    own = {"x": error[rng.integers(4)]}
    res = case.built(ds.DeconvGLM, y, exog, own, family, weights=case.weights).fit()
    _coefficients(res)
    require(np.isfinite(res.fittedvalues), "fitted values are not finite")
    if _weights_if_enough(case) is not None:
        require(res.tvalues["x"] > -_CLEAR, "the slope clearly has the wrong sign")


def joint(case: Awkward) -> None:
    rng, n = case.generator("joint"), len(case.x)
    noise, unit = rng.choice([0, 0.3, 1]), 10 ** rng.uniform(-6, 6)
    second = rng.normal(rising(case), np.hypot(0.3, noise)) * unit
    second[rng.random(n) < rng.choice([0, 0.3])] = np.nan
    sd = np.column_stack([np.full(n, case.error.sd), np.full(n, noise * unit)])
    table = np.column_stack([rng.normal(case.x, sd[:, 0]), second])
    res = case.built(ds.DeconvJoint, table, ds.Normal(sd=sd), weights=case.weights).fit()
    correlation = res.get_corr().summary_frame()
    require(np.abs(correlation.drop(columns="mean_se")) <= 1, "the correlation is impossible")
    require(np.isfinite(res.get_posterior().summary_frame()), "positions are not finite")
    _plausible(replace(case, w=table[:, 0]), res.marginal(0).quantile(_LEVELS))

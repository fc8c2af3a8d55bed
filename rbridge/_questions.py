"""What R's generics ask of a fit, where no one method or attribute of it is the answer."""

import copy
import dataclasses
from typing import Any

import numpy as np
import pandas as pd

import deconvstats as ds


def describe(value: Any) -> str:
    return repr(value)


def minus(a: ds.Prediction, b: ds.Prediction) -> ds.Prediction:
    return a - b


def save(results: Any, path: str, attachment: str) -> None:
    dataclasses.replace(results, attachment=attachment).save(path)


def rows(results: Any) -> Any:
    """The labels of the rows that have a corrected or a fitted value."""
    sample = results.model.sample
    return sample.unit_index if isinstance(sample, ds.Sample) else sample.index


def observed(results: Any) -> Any:
    """What residuals are taken from: responses, readings, or counts as rates."""
    sample = results.model.sample
    if not isinstance(sample, ds.Sample):
        return np.asarray(sample.observed)
    values = (
        sample.values if isinstance(sample.error, ds.Poisson | ds.Binomial) else sample.observed
    )
    return sample.labelled(np.asarray(values if sample.response is None else sample.response), None)


def on_link(results: ds.DeconvGLMResults, means: Any) -> Any:
    return results.model.family.link(means)


def with_terms(results: ds.DeconvGLMResults, terms: Any) -> ds.DeconvGLMResults:
    """With the function that makes its columns, which a fit loses when it is stored."""
    model = copy.copy(results.model)
    regressors = dataclasses.replace(model.options["regressors"], terms=terms)
    model.options = {**model.options, "regressors": regressors}
    return dataclasses.replace(results, model=model)


def likelihood(results: Any) -> dict[str, float] | None:
    """With the number of parameters: for an average of models, their weighted mean."""
    if not hasattr(results, "converged"):
        return None
    count: float
    if isinstance(results, ds.DeconvGLMResults):
        count = len(results.params) + (results.scale != 1)
    elif isinstance(results, ds.SplineRegResults):
        count = results.models["parameters"].iloc[0]
    else:
        models: pd.DataFrame = results.models
        count = models["parameters"] @ models["weight"] if len(models) else np.nan
        # The intercept is the distribution's own location.
        count += len(results.params) - 1 if isinstance(results, ds.ConditionalResults) else 0
    return {"logLik": results.llf, "df": float(count)}


def statistics(results: Any) -> dict[str, Any]:
    """The numbers that describe a whole fit."""
    found: dict[str, Any] = {"nobs": results.nobs}
    if isinstance(bw := getattr(results, "bw", None), float):
        found["bw"] = bw
    if fitted := likelihood(results):
        deviance, count = -2 * fitted["logLik"], fitted["df"]
        found |= fitted | {
            "AIC": deviance + 2 * count,
            "BIC": deviance + np.log(results.nobs) * count,
            "converged": bool(results.converged),
        }
    if isinstance(results, ds.DeconvGLMResults):
        found["dispersion"] = results.scale
    glm = isinstance(results, ds.DeconvGLMResults)
    normal = glm and type(results.model.family).__name__ == "Gaussian"
    if normal or isinstance(results, ds.ConditionalResults):
        found["sigma"] = results.residual_std()
    return found


QUESTIONS = {
    f".{question.__name__}": question
    for question in (
        describe,
        minus,
        save,
        rows,
        observed,
        on_link,
        with_terms,
        likelihood,
        statistics,
    )
}

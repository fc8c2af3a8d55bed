"""A fit without its data must be saved, and load with the same answers."""

import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

import deconvstats as ds
from validation.awkward.checks import UnsoundError, require
from validation.awkward.inputs import Awkward

# Of the largest answer of its kind.
_TOLERANCE = 1e-3


def shared(case: Awkward) -> Awkward:
    """The same input, whose every fit is compared with its shared copy."""

    def comparing(make: Callable[..., Any]) -> Callable[..., Any]:
        def model(*arguments: Any, **options: Any) -> Any:
            made = make(*arguments, **options)
            return SimpleNamespace(fit=lambda *bw: compared(made.fit(*bw)))

        return model

    return replace(case, model=comparing(case.model), built=comparing(case.built))


def compared(res: Any) -> Any:
    summary, answers = str(res.summary()), _answers(res)
    try:
        with tempfile.TemporaryDirectory() as folder:
            res.without_data().save(Path(folder) / "fit")
            copy = ds.load(Path(folder) / "fit")
        found = _answers(copy)
    except ValueError as error:
        raise UnsoundError(f"the copy refuses what the fit answers: {error}") from error
    require(str(copy.summary()) == summary, "the copy has another summary")
    for got, wanted in zip(found, answers, strict=True):
        size = np.abs(wanted).max(initial=0.0, where=np.isfinite(wanted))
        require(np.isclose(got, wanted, 0, _TOLERANCE * size, True), "the copy has other answers")
    return res


def _answers(res: Any) -> list[Any]:
    if isinstance(res, ds.DeconvGLMResults):
        return [res.summary_frame().to_numpy()]
    if isinstance(res, ds.DeconvJointResults):
        return [res.get_corr().conf_int(), *_answers(res.marginal(0))]
    found = [res.get_prediction(res.support[::32]).summary_frame().to_numpy()]
    if isinstance(res, ds.DeconvRegResults):
        return found
    x, error = res.quantile([0.2, 0.7]), res.model.error
    found += [res.get_prob(upper=x).conf_int(), res.get_mean().conf_int()]
    if isinstance(error, ds.Poisson | ds.Binomial):
        return [*found, res.posterior_mean([0, 3], **{error.keyword: 5})]
    return [*found, res.posterior_mean(x, sd=res.model.sample.sds.median)]

"""A seeded slice of the awkward inputs, with some that each hit a rare path."""

import ast
import dataclasses
import inspect
import traceback
from types import SimpleNamespace

import numpy as np
import pytest

import deconvstats as ds
from validation.awkward import checks, sharing, suite
from validation.awkward.inputs import Awkward

RARE = [26, 483, 912, 1509, 1627, 3487, 5163, 7250, 7816, 8659, 11852, 15913, 17738]
# Of 40 weighted rows in distant groups.
PLAIN = 3


@pytest.mark.parametrize("name", ["DeconvKDE", "DeconvCDF", "DeconvMLE", "DeconvReg"])
def test_results_are_sound_or_clearly_refused(name):
    outcomes = [suite.outcome(name, seed) for seed in [*range(20), *RARE]]
    assert [reason for kind, reason in outcomes if kind == "failed"] == []
    assert sum(kind == "sound" for kind, _ in outcomes) >= 20


@pytest.mark.parametrize("name", list(suite.DEFAULT)[4:])
def test_the_other_models_and_the_options(name):
    assert suite.outcome(name, PLAIN) == ("sound", "")


class Spoilt:
    """A fit, with one attribute or one method's result passed through a mistake."""

    def __init__(self, res, name, mistake):
        self.res, self.name, self.mistake = res, name, mistake

    def __getattr__(self, name):
        value = getattr(self.res, name)
        if name != self.name:
            return value
        if callable(value):
            return lambda *args, **options: self.mistake(value(*args, **options))
        return self.mistake(value)


def plain_case():
    data = ds.simulate.sample("normal", n=300, rng=0)
    readings = np.vstack([data.w, data.x + data.error.rvs((2, 300), 1)])

    def model(cls, *y, **options):
        return cls(*y, data.w, data.error, **options)

    return Awkward("", data.x, data.w, None, model, readings, data.error)


def no_interval(prediction):
    return Spoilt(prediction, "summary_frame", lambda frame: frame.assign(mean_ci_upper=np.nan))


MISTAKES = [
    ("DeconvKDE", "support", lambda x: np.append(x, np.inf), "support is not finite"),
    ("DeconvKDE", "support", lambda x: x[::-1], "not sorted"),
    ("DeconvKDE", "summary", lambda text: f"{text} nan", "shows NaN"),
    ("DeconvKDE", "get_prediction", no_interval, "intervals are not finite"),
    ("DeconvKDE", "density", lambda f: f - 0.01, "negative"),
    ("DeconvKDE", "evaluate", lambda f: 1.2 * f, "mass is"),
    ("DeconvKDE", "posterior_mean", lambda x: x * np.nan, "posterior means"),
    ("DeconvCDF", "cdf", lambda p: 1.01 * p, "not increasing"),
    ("DeconvCDF", "quantile", lambda x: x - 3, "implausibly low"),
    ("DeconvCDF", "quantile", lambda x: x + 3, "implausibly high"),
    ("DeconvCDF", "get_quantile", no_interval, "median has no interval"),
    ("DeconvReg", "predict", lambda y: 2 * y, "leaves the range"),
    ("DeconvReg", "evaluate", lambda y: np.where(y > 0.5, y, np.nan), "missing for most"),
    # The package clips its curve, so a mistake made before that stays within the range.
    ("DeconvReg", "evaluate", lambda y: np.clip(-1000 * y, -1.2, 1.2), "far from the truth"),
    ("DeconvReg", "evaluate", lambda y: np.clip(1000 * y, -1.2, 1.2), "far from the truth"),
    ("DeconvReg", "evaluate", np.zeros_like, "far from the truth"),
    ("covariates", "posterior_mean", lambda x: x * np.nan, "groups' answers"),
    ("DeconvGLM", "params_table", lambda table: table * np.nan, "coefficients are not finite"),
    ("DeconvGLM", "fittedvalues", lambda y: y * np.inf, "fitted values"),
    ("DeconvGLM", "tvalues", np.negative, "wrong sign"),
    ("DeconvJoint", "get_corr", no_interval, "correlation is impossible"),
    ("DeconvJoint", "get_posterior", no_interval, "positions are not finite"),
]


def line_that_catches(model, name, mistake, fault):
    case = plain_case()

    def spoilt(make):
        def model(*args, **options):
            return SimpleNamespace(fit=lambda: Spoilt(make(*args, **options).fit(), name, mistake))

        return model

    with pytest.raises(checks.UnsoundError, match=fault) as caught:
        suite.CHECKS[model](
            dataclasses.replace(case, model=spoilt(case.model), built=spoilt(case.built))
        )
    return traceback.extract_tb(caught.tb)[-2].lineno


def test_each_requirement_catches_a_planted_mistake():
    for model in {mistake[0] for mistake in MISTAKES}:
        suite.CHECKS[model](plain_case())
    calls = [n for n in ast.walk(ast.parse(inspect.getsource(checks))) if isinstance(n, ast.Call)]
    required = {call.lineno for call in calls if getattr(call.func, "id", "") == "require"}
    assert {line_that_catches(*mistake) for mistake in MISTAKES} == required


@pytest.mark.parametrize(
    ("name", "mistake", "fault"),
    [
        ("summary", lambda text: f"{text}.", "another summary"),
        ("quantile", lambda x: x + 0.1, "other answers"),
        ("get_mean", lambda _: int("no"), "refuses what the fit answers"),
    ],
)
def test_a_shared_copy_that_differs_is_caught(name, mistake, fault, monkeypatch):
    load = ds.load
    monkeypatch.setattr(ds, "load", lambda path: Spoilt(load(path), name, mistake))
    with pytest.raises(checks.UnsoundError, match=fault):
        sharing.compared(plain_case().model(ds.DeconvKDE).fit())


@pytest.mark.parametrize(
    ("name", "seed"),
    [
        ("DeconvCDF", 56),
        ("DeconvCDF", 65),
        ("DeconvGLM", 67),
        ("DeconvGLM", 81),
        ("counts", 1006),
        ("transforms", 1063),
    ],
)
def test_inputs_at_the_edge_of_floating_point(name, seed):
    assert suite.outcome(name, seed) == ("sound", "")

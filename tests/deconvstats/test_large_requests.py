"""A request is refused before its memory is taken, or else is worked through in blocks."""

import tracemalloc
from functools import cache

import numpy as np
import pandas as pd
import pytest

import deconvstats as ds
from deconvstats._data import blocks

# These take no memory until they are copied.
HUGE, LONG = np.broadcast_to(0.5, 10**11), np.broadcast_to(0.5, 10**6)
ROWS = np.broadcast_to(0.5, (10**11, 2))
ERROR = ds.Normal(sd=0.4)


@cache
def fitted(name):
    rng = np.random.default_rng(0)
    x = rng.normal(size=80)
    d = pd.DataFrame({"w": rng.normal(x, 0.4), "y": rng.normal(x), "age": rng.normal(size=80)})
    models = {
        "kde": lambda: ds.DeconvKDE(d.w, ERROR),
        "cdf": lambda: ds.DeconvCDF(d.w, ERROR),
        "curve": lambda: ds.DeconvReg.from_formula("y ~ w + age", d, ERROR),
        "glm": lambda: ds.DeconvGLM.from_formula("y ~ w", d, {"w": ERROR}),
        "joint": lambda: ds.DeconvJoint(d[["w", "y"]], ERROR),
    }
    return models[name]().fit() if name in models else ds.StudentT(scale=np.ones(999), df=5)


ONE_ARGUMENT = {
    "kde": "evaluate predict get_prediction prob get_prob quantile get_quantile bw_at posterior "
    "posterior_mean get_posterior",
    "cdf": "evaluate",
    "curve": "evaluate predict get_prediction derivative get_derivative",
    "error": "cf pdf",
}
REQUESTS = [
    *(
        (name, method, (values,))
        for name, methods in ONE_ARGUMENT.items()
        for method in methods.split()
        for values in (HUGE, range(10**11))
    ),
    *(("joint", method, (ROWS,)) for method in ("evaluate", "prob", "get_prob", "get_posterior")),
    ("joint", "prob", ({"w": LONG[: 10**5], "y": LONG[: 10**5, None]},)),
    ("joint", "rvs", (10**8,)),
    ("kde", "rvs", ((10**6, 10**6),)),
    ("kde", "prob", (LONG[: 10**5], LONG[: 10**5, None])),
    ("kde", "posterior", (LONG,)),
    ("kde", "posterior_mean", (0.5, HUGE)),
    ("curve", "predict", ({"w": HUGE, "age": 0},)),
    ("curve", "predict", (0.5, HUGE)),
    ("glm", "predict", ({"w": HUGE},)),
    ("error", "rvs", ((10**9, 999),)),
    ("error", "cf", (LONG,)),
]


@pytest.mark.parametrize(("name", "method", "arguments"), REQUESTS)
def test_too_much_is_refused_before_memory_is_taken(name, method, arguments):
    ask = getattr(fitted(name), method)
    tracemalloc.start()
    with pytest.raises(ValueError, match="at most 100,000,000 are given at a time"):
        ask(*arguments)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5e6


def test_blocks_give_the_same_answers(monkeypatch):
    res, x = fitted("kde"), np.append(np.linspace(0.01, 0.99, 99), np.nan).reshape(4, 25)

    def answers():
        return [res.evaluate(x), res.quantile(x), res.rvs((4, 25), 0), res.posterior_mean(x[0])]

    whole = answers()
    monkeypatch.setattr(blocks, "BLOCK", 7)
    for got, wanted in zip(answers(), whole, strict=True):
        np.testing.assert_allclose(got, wanted, rtol=1e-12)


def test_an_sd_without_readings_is_refused():
    with pytest.raises(ValueError, match="sd is for new observations"):
        fitted("kde").posterior_mean(sd=3)

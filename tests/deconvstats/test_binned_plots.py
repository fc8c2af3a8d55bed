"""Plots of binary responses and of skewed errors show what can be compared with the fit."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import deconvstats as ds

ERROR = ds.Normal(sd=0.1)


def cohort(n):
    rng = np.random.default_rng(0)
    x = rng.normal(size=n)
    z = rng.normal(x)
    ill = 1.0 * (rng.random(n) < expit(0.3 * x + z - 2))
    return pd.DataFrame({"ill": ill, "w": rng.normal(x, 0.1), "z": z})


def glm(formula, data, **options):
    return ds.DeconvGLM.from_formula(formula, data, {"w": ERROR}, "binomial", **options).fit()


FITS = {
    "glm": lambda data: glm("ill ~ w", data),
    "glm with z": lambda data: glm("ill ~ w + z", data),
    "weighted": lambda data: glm("ill ~ w", data, weights=1 + 2 * data.ill),
    "spline": lambda data: ds.DeconvReg.from_formula("ill ~ w", data, ERROR).fit(),
    "spline with z": lambda data: ds.DeconvReg.from_formula("ill ~ w + z", data, ERROR).fit(),
    "kernel": lambda data: ds.DeconvReg(data.ill, data.w, ERROR, degree=1).fit(bw=0.1),
}


@pytest.mark.parametrize("name", FITS)
def test_shares_in_bins_lie_along_the_curve(name):
    points, curve, _ = FITS[name](cohort(9000)).chart(band=None).layers
    assert len(points.x) == 15
    assert np.abs(points.y - np.interp(points.x, curve.x, curve.y)).mean() < 0.025


def test_few_rows_are_drawn_as_they_are():
    assert set(glm("ill ~ w", cohort(150)).chart(band=None).layers[0].y) == {0, 1}


def test_binned_residuals_show_a_missing_bend():
    data = cohort(9000)
    assert np.abs(glm("ill ~ w + z", data).chart("residuals").layers[-1].y).max() < 0.15
    data["ill"] = np.random.default_rng(1).random(9000) < expit(data.w + data.w**2 - 2)
    assert glm("ill ~ w", data).chart("residuals").layers[-1].y.max() > 0.5


def test_a_fitted_error_sd_is_drawn_only_beside_the_pooled_one():
    rng = np.random.default_rng(0)
    readings = rng.lognormal(4, 1, (600, 1)) * rng.lognormal(-0.5, 1, (600, 3))
    points, pooled, fitted = ds.DeconvMLE.from_replicates(readings).fit().chart("error").layers
    assert fitted.x[[0, -1]].tolist() == pooled.x[[0, -1]].tolist()
    assert fitted.y.max() < points.y.max()

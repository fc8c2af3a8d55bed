"""The plots of `DeconvGLM`."""

from typing import Any

import numpy as np

from deconvstats._arrays import Floats, even
from deconvstats._data.checks import one_of, positive
from deconvstats._io.chart import GREY, ORANGE, Chart, Layer
from deconvstats._likelihood.sandwich import root_of
from deconvstats.results import framing
from deconvstats.sample.mismeasured import Mismeasured

#: The curve has this many points, and leaves out this share of the readings at each end.
_POINTS, _TAIL = 100, 0.01
#: The other covariates are averaged over this many rows, and at most this many rows are drawn.
_AVERAGED, _MOST_DRAWN = 400, 5000


def effect_chart(results: Any, variable: str | None, band: str | None, alpha: float) -> Chart:
    """The response against one true covariate, with the others' terms at their means."""
    model, fit = results.model, results.fit
    covariates = {each.name: each for each in model.options["covariates"]}
    if variable is not None and variable not in covariates:
        raise ValueError(f"variable must be one of {list(covariates)}, but is {variable!r}.")
    covariate: Mismeasured = covariates[variable or next(iter(covariates))]
    regressors, offset, name = model.options["regressors"], model.options["offset"], covariate.name
    sample, link, y = covariate.sample, model.family.link, model.endog
    weights = np.ones(len(y)) if sample.weights is None else sample.weights
    weights = weights if covariate.blank is None else weights * ~covariate.blank
    w, offset = sample.observed, np.zeros(len(y)) if offset is None else offset

    low, high = np.quantile(w[weights > 0], [_TAIL, 1 - _TAIL]).clip(*regressors.domain(name))
    x = even(low, high, _POINTS)
    order = np.lexsort((y, fit.fitted))
    shares = weights[order].cumsum() / weights.sum()
    rows = order[shares.searchsorted(np.arange(0.5, _AVERAGED) / _AVERAGED)]
    columns = regressors.with_values(np.tile(rows, len(x)), {name: x.repeat(len(rows))})
    columns = columns.reshape(len(x), len(rows), -1).mean(axis=1)
    shift = np.average(offset, weights=weights)
    eta = columns @ fit.params + shift

    label = "Observed"
    if type(link).__name__.lower() == "identity" and (regressors.variables.shape[1] > 1):
        held = regressors.with_values(np.arange(len(y)), {name: x[len(x) // 2]})
        y, label = y - (held @ fit.params + offset - eta[len(x) // 2]), "Adjusted"
    shown = _some(np.flatnonzero(weights > 0), w, y)
    layers = [Layer("points", w[shown], y[shown], label, GREY)]
    if results.naive_fit is None:
        layers.append(Layer("line", x, link.inverse(eta), "Naive"))
    else:
        naive = link.inverse(columns @ results.naive_fit.params + shift)
        layers.append(Layer("line", x, link.inverse(eta), "Corrected"))
        layers.append(Layer("dashed", x, naive, "Naive", ORANGE))
    chart = Chart(name, sample.response_name or "y", layers)
    if not band:
        return chart
    band = one_of(band, "band", ("pointwise", "simultaneous"))
    half = _half_widths(columns, fit.covariance, fit.freedom, alpha, band == "simultaneous")
    lower, upper = np.sort([link.inverse(eta - half), link.inverse(eta + half)], axis=0)
    label = f"{100 * (1 - alpha):g}% {band}"
    return framing.with_band(chart, Layer("band", x, lower, label, upper=upper))


def residual_chart(fitted: Floats, pearson: Floats) -> Chart:
    shown, ends = _some(np.arange(len(fitted)), fitted, pearson), np.quantile(fitted, [0, 1])
    layers = [
        Layer("points", fitted[shown], pearson[shown], "Residuals", GREY),
        Layer("dashed", ends, np.zeros(2), "", ORANGE),
    ]
    return Chart("Mean given the readings", "Pearson residual", layers)


def _some(rows: np.ndarray, x: Floats, y: Floats) -> np.ndarray:
    return rows[np.lexsort((y[rows], x[rows]))][:: len(rows) // _MOST_DRAWN + 1]


def _half_widths(
    columns: Floats, covariance: Floats, freedom: float, alpha: float, simultaneous: bool
) -> Floats:
    """A simultaneous band is Scheffé's, over the dimensions that the curve spans."""
    from scipy import stats

    errors = columns @ root_of(covariance)
    rank = max(int(np.linalg.matrix_rank(errors, rtol=1e-8)), 1) if simultaneous else 1
    # The F distribution takes no infinite degrees of freedom.
    critical = rank * stats.f.isf(positive(alpha, "alpha", below=1), rank, min(freedom, 1e9))
    return np.asarray(np.sqrt(critical) * np.linalg.norm(errors, axis=1))

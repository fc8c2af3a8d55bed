"""The plots of `DeconvGLM`."""

from dataclasses import replace
from typing import Any

import numpy as np

from deconvstats._arrays import Floats, even
from deconvstats._data.checks import one_of, positive
from deconvstats._io.chart import GREY, ORANGE, Chart, Layer
from deconvstats._likelihood.sandwich import root_of
from deconvstats.results import framing
from deconvstats.results.binned import Bins, with_shares
from deconvstats.sample.mismeasured import Mismeasured

#: The curve has this many points, and leaves out this share of the readings at each end.
_POINTS, _TAIL = 100, 0.01
#: The other covariates are averaged over this many rows, and at most this many rows are drawn.
_AVERAGED, _MOST_DRAWN = 400, 5000


def effect_design(results: Any, name: str) -> tuple[Floats, Floats, float]:
    """True values of one covariate, the design's mean columns at each, and the mean offset."""
    model = results.model
    regressors, offset = model.options["regressors"], model.options["offset"]
    w, weights = _readings(model, name)
    low, high = np.quantile(w[weights > 0], [_TAIL, 1 - _TAIL]).clip(*regressors.domain(name))
    x = even(low, high, _POINTS)
    order = np.lexsort((model.endog, results.fit.fitted))
    shares = weights[order].cumsum() / weights.sum()
    rows = order[shares.searchsorted(np.arange(0.5, _AVERAGED) / _AVERAGED)]
    columns = regressors.with_values(np.tile(rows, len(x)), {name: x.repeat(len(rows))})
    shift = 0.0 if offset is None else float(np.average(offset, weights=weights))
    return x, columns.reshape(len(x), len(rows), -1).mean(axis=1), shift


def _readings(model: Any, name: str) -> tuple[Floats, Floats]:
    """Those of one covariate, and their weights."""
    covariate: Mismeasured = next(c for c in model.options["covariates"] if c.name == name)
    sample = covariate.sample
    weights = np.ones(len(sample.observed)) if sample.weights is None else sample.weights
    return sample.observed, weights if covariate.blank is None else weights * ~covariate.blank


def _with_rows(chart: Chart, results: Any, name: str, x: float, eta: float) -> Chart:
    """A linear model's rows are moved to the curve's covariates, which give `eta` at `x`."""
    model, label, shift = results.model, "Observed", None
    regressors, offset, y = model.options["regressors"], model.options["offset"], model.endog
    if regressors.variables.shape[1] > 1 or offset is not None:
        held = regressors.with_values(np.arange(len(y)), {name: x}) @ results.fit.params
        shift = held + (0.0 if offset is None else offset) - eta
        if type(model.family.link).__name__.lower() == "identity":
            y, label = y - shift, "Adjusted"
    w, weights = _readings(model, name)
    shown = _some(np.flatnonzero(weights > 0), w, y)
    chart = replace(chart, layers=[Layer("points", w[shown], y[shown], label, GREY), *chart.layers])
    return with_shares(chart, w, model.endog, weights, shift, model.family.link.inverse)


def effect_chart(results: Any, variable: str | None, band: str | None, alpha: float) -> Chart:
    """The response against one true covariate, with the others' terms at their means."""
    model, fit, link = results.model, results.fit, results.model.family.link
    names = [each.name for each in model.options["covariates"]]
    if variable is not None and variable not in names:
        raise ValueError(f"variable must be one of {names}, but is {variable!r}.")
    name = variable or names[0]
    kept = results.kept.get("effects", {}).get(name)
    x, columns, shift = kept or effect_design(results, name)
    eta = columns @ fit.params + shift
    layers = []
    if results.naive_fit is None:
        layers.append(Layer("line", x, link.inverse(eta), "Naive"))
    else:
        naive = link.inverse(columns @ results.naive_fit.params + shift)
        layers.append(Layer("line", x, link.inverse(eta), "Corrected"))
        layers.append(Layer("dashed", x, naive, "Naive", ORANGE))
    chart = Chart(name, model.sample.response_name or "y", layers)
    if not kept:
        chart = _with_rows(chart, results, name, x[len(x) // 2], eta[len(x) // 2])
    if not band:
        return chart
    band = one_of(band, "band", ("pointwise", "simultaneous"))
    half = _half_widths(columns, fit.covariance, fit.freedom, alpha, band == "simultaneous")
    lower, upper = np.sort([link.inverse(eta - half), link.inverse(eta + half)], axis=0)
    label = f"{100 * (1 - alpha):g}% {band}"
    return framing.with_band(chart, Layer("band", x, lower, label, upper=upper))


def residual_chart(fitted: Floats, pearson: Floats, weights: Floats | None) -> Chart:
    shown, ends = _some(np.arange(len(fitted)), fitted, pearson), np.quantile(fitted, [0, 1])
    layers = [
        Layer("points", fitted[shown], pearson[shown], "Residuals", GREY),
        Layer("dashed", ends, np.zeros(2), "", ORANGE),
    ]
    if (bins := Bins(fitted, weights)).enough:
        layers.append(Layer("points", bins.x, bins.means(pearson[bins.rows]), "Means in bins"))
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

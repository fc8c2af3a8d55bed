"""The spread of X that covariates leave: its variance at each row's own, averaged over the rows."""

import numpy as np

from deconvstats._arrays import Floats
from deconvstats._data.scale import Scale
from deconvstats._likelihood.covariates.fit import ConditionalFit, Shape
from deconvstats.results.moments import Spread, middle_cell, moments_of
from deconvstats.sample import Sample

#: A shape's rows are pooled into at most this many bands of their log spread. Even where the spread
#: varies a hundredfold, a band then spans a tenth of it.
_BANDS = 48


def residual_spread(fit: ConditionalFit, sample: Sample) -> Spread:
    assert sample.covariates is not None
    matrix, scale = sample.covariates.matrix, sample.scale
    basis, weights = fit.basis(matrix), sample.weights
    weights = np.ones(len(basis)) if weights is None else weights / weights.max()
    blend = fit.groups.blend(fit.groups.pattern(matrix), basis @ fit.location[0]) * weights
    shares, spreads = [], []
    for shape, own in zip(fit.shapes, blend, strict=True):
        if (rows := np.flatnonzero(own)).size:
            centres, totals = _bands(fit, shape, basis[rows], own[rows], scale)
            shares += list(totals / weights.sum())
            spreads += [_spread_at(fit, shape, centre, scale) for centre in centres]
    sds, cells, kurtosis = (np.array(each) for each in zip(*spreads, strict=True))
    unit = sds.max()  # So that no square overflows.
    return Spread(
        unit * np.sqrt(shares @ (sds / unit) ** 2),
        float(unit * np.sqrt(shares @ (cells / unit) ** 2)),
        float(shares @ kurtosis),
    )


def _bands(
    fit: ConditionalFit, shape: Shape, basis: Floats, weights: Floats, scale: Scale
) -> tuple[Floats, Floats]:
    """The mean row and the weight of each band."""
    shift, stretch = (each[0] for each in fit.placed(basis, shape, slice(1)))
    ends = shape.fit.estimate.quantile(np.array([0.02, 0.98]))
    low, high = (_in_own_units(fit, end, shift, stretch, scale) for end in ends)
    width = np.log(high - low + 1e-300)
    band = np.rint((width - width.min()) * (_BANDS / max(np.ptp(width), 1.0))).astype(np.intp)
    totals = np.asarray(np.bincount(band, weights), np.float64)
    sums = np.array([np.bincount(band, weights * column) for column in basis.T]).T
    return sums[totals > 0] / totals[totals > 0, None], totals[totals > 0]


def _spread_at(fit: ConditionalFit, shape: Shape, row: Floats, scale: Scale) -> Spread:
    masses, (shift, stretch) = shape.fit.masses, fit.placed(row[None], shape)
    e = np.hstack([np.broadcast_to(masses.centres, masses.cells.shape), masses.places])
    x = _in_own_units(fit, e, shift, stretch, scale)
    for place, value in shape.pins.T:
        x[e == place] = scale.inverse(np.array([value]))[0]
    cell = _in_own_units(fit, middle_cell(shape.fit.estimate), shift[0], stretch[0], scale)
    _, sds, kurtosis = moments_of(x, np.hstack([masses.cells, masses.shares]), cell[0])
    return Spread(sds[1:], float(cell[1] - cell[0]), kurtosis)


def _in_own_units(
    fit: ConditionalFit, e: float | Floats, shift: Floats, stretch: Floats, scale: Scale
) -> Floats:
    return scale.inverse(fit.form.to_x(e, shift, stretch).clip(*fit.form.bounds))

"""One variable of a joint fit, put on cells as if it had been fitted alone."""

from functools import partial

import numpy as np
from scipy import special

from deconvstats._arrays import Floats, even
from deconvstats._likelihood.fit import LikelihoodFit
from deconvstats._likelihood.joint.fit import JointFit
from deconvstats._likelihood.joint.mixtures import Mixtures
from deconvstats._likelihood.joint.plausible import PlausibleValues, correction_factors
from deconvstats._likelihood.masses import Masses

# With these the density is within 0.1% of the mixture's.
_CELLS = 256
# Cells reach this many sds past every component and every draw.
_REACH = 6.0
# The rows check the CDF at these levels, which are as close as errors let them resolve.
_CHECKED = special.ndtr(even(-2.0, 2.0, 9))


def marginal_fit(fit: JointFit, plausible: PlausibleValues, k: int) -> LikelihoodFit:
    which = np.array([k])
    estimate = fit.estimate.of_variables(which)
    sd = float(estimate.cov()[0, 0]) ** 0.5
    means = fit.draws(lambda each: each.mean()[:, k])
    sds = np.sqrt(fit.draws(lambda each: each.cov()[:, k, k]).clip((sd / 1000) ** 2))
    edges = _edges(estimate, (means - _REACH * sds).min(), (means + _REACH * sds).max())
    # Roots of masses extrapolate to masses, though only their shapes are kept.
    shapes = fit.draws(lambda each: np.sqrt(_cells(each.of_variables(which), edges))) ** 2
    own = _cells(estimate, edges)
    shapes *= _tilts(own, edges, plausible, k)
    cells = np.array([own, *map(partial(_placed, edges), shapes, means, sds)])
    cells /= cells.sum(axis=1, keepdims=True)
    edges = fit.centre[k] + fit.unit[k] * edges
    no_atoms = np.empty((len(cells), 0))
    masses = Masses(edges, np.zeros(_CELLS, bool), cells, no_atoms, no_atoms)
    numbers = fit.model_numbers.copy()
    numbers[:, 4:6] = np.nan  # The likelihoods are those of all the variables.
    return LikelihoodFit(
        masses=masses,
        draw_weights=np.full(len(sds), 1 / len(sds)),
        sd_cuts=np.empty(0),
        selection=np.ones((1, _CELLS)),
        bulk=(float(edges[0]), float(edges[-1])),
        scale=sd * float(fit.unit[k]),
        effective_rows=fit.effective_rows,
        model_names=fit.model_names,
        model_numbers=numbers,
        origin=fit.identity,
    )


def _edges(estimate: Mixtures, low: float, high: float) -> Floats:
    """Smoothly spaced, and close wherever a component is."""
    means, sds = estimate.means, np.sqrt(estimate.covs[:, 0])
    low, high = min(low, (means - _REACH * sds).min()), max(high, (means + _REACH * sds).max())
    shares, widths = np.sqrt(estimate.weights), 2 * sds

    def number(x: Floats) -> Floats:
        return np.asarray(shares @ np.arcsinh((x - means) / widths))

    knots = np.append(means + widths * np.sinh(even(-24, 24, 385)), [low, high])
    knots = np.unique(knots.clip(low, high))
    numbers = number(knots)
    wanted = even(numbers[0], numbers[-1], _CELLS + 1)
    edges = np.interp(wanted, numbers, knots)
    return np.asarray(
        edges - (number(edges) - wanted) / (shares @ (1 / np.hypot(widths, edges - means)))
    )


def _cells(mixtures: Mixtures, edges: Floats) -> Floats:
    z = (edges - mixtures.means) / np.sqrt(mixtures.covs[..., 0])
    # Measured from the nearer tail, in which nothing cancels.
    each = np.diff(np.copysign(special.ndtr(-np.abs(z)), -z)) + np.diff(np.signbit(-z))
    return np.asarray(np.einsum("...k,...kc->...c", mixtures.weights, each).clip(0.0))


def _tilts(cells: Floats, edges: Floats, plausible: PlausibleValues, k: int) -> Floats:
    """Factors, draws by cells, that give the shapes room for the bias that the rows show."""
    below = np.append(0.0, cells.cumsum())
    cuts, ends = np.interp(_CHECKED, below, edges), np.full((2, len(plausible.values)), np.inf)
    ends[0], moved = -np.inf, []
    for cut, level in zip(cuts, _CHECKED, strict=True):
        ends[1, k] = cut
        moved.append(plausible.corrected(ends[0], ends[1], level)[0])
    levels = np.concatenate([[0.0], _CHECKED, [1.0]])
    ratios = (np.diff([0.0, *moved, 1.0]) / np.diff(levels)).clip(0.5, 2.0)
    tilt = np.interp(below[:-1] + cells / 2, (levels[1:] + levels[:-1]) / 2, np.log(ratios))
    return np.asarray(np.exp(np.outer(correction_factors(), tilt)))


def _placed(edges: Floats, cells: Floats, mean: float, sd: float) -> Floats:
    """The same shape, with this mean and this sd."""
    centres, cells = (edges[1:] + edges[:-1]) / 2, cells / cells.sum()
    own = cells @ centres
    before = own + (edges - mean) * (np.sqrt(cells @ (centres - own) ** 2) / sd)
    below = np.interp(before, edges, np.append(0.0, cells.cumsum()))
    return np.diff(np.concatenate([[0.0], below[1:-1], [1.0]])).clip(0.0)

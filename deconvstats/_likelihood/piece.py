"""One segment's distribution: the average of the models, or a bump over a few stray rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy import special

from deconvstats._arrays import Floats, even
from deconvstats._likelihood.averaging import Average
from deconvstats._likelihood.constants import (
    COARSE_STEP,
    DRAWS,
    HIDDEN_PEAK_COST,
    NULL_REACH,
    SPIKE_INTERVAL_ODDS,
    TAIL_REACH,
    TAIL_ROWS,
)
from deconvstats._likelihood.counts import CountModel
from deconvstats._likelihood.covariates.residuals import ResidualError
from deconvstats._likelihood.covariates.rows import RowModel
from deconvstats._likelihood.grid import Grid
from deconvstats._likelihood.hidden import has_hidden_peak, with_open_tails
from deconvstats._likelihood.ladder import Weighed, over_errors
from deconvstats._likelihood.observation import BinnedModel
from deconvstats._likelihood.problem import Places, Problem
from deconvstats._likelihood.ripples import rippled
from deconvstats._likelihood.search import candidates
from deconvstats._likelihood.segments import Segment
from deconvstats._likelihood.strata import Stratum
from deconvstats._likelihood.survey import design_changes
from deconvstats.errors.count_base import Counts
from deconvstats.errors.level_mean import LevelMean
from deconvstats.errors.unknown import UnknownError
from deconvstats.priors import DEFAULT, Mixtures, SinglePeaks
from deconvstats.priors.atoms import Atoms
from deconvstats.priors.base import PriorFamily
from deconvstats.priors.dependence import Dependence
from deconvstats.priors.layer import Layer
from deconvstats.priors.other_scale import OtherScale
from deconvstats.priors.power import PowerNormal

#: An atom with less is absent from the estimate. The second is the largest sd of one row's share.
_NO_SHARE, _SHARE_SD = 1e-6, 0.5


@dataclass(frozen=True, eq=False)
class Piece:
    """The arrays have a row for the estimate, and then one for each draw."""

    edges: Floats
    cells: Floats
    places: Floats
    shares: Floats
    #: The effective number of rows.
    size: float
    #: What each draw weighs in the estimate.
    draw_weights: Floats = field(default_factory=lambda: np.full(DRAWS, 1 / DRAWS))
    #: P(stratum of the sd | X) on the cells and atoms, by the stratum's number. Empty if constant.
    selection: dict[int, Floats] = field(default_factory=dict)
    models: list[dict[str, Any]] = field(default_factory=list)
    #: The likelihood ratio statistic of the leading model against a constant X.
    heterogeneity: float = 0.0
    #: Under an unknown error, that of each model.
    rungs: Weighed = field(default_factory=list)

    def floored(self, at: float) -> "Piece":
        """With all mass below an atom moved to it. Readings that stop there cannot tell."""
        cut = int(self.edges.searchsorted(at, "right")) - 1
        if not (0 <= cut < len(self.edges) - 10 and (self.places[0] == at).any()):
            return self
        cells, shares = self.cells[:, cut:].copy(), self.shares.copy()
        cells[:, 0] *= (self.edges[cut + 1] - at) / (self.edges[cut + 1] - self.edges[cut])
        edges, atom = np.append(at, self.edges[cut + 1 :]), np.argmax(self.places[0] == at)
        below = self.cells.sum(axis=1) - cells.sum(axis=1)
        # A tail within a share's standard error is no evidence of an atom, so it is folded back.
        if shares[0, atom] < _NO_SHARE and below[0] < _SHARE_SD / self.size**0.5:
            mirrored = np.interp(
                2 * at - edges[:-1], self.edges, np.append(0, self.cells[0].cumsum())
            )
            cells[0] -= np.diff(mirrored, append=0)
            below[0] = 0
        shares[:, atom] += below
        return replace(
            self,
            edges=edges,
            cells=cells,
            places=np.maximum(self.places, at),
            shares=shares,
            selection={number: row[cut:] for number, row in self.selection.items()},
        )


def bump(segment: Segment, scale: float, null: float | None = None) -> Piece:
    """A normal curve over a few isolated observations, less those that may be `null`."""
    first, last = np.clip(segment.deciles[[0, -1]], *segment.limits)
    centre = first / 2 + last / 2
    width = max(scale, segment.typical_sd, (last - first) / 3, segment.finest)
    start, stop = np.clip([centre - 4 * width, centre + 4 * width], *segment.limits)
    edges, nothing = even(start, stop, 17).clip(start, stop), np.empty((DRAWS + 1, 0))
    mass = np.diff(special.ndtr((edges - centre) / width))
    cells = np.tile(mass / mass.sum(), (DRAWS + 1, 1))
    if null is None or not segment.walls[0] < null <= segment.walls[1]:
        return Piece(edges, cells, nothing, nothing, segment.sketch.total)
    near = np.abs(segment.sketch.values - null) <= NULL_REACH * segment.sd_at(null)
    share = 0.999 * np.average(near, weights=segment.sketch.weights)
    place, shares = np.full((DRAWS + 1, 1), null), np.full((DRAWS + 1, 1), share)
    return Piece(edges, cells * (1 - share), place, shares, segment.sketch.total)


def averaged(
    segment: Segment,
    grid: Grid,
    strata: list[Stratum],
    priors: Sequence[PriorFamily],
    null: float | None = None,
    for_shares: bool = False,
) -> Piece:
    model, problem = posed(segment, grid, strata, null)
    priors = [*priors, *_suggested(segment, grid, priors)]
    rungs: Weighed = []
    limits = np.subtract(segment.sample.recording.ends, segment.sample.error.mean)
    hidden = for_shares and np.isfinite(limits).any()
    if isinstance(segment.sample.error, UnknownError):
        average, model, rungs = over_errors(segment, grid, model, problem, priors)
    else:
        fits = candidates(problem, priors)
        for fit in fits if hidden else []:
            # One that was given up as hopeless must not gain on the leader.
            costly = has_hidden_peak(fit.mass, grid.edges, limits) or not fit.mode.converged
            fit.score -= HIDDEN_PEAK_COST * costly
        fits += rippled(fits) if for_shares else []
        average = Average.of(fits, spike_odds=SPIKE_INTERVAL_ODDS if for_shares else 1.0)
    joint, size = average.estimate, len(grid.edges) - 1
    by_design = design_changes(segment, model.likelihood, model.centres, joint)
    draws = list(average.draws(np.vstack([model.error_changes(joint), by_design])))
    masses = np.vstack([joint.sum(axis=0), *(each for *_, each in draws)])
    owner = np.concatenate([np.full(len(theta), k) for k, theta, _ in draws])

    # The draws keep a spike at an unknown place as the atom that it is.
    places, shares = np.zeros((2, DRAWS + 1, 0))
    for k, theta, _ in draws:
        fit, rows = average.fits[k], 1 + np.flatnonzero(owner == k)
        if fit.layers and isinstance(atoms := fit.layers[0], Atoms) and len(atoms.places):
            at, share, shared = atoms.free(theta[:, fit.of_layer(0)])
            at = at / rungs[k][0].stretch if rungs else at
            more = ((0, 0), (0, max(at.shape[1] - places.shape[1], 0)))
            places, shares = np.pad(places, more), np.pad(shares, more)
            places[rows, : at.shape[1]], shares[rows, : at.shape[1]] = at, share
            masses[rows, :size] = np.maximum(masses[rows, :size] - shared, 0.0)
    places = np.clip(grid.standard.centre + grid.standard.scale * places, *grid.edges[[0, -1]])
    if segment.sketch.total < TAIL_ROWS:
        masses[0, :size] = _drawn_in(masses[0, :size], segment, grid)
    if hidden:
        sds = np.array([segment.sd_at(x) for x in limits.clip(*grid.edges[[0, -1]])])
        masses[1:, :size] = with_open_tails(masses[1:, :size], grid.edges, limits, sds)
    masses += model.stray_mass(joint)
    used = np.append(np.ones(size, bool), masses[:, size:].any(axis=0))
    used[size + np.array(list(problem.places.certain), np.intp)] = True
    shares = np.hstack([masses[:, used][:, size:], shares])
    places = np.hstack([np.tile(model.centres[used][size:], (DRAWS + 1, 1)), places])
    total = masses[:, :size].sum(axis=1, keepdims=True) + shares.sum(axis=1, keepdims=True)

    selection = {}
    if model.dependent:
        chance = (joint + 1e-300) / (joint + 1e-300).sum(axis=0)
        states = np.append(model.centres[:size], places[0])
        for number, row in zip(model.numbers.tolist(), chance, strict=True):
            selection[number] = np.interp(states, model.centres[:size], row[:size])
            selection[number][size : used.sum()] = row[used][size:]
    weights = (average.weights / np.maximum(np.bincount(owner, minlength=len(average.fits)), 1))[
        owner
    ]
    likelihood = replace(average.fits[0].likelihood, matrix=model.likelihood.matrix)
    return Piece(
        grid.edges,
        masses[:, :size] / total,
        places,
        shares / total,
        sum(stratum.counts.sum() for stratum in strata),
        (weights + 1e-9) / (weights + 1e-9).sum(),
        selection,
        _described(average, float(likelihood(joint.ravel())), rungs),
        _heterogeneity(average, size),
        rungs,
    )


def _drawn_in(mass: Floats, segment: Segment, grid: Grid) -> Floats:
    """The estimate, with less mass far past the data, in the user's units.

    With few rows, the widest shapes give the average a tail that no one of the likely shapes has.
    A transform can stretch it to many times the largest value. The draws keep it.
    """
    scale, standard = segment.sample.scale, grid.standard
    reach = np.array([-1, 1]) * max(standard.scale, segment.typical_sd) + standard.centre
    low, high = np.sort(
        scale.inverse(np.clip([*segment.deciles[[0, -1]], *reach], *segment.limits))
    )[[0, -1]]
    x = scale.inverse(grid.edges[1:] / 2 + grid.edges[:-1] / 2)
    past = np.minimum(np.abs(x - x.clip(low, high)) / (TAIL_REACH * (high - low) + 1e-300), 9.0)
    kept = mass * np.exp(-(past**2) / 2)
    return np.asarray(kept * (mass.sum() / (kept.sum() + 1e-300)))


def _heterogeneity(average: Average, cells: int) -> float:
    fit = average.fits[average.weights.argmax()]
    constant = np.log(fit.likelihood.matrix[:cells]) @ fit.likelihood.counts
    # The best constant lies between the cells' centres, on a parabola.
    left, top, right = np.pad(constant, 1, "reflect")[constant.argmax() + np.arange(3)]
    return float(2 * (fit.llf - top - (left - right) ** 2 / (8 * (2 * top - left - right) + 1e-9)))


def _suggested(segment: Segment, grid: Grid, priors: Sequence[PriorFamily]) -> list[PriorFamily]:
    """Shapes that repeated readings point to, unless the user has chosen the priors."""
    error, inverse = segment.sample.error, segment.sample.scale.inverse
    if isinstance(error, ResidualError) and error.residuals.form.limits == (0, np.inf):
        error = error.residuals.readings.sample.error  # Covariates then only scale X.
    if not isinstance(error, LevelMean) or not error.multiplies or tuple(priors) != DEFAULT:
        return []
    # Most subjects may read zero.
    typical = inverse(np.array([grid.standard.centre, grid.standard.centre + grid.standard.scale]))
    ratios = inverse(grid.edges) / max(typical[0], typical[1] / 10)
    if error.power is not None:
        return [PowerNormal(ratios, *error.power.tolist())]
    name = segment.sample.scale.name
    return [OtherScale(ratios, not name, (SinglePeaks(), Mixtures()))] if name != "custom" else []


def posed(
    segment: Segment, grid: Grid, strata: list[Stratum], null: float | None = None
) -> tuple[BinnedModel, Problem]:
    """The segment's likelihood, with the atoms and layers that its priors may need."""
    sample, (low, high) = segment.sample, segment.walls
    exact = sample.recording.exact
    certain = [
        x for x in dict.fromkeys((exact, null, *segment.piles)) if x is not None and low < x <= high
    ]
    bounds = [
        float(end) for end, known in zip(grid.edges[[0, -1]], grid.bounded, strict=True) if known
    ]
    zero = [0.0] * bool(grid.edges[0] < 0 < grid.edges[-1] and not sample.scale.name)
    atoms = list(dict.fromkeys([*certain, *bounds, *zero]))
    if isinstance(sample.error, ResidualError) and not sample.error.residuals.plain:
        model: BinnedModel = RowModel(segment, strata, grid.edges, np.array(atoms))
    else:
        kind = CountModel if isinstance(sample.error, Counts) else BinnedModel
        model = kind(sample.error, strata, grid.edges, np.array(atoms), sample.dependent)
    places = Places(
        grid.standardised(np.array(atoms)),
        dict.fromkeys(range(len(certain)), 0.3),
        [atoms.index(bound) for bound in bounds if bound not in certain],
        atoms.index(0.0) if zero and 0.0 not in certain else None,
        {atoms.index(at): share for at, share in model.piles().items() if at in bounds},
        atoms.index(null) if null in certain and null != exact else None,
        certain == [exact] and null is None and sample.recording.zeros_in_doubt,
        sample.recording.own_zeros,
    )
    layers: list[Layer] = []
    if model.dependent:
        places_of_x, rows = grid.standardised(model.centres), model.likelihood.nobs
        layers.append(Dependence(places_of_x, model.sds, model.shares, rows))
    sd = sample.error.sd_at(model.centres[: len(grid.edges) - 1], segment.sds[0])
    sd = sd / grid.standard.scale
    step = sample.recording.rounding.usual(np.array([grid.standard.centre])) / grid.standard.scale
    coarse = bool(step[0] > COARSE_STEP * np.median(sd))
    return model, Problem(model.likelihood, grid.cells, sd, places, layers, segment.crowded, coarse)


def _described(average: Average, llf: float, rungs: Weighed) -> list[dict[str, Any]]:
    """Log likelihoods are measured from `llf`, that of the average."""
    return [
        {
            "model": f"{fit.name}; {rungs[k][0]}" if rungs else fit.name,
            "parameters": len(fit.mode.theta),
            "weight": weight,
            "interval_weight": draw_weight,
            "llf": fit.llf - llf,
            "log_evidence": fit.mode.log_evidence - llf,
            "converged": fit.mode.converged,
        }
        for k, (fit, weight, draw_weight) in enumerate(
            zip(average.fits, average.weights, average.draw_weights, strict=True)
        )
    ]

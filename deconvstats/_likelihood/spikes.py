"""Priors fitted again beside the spikes that the smooth ones hint at."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from deconvstats._arrays import Floats, Mask
from deconvstats._likelihood import constants as tuned
from deconvstats._likelihood.candidate import Candidate, Candidates
from deconvstats._likelihood.problem import Problem
from deconvstats.priors.atoms import LOG_ODDS_SD, Atoms, sharp_peaks, sharpness
from deconvstats.priors.base import Cells, PriorFamily
from deconvstats.priors.slabs import CentredSlabs


def add_spiked(
    problem: Problem, priors: Sequence[PriorFamily], smooth: Candidates, closest: Candidate
) -> None:
    """`closest` is the smooth fit that follows the data best."""
    centred = [family for family in priors if isinstance(family, CentredSlabs)]
    peaks = _suspects(problem, smooth, closest)
    slabs = [family for family in priors if family.beside_spikes]
    if not (peaks and slabs):
        return
    # A blunt peak only may hide a spike, and the simplest slab will show that in the intervals.
    # On a bound, a wide error blunts any spike, and a slab of the wrong skew takes from its share.
    if all(
        _bound_near(problem, place) is None
        and sharpness(problem.cells, closest.mass, problem.sd, place) < tuned.SHARP
        for place in peaks
    ):
        slabs = slabs[:1]
    # A smooth shape that is bent around one spike often grows a false peak elsewhere.
    surest = dict(
        [max(peaks.items(), key=lambda p: (_bound_near(problem, p[0]) is not None, p[1]))]
    )
    for tried in [surest, peaks] if len(peaks) > 1 else [peaks]:
        spiked = _spiked(problem, slabs, centred, smooth, closest.mass, tried)
        smooth.fits += spiked
        leader = max(smooth.fits, key=lambda fit: fit.score)
        smooth.best = max(smooth.best, leader.score)
        if leader in spiked and leader.shortfall < tuned.ADEQUATE:
            break


def _suspects(problem: Problem, smooth: Candidates, closest: Candidate) -> dict[float, float]:
    """The places that may hold a spike, each with a first guess at its share."""
    places, centres, peaks = problem.places, problem.cells.centres, {}
    if smooth.nobs > tuned.SPIKE_ROWS:
        for place, share in sharp_peaks(problem.cells, closest.mass, problem.sd).items():
            if smooth.room(closest, int(np.abs(centres - place).argmin())) > tuned.BOUND_SHARE:
                peaks[place] = share
        for k, share in places.piles.items():
            if k not in places.certain:
                peaks.setdefault(float(places.values[k]), share)
    for k in places.bounds:
        place = float(places.values[k])
        share = float(closest.mass[np.abs(centres - place) < problem.sd].sum())
        if share > tuned.NEAR_BOUND and all(_bound_near(problem, peak) != k for peak in peaks):
            peaks[place] = share / 2
    return peaks


def _near(problem: Problem, place: float) -> Mask:
    """The known places that a peak may stand for."""
    sd = np.interp(place, problem.cells.centres, problem.sd)
    return np.asarray(np.abs(problem.places.values - place) < sd / 2)


def _bound_near(problem: Problem, place: float) -> int | None:
    return next((k for k in problem.places.bounds if _near(problem, place)[k]), None)


def add_beside_nulls(
    search: Candidates,
    centred: Sequence[PriorFamily],
    others: Sequence[PriorFamily],
    enough: float = math.inf,
) -> None:
    """Where most rows are null, the others' centre and spread come from the centred slabs.

    The others are spared if a slab fits, and its score is `enough`.
    """
    search.add(centred)
    if search.fits:
        best, atoms = max(search.fits, key=lambda fit: fit.score), search.layers[0]
        assert isinstance(atoms, Atoms)
        if best.score > enough and best.shortfall < tuned.NOT_WORTH_MORE:
            return
        if atoms.shares(best.mode.theta[None, best.of_layer(0)])[0, -1] < 1 - tuned.NULL_SHARE:
            search.cells = _measured_from(replace(search.cells, null=None), best.mass)
    search.add(others)


def _spiked(
    problem: Problem,
    priors: Sequence[PriorFamily],
    centred: Sequence[PriorFamily],
    smooth: Candidates,
    mass: Floats,
    peaks: dict[float, float],
) -> list[Candidate]:
    places, known, free = problem.places, {}, {}
    for place, share in peaks.items():
        if (bound := _bound_near(problem, place)) is not None:
            known[bound] = share
        elif not _near(problem, place)[list(places.certain)].any():
            free[place] = share
    if not (known or free):
        return []
    cells = _beside(problem, mass, peaks)
    log_odds = math.log(tuned.SPIKE_ODDS if free else tuned.BOUND_ODDS)
    atoms = problem.atoms(known, free)
    search = Candidates(problem.likelihood, cells, [atoms, *problem.layers], log_odds, smooth.best)
    search.starts[1:] = smooth.starts[len(smooth.starts) - len(problem.layers) :]
    for family in priors:
        search.add([family])
        best = max(search.fits, key=lambda fit: fit.score)
        # The smooth fits already vary the shape, so a slab that fits will do. But the share on a
        # bound depends on the shape next to it.
        if family is priors[0]:
            enough = best.score >= smooth.best and best.shortfall < tuned.ADEQUATE and bool(free)
        else:
            enough = best.shortfall < tuned.NOT_WORTH_MORE
        if enough or search.nobs < tuned.SLAB_ROWS:
            break
    if free and problem.coarse and best.llf < max(fit.llf for fit in smooth.fits):
        lead = max(best.score - smooth.best, 0.0)
        for fit in search.fits:
            fit.score -= lead
    least = _least_shares(best, atoms)
    clear = best.score > smooth.best + tuned.SPIKE_LEAD * max(len(free), 1)
    for fit in search.fits:
        fit.tentative = not (clear or (not free and least.min() > tuned.BOUND_SHARE))
    spike = len(atoms.known)
    if places.zero is None or not free or least[spike] < tuned.NULL_SHARE:
        return search.fits

    # The largest spike again, at exactly zero. The evidence says whether that is where it is.
    del free[next(iter(free))]
    at_zero = problem.atoms(known | {places.zero: 0.5}, free)
    null = Candidates(problem.likelihood, cells, [at_zero, *problem.layers], log_odds, search.best)
    for fit in sorted(search.fits, key=lambda fit: -fit.score)[:2]:
        start = np.delete(fit.mode.theta, fit.prior.size + atoms.count)
        null.fits.append(Candidate(null, fit.prior, start))
    around = Candidates(problem.likelihood, problem.beside(places.zero), null.layers, log_odds)
    around.starts = [
        null.fits[0].mode.theta[null.fits[0].of_layer(k)] for k in range(len(null.layers))
    ]
    around.best = max(fit.score for fit in [best, *null.fits])
    # Few effects can fix only simple shapes, and many have led the fits above to theirs.
    add_beside_nulls(around, centred, priors[:2], around.best + tuned.SLAB_LEAD)
    nulls = null.fits + around.fits
    clear = max(fit.score for fit in nulls) > smooth.best + tuned.NULL_LEAD
    for fit in nulls:
        fit.tentative = not clear
    return search.fits + nulls


def _least_shares(fit: Candidate, atoms: Atoms) -> Floats:
    """Each spike's share, with its log odds two posterior sds lower."""
    own = fit.of_layer(0)
    sd = np.linalg.norm(fit.mode.root[:, own], axis=0)[: atoms.count]
    shares = atoms.shares(fit.mode.theta[None, own])[0, :-1]
    odds = shares * np.exp(-2 * LOG_ODDS_SD * sd)
    return np.asarray(odds / (odds + 1 - shares))


def _beside(problem: Problem, mass: Floats, peaks: dict[float, float]) -> Cells:
    """The cells, measured from the centre and in the sd of what is not in the peaks."""
    cells, density = problem.cells, mass / problem.cells.widths
    near = (np.abs(cells.centres - np.array(list(peaks))[:, None]) < 0.75 * problem.sd).any(axis=0)
    if near.all():
        return cells
    rest = (
        np.interp(cells.centres, cells.centres[~near], density[~near]) * cells.widths + 1e-12 * mass
    )
    return _measured_from(cells, rest)


def _measured_from(cells: Cells, mass: Floats) -> Cells:
    centre = np.average(cells.centres, weights=mass)
    scale = max(math.sqrt(np.average((cells.centres - centre) ** 2, weights=mass)), cells.noise)
    return replace(cells, edges=(cells.edges - centre) / scale, noise=cells.noise / scale)

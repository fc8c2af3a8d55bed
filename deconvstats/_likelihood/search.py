"""Which priors are fitted: the smooth ones, then the same beside any spikes that they hint at."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from deconvstats._arrays import Floats
from deconvstats._likelihood import constants as tuned
from deconvstats._likelihood.candidate import Candidate, Candidates
from deconvstats._likelihood.problem import Problem
from deconvstats._likelihood.spikes import add_beside_nulls, add_spiked
from deconvstats.priors.base import PriorFamily
from deconvstats.priors.dependence import Dependence
from deconvstats.priors.normal import VagueShape
from deconvstats.priors.slabs import CentredSlabs


def candidates(problem: Problem, priors: Sequence[PriorFamily]) -> list[Candidate]:
    """The fits, made again with fewer rows' worth of counts if none of them explains those."""
    fits = _either_way(problem, priors)
    if (factor := misfit_factor(problem, fits)) == 1:
        return fits
    return _either_way(replace(problem, likelihood=problem.likelihood.tempered(factor)), priors)


def _either_way(problem: Problem, priors: Sequence[PriorFamily]) -> list[Candidate]:
    """With an atom that is in doubt, and without it."""
    fits = fitted(problem, priors)
    if not problem.places.doubted:
        return fits
    without = replace(problem, places=replace(problem.places, certain={}))
    log_odds = math.log(tuned.CENSORED_ODDS)
    others = fitted(without, priors, max(fit.score for fit in fits) - log_odds)
    for fit in others:
        fit.score += log_odds
    # Where censoring or rounding is the likelier cause, only the intervals allow for an atom.
    censored = max(fit.score for fit in others if not fit.tentative)
    if censored > max(fit.score for fit in fits) and not problem.places.own_zeros:
        for fit in fits:
            fit.tentative = True
    return fits + others


def misfit_factor(problem: Problem, fits: list[Candidate]) -> float:
    """If no shape explains the counts, the rest is noise that the observation model does not know.

    A shape would then be bent to fit it, with false confidence. So, as in quasi-likelihood, the
    counts are to be scaled down by this factor, which follows their dispersion.
    """
    closest = max(fits, key=lambda fit: fit.llf)
    dispersion = closest.likelihood.dispersion(closest.chance)
    return 1.0 if dispersion == 1 or problem.crowded else tuned.MISFIT_CAUTION * dispersion


def fitted(
    problem: Problem, priors: Sequence[PriorFamily], best: float = -math.inf
) -> list[Candidate]:
    """Fits that cannot come near the `best` score of some other problem are given up."""
    fits = _searched(problem, priors, best)
    leader, layer = max(fits, key=lambda fit: fit.score), problem.layers[-1:]
    if not (layer and isinstance(layer[0], Dependence) and layer[0].has_step and leader.free_spike):
        return fits
    # A spike helps the search to find a step in the sds. The smooth shapes must have it too.
    found = layer[0].started_at(leader.mode.theta[leader.of_layer(len(leader.layers) - 1)])
    return _searched(replace(problem, layers=[*problem.layers[:-1], found]), priors, best)


def _searched(problem: Problem, priors: Sequence[PriorFamily], best: float) -> list[Candidate]:
    atoms = [problem.atoms({}, {})] if problem.places.certain else []
    smooth = Candidates(
        problem.likelihood,
        problem.beside(problem.places.null),
        [*atoms, *problem.layers],
        best=best,
    )
    centred = [family for family in priors if isinstance(family, CentredSlabs)]
    add_beside_nulls(smooth, centred, [family for family in priors if family not in centred])
    if not smooth.fits:
        raise ValueError(
            "None of the priors has a member for these data: CentredSlabs, for one, needs spike=. "
            "Add another, such as ds.priors.SinglePeaks()."
        )
    closest = max(smooth.fits, key=lambda fit: fit.llf - fit.prior.size / 10)
    _centre_on_zero(problem, smooth, closest.mass)
    add_spiked(problem, priors, smooth, closest)
    return smooth.fits


def _centre_on_zero(problem: Problem, smooth: Candidates, mass: Floats) -> None:
    """Where all effects may be null, the noise in their mean should not move them."""
    places = problem.places
    if places.zero is None or smooth.nobs < tuned.NULL_ROWS:
        return
    zero = float(places.values[places.zero])
    if mass[np.abs(problem.cells.centres - zero) < problem.sd / 2].sum() > tuned.NEAR_ZERO:
        vague = [fit.prior for fit in smooth.fits if type(fit.prior) is VagueShape]
        smooth.add([prior.centred(zero, smooth.nobs) for prior in vague])

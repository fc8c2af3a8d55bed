"""An unknown error: a ladder of sds and shapes, each a likelihood on the same cells and bins."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from deconvstats._arrays import Floats, even
from deconvstats._likelihood import constants as tuned
from deconvstats._likelihood.averaging import Average
from deconvstats._likelihood.candidate import Candidate
from deconvstats._likelihood.grid import Grid, sd_of_x
from deconvstats._likelihood.observation import BinnedModel
from deconvstats._likelihood.problem import Problem
from deconvstats._likelihood.search import fitted, misfit_factor
from deconvstats._likelihood.segments import Segment
from deconvstats.errors.base import ErrorModel
from deconvstats.errors.unknown import SHAPES, LearntError, UnknownError
from deconvstats.priors.atoms import Atoms
from deconvstats.priors.base import PriorFamily


@dataclass(frozen=True, eq=False)
class Rung:
    """The error has this shape, by its number, and an sd within half a `step` of `sd`."""

    shape: int
    sd: float
    step: float
    #: Priors measure in sds of X, which is this many times narrower than at the first guess.
    stretch: float

    def __str__(self) -> str:
        return f"{list(SHAPES)[self.shape]} error of sd {self.sd:.3g}"


Weighed = list[tuple[Rung, float, float]]


def over_errors(
    segment: Segment,
    grid: Grid,
    model: BinnedModel,
    problem: Problem,
    priors: Sequence[PriorFamily],
) -> tuple[Average, BinnedModel, Weighed]:
    """The average, the model under the error that it suggests, and each of its fits' rungs."""
    ladder = Ladder(segment, grid, model, problem)
    fits = ladder.candidates(priors)
    average = Average.of(fits, np.array([ladder.leaning(fit) for fit in fits]))
    error = learnt_error(rungs := ladder.rungs(average), model.error.mean)
    return average, ladder.model_with(error, float(error.sd)), rungs


class Ladder:
    """`model` and `problem` are those of the first guess at the error."""

    def __init__(self, segment: Segment, grid: Grid, model: BinnedModel, problem: Problem) -> None:
        self._spread, self._grid, self._model, self._problem = segment.spread, grid, model, problem
        self._rungs: dict[Candidate, Rung] = {}

    def candidates(self, priors: Sequence[PriorFamily]) -> list[Candidate]:
        """As in `search.candidates`, counts that nothing explains are scaled down."""
        fits = self._climbed(priors, 1.0)
        factor = misfit_factor(self._problem, fits)
        return fits if factor == 1 else self._climbed(priors, factor)

    def rungs(self, average: Average) -> Weighed:
        """Each fit's rung, with its weights in the estimate and in the intervals."""
        rungs = [self._rungs[fit] for fit in average.fits]
        return list(
            zip(rungs, average.weights.tolist(), average.draw_weights.tolist(), strict=True)
        )

    def leaning(self, fit: Candidate) -> float:
        """What the estimate adds to the fit's score: most for a wide error that leaves X smooth."""
        assert isinstance(self._model.error, UnknownError)
        (low, high), rung = self._model.error.sd_limits, self._rungs[fit]
        # The sd of a normal that is as rough, in the units of the observations.
        width = 1 / (2 * math.sqrt(math.pi) * float(fit.mass**2 @ (1 / fit.cells.widths)))
        width *= self._grid.standard.scale / rung.stretch
        narrow = math.log(max(rung.sd / (tuned.NARROW_SHARE * width), 1.0))
        atoms = sum(layer.count for layer in fit.layers if isinstance(layer, Atoms))
        spiked = atoms > len(self._problem.places.certain)
        # Close limits leave no room to guess wrongly.
        doubt = 1 - low / high
        return doubt * (math.log(rung.sd / self._spread) - tuned.NARROW_COST * (narrow + spiked))

    def model_with(self, error: ErrorModel, sd: float) -> BinnedModel:
        model, edges = self._model, self._grid.edges
        strata = [replace(each, sds=np.where(each.sds > 0, sd, 0.0)) for each in model.strata]
        return BinnedModel(error, strata, edges, model.centres[len(edges) - 1 :], False)

    def _climbed(self, priors: Sequence[PriorFamily], caution: float) -> list[Candidate]:
        assert isinstance(self._model.error, UnknownError)
        low, high = self._model.error.sd_limits
        high = min(high, max(tuned.MOST_ERROR_SHARE * self._spread, 1.1 * low))
        count = tuned.FIRST_SDS if high > low else 1
        step, best = (high - low) / count, -math.inf
        # From the middle outwards, so that hopeless fits are soon given up.
        numbers = np.argsort(np.abs(np.arange(count) - 0.45 * count)).tolist()
        wanted = [
            self._rung(shape, low + (number + 0.5) * step, step)
            for number in numbers
            for shape in range(len(SHAPES))
        ]
        fits: dict[Rung, list[Candidate]] = {}
        while wanted:
            for rung in wanted:
                reliability = max(1 - (rung.sd / self._spread) ** 2, tuned.LEAST_RUNG_RELIABILITY)
                log_weight = tuned.RELIABILITY_POWER * math.log(reliability)
                fits[rung] = fitted(self._posed(rung, caution), priors, best - log_weight)
                for fit in fits[rung]:
                    fit.score += log_weight
                    best = max(best, fit.score)
            wanted = []
            for rung in self._coarse(fits, best) if len(fits) < tuned.MOST_RUNGS else []:
                third = rung.step / 3
                fits[replace(rung, step=third)] = fits.pop(rung)
                wanted += [self._rung(rung.shape, rung.sd + k * third, third) for k in (-1, 1)]
        for rung, own in fits.items():
            for fit in own:
                fit.score += math.log(rung.step / step) if step else 0.0
                self._rungs[fit] = rung
        return [fit for own in fits.values() for fit in own]

    def _coarse(self, fits: dict[Rung, list[Candidate]], best: float) -> list[Rung]:
        """The rungs that are to be divided next: those of the best pair that needs it."""
        score = {rung: max(fit.score for fit in own) for rung, own in fits.items()}
        finest = tuned.FINEST_RUNG / math.sqrt(self._problem.likelihood.nobs)
        pairs = itertools.pairwise(sorted(fits, key=lambda rung: (rung.shape, rung.sd)))
        for left, right in sorted(pairs, key=lambda pair: -max(score[rung] for rung in pair)):
            lower, upper = sorted((score[left], score[right]))
            steep = left.shape == right.shape and upper > max(
                best - tuned.RUNG_BEHIND, lower + tuned.RUNG_STEEP
            )
            if steep and (wide := [each for each in (left, right) if each.step > finest * each.sd]):
                return wide
        return []

    def _rung(self, shape: int, sd: float, step: float) -> Rung:
        scale = sd_of_x(self._spread, sd)
        return Rung(shape, sd, step, max(self._grid.standard.scale / scale, 0.5))

    def _posed(self, rung: Rung, caution: float) -> Problem:
        problem, standard, stretch = self._problem, self._grid.standard, rung.stretch
        error = list(SHAPES.values())[rung.shape].shifted(self._model.error.mean)
        return replace(
            problem,
            likelihood=self.model_with(error, rung.sd).likelihood.tempered(caution),
            cells=replace(problem.cells, edges=problem.cells.edges * stretch),
            sd=np.full(len(problem.sd), rung.sd / standard.scale * stretch),
            places=replace(problem.places, values=problem.places.values * stretch),
        )


def learnt_error(rungs: Weighed, mean: float) -> LearntError:
    """From rungs with their two weights, which need not sum to one."""
    shape, sd, step, weight, wider = np.array(
        [(rung.shape, rung.sd, rung.step, *weights) for rung, *weights in rungs]
    ).T
    sds, place = np.unique(sd, return_inverse=True)
    weights = np.zeros((len(SHAPES), len(sds)))
    np.add.at(weights, (shape.astype(np.intp), place), (weight + wider) / (weight + wider).sum())
    return LearntError(sds, weights, _interval(sd, step, wider), mean)


def _interval(sd: Floats, step: Floats, weight: Floats) -> Floats:
    """Each rung's weight is spread over its step."""
    spread = (sd[:, None] + step[:, None] * even(-0.5, 0.5, 21)).ravel()
    limits = np.quantile(spread, [0.025, 0.975], weights=weight.repeat(21), method="inverted_cdf")
    return np.asarray(limits.clip(0.0))

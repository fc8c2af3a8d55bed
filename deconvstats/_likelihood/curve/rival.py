"""The full likelihood must earn its place: by the right family, and by agreeing with the base."""

import numpy as np

from deconvstats._arrays import Floats
from deconvstats._likelihood.curve.estimate import Estimate
from deconvstats._likelihood.curve.full import Counts, Family, NormalNoise
from deconvstats._likelihood.curve.penalties import Averaged, Penalties
from deconvstats._likelihood.curve.response import Block
from deconvstats._likelihood.curve.rows import Rows
from deconvstats._likelihood.curve.variance import Totals
from deconvstats._likelihood.sandwich import root_of
from deconvstats._optimiser import Mode, maximise

#: Fewer rows cannot show whether a family is right.
_FEWEST_ROWS = 19.5
#: If the error causes less than this share of the residual variance, it has no detail to show.
_LEAST_SPREAD = 0.01
#: A response is not continuous if more than this share of the rows repeat one value.
_MOST_TIED = 0.08
#: The curve is refitted under the penalty that it favours at most this often, until a round moves
#: it by less than this many squared standard errors.
_ROUNDS, _TOLERANCE = 4, 2.0
#: A node stands for a stretch with this sd, in steps between nodes. Less would leave ripples.
_BLUR = 0.7
#: Mixtures take the most time, and gain no evidence unless the noise departs from normal by this z.
_HINT = 1.5
#: A mode is only where the likelihood is expanded, so it need not be found closely.
_ROUGHLY = 0.25
#: The most weight that the rival gets, and how far it lies from the base when it has half that:
#: in the base's own variances, on average over X.
_MOST_TRUST, _HALF_TRUST = 0.85, 1.3


def best_rival(base: Estimate, rows: Rows, penalties: Penalties) -> Estimate | None:
    """The family with the most evidence on the pilot rows, if any suits the response."""
    block, count = rows.pilot, len(base.theta)
    if block.weights.sum() < _FEWEST_ROWS or not (families := _families(base, block)):
        return None
    root, theta = _root(base.average), base.theta
    fits: list[tuple[Family, Floats, Mode]] = []
    for family in families:
        best = max((mode.log_evidence for *_, mode in fits), default=-np.inf)
        # The richest family is tried only if a simpler one has beaten the first.
        if len(fits) == len(families) - 1 > 0 and best == fits[0][2].log_evidence:
            break
        if isinstance(family, NormalNoise) and family.mixed and not family.varying:
            plain, at, _ = fits[0]
            assert isinstance(plain, NormalNoise)
            if plain.departure(block, at) < _HINT:
                break
        start = np.zeros(count + family.size(block.covariates.shape[1]))
        start[: count + 1] = np.append(theta, 0.0)[: count + 1]
        fits.append((family, *_mode(family, block, root, start, best)))
        theta = max(fits, key=lambda fit: fit[2].log_evidence)[1]
    family, theta, mode = max(fits, key=lambda fit: fit[2].log_evidence)
    before = theta[:count]
    for rounds_left in reversed(range(_ROUNDS)):
        totals = Totals(rows, theta, count).add(block, family(block, theta))
        estimate = Estimate.of(family, totals, penalties, mode.converged)
        change, before = estimate.average.mean - before, estimate.average.mean
        if change @ totals.information[:count, :count] @ change < _TOLERANCE or not rounds_left:
            break
        theta, mode = _mode(family, block, _root(estimate.average), estimate.theta, -np.inf)
    return estimate


def trust(gap: Floats, covariance: Floats, splines: Floats, mass: Floats) -> float:
    """The rival's weight, from its `gap` to the base and the base's covariance.

    A wrong family bends the curve to explain the noise, in ways that hardly show in the fitted
    means. So the curves themselves are compared, in the manner of Hausman (1978).
    """
    knots = splines.shape[1]
    variances = np.vecdot(splines @ covariance[:knots, :knots], splines) + 1e-300
    distance = float(mass @ ((splines @ gap[:knots]) ** 2 / variances))
    return _MOST_TRUST / (1 + (distance / _HALF_TRUST) ** 3)


def _families(base: Estimate, block: Block) -> list[Family]:
    predictor, scored = base.model.predictor, base.model(block, base.theta)
    spread = scored.moments.variance
    curve = scored.moments.at_nodes[0]
    blur = (_BLUR * np.gradient(curve)) ** 2
    shown = (spread - block.posterior @ blur) / scored.variance
    if np.average(shown, weights=block.weights) < _LEAST_SPREAD:
        return []
    if predictor.link == "log" and (block.y == block.y.round()).all():
        return [Counts(predictor)]
    tied = np.unique(block.y, return_counts=True)[1].max() - 2
    if predictor.link != "identity" or tied > _MOST_TIED * len(block.y):
        return []
    noise = np.maximum(scored.variance - spread - block.known, 0.03 * scored.variance)
    typical = float(np.exp(np.average(np.log(noise), weights=block.weights) / 2))
    return [
        NormalNoise(predictor, typical, blur, varying, mixed)
        for varying, mixed in ((False, False), (True, False), (False, True), (True, True))
    ]


def _root(average: Averaged) -> Floats:
    root = root_of(average.prior)
    sizes = np.linalg.norm(root, axis=0)
    return root[:, sizes > 1e-7 * sizes.max()]


def _mode(
    family: Family, block: Block, root: Floats, start: Floats, hopeless: float
) -> tuple[Floats, Mode]:
    """Under the prior whose covariance is root @ root.T."""
    count, rank = root.shape
    whole = np.zeros((len(start), rank + len(start) - count))
    whole[:count, :rank], whole[count:, rank:] = root, np.eye(len(start) - count)

    def objective(standard: Floats) -> tuple[float, Floats, Floats]:
        scored = family(block, whole @ standard)
        gradient = block.weights @ scored.scores @ whole
        return float(block.weights @ scored.llf), gradient, whole.T @ scored.information @ whole

    # The prior's columns are orthogonal.
    mode = maximise(objective, start @ whole / (whole**2).sum(axis=0), hopeless, _ROUGHLY)
    return whole @ mode.theta, mode

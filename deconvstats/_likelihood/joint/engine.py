"""From rows of several variables to an average of normal mixtures."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from deconvstats._arrays import Floats
from deconvstats._likelihood import convergence
from deconvstats._likelihood.averaging import model_weights
from deconvstats._likelihood.candidate import REACH, normal_points
from deconvstats._likelihood.constants import DRAWS
from deconvstats._likelihood.joint import constants as tuned
from deconvstats._likelihood.joint.companions import (
    companions_of,
    extended,
    row_weights,
    rows_of,
    with_noise,
)
from deconvstats._likelihood.joint.copula import marginal_llf
from deconvstats._likelihood.joint.fit import JointFit
from deconvstats._likelihood.joint.mixtures import Mixtures
from deconvstats._likelihood.joint.normals import packed, triangle
from deconvstats._likelihood.joint.objective import Objective
from deconvstats._likelihood.joint.rows import Rows, location_and_scale, stray_odds
from deconvstats._likelihood.joint.search import Candidate, Search
from deconvstats._likelihood.joint.survey import design_excess
from deconvstats._progress import with_progress
from deconvstats.errors.multivariate import ReadingsError
from deconvstats.sample.joint import JointSample

_PAIRS = DRAWS // 2


def fit_joint(sample: JointSample) -> JointFit:
    companions, own = companions_of(sample), np.arange(len(sample.names))
    weights = row_weights(sample)
    centre, unit = location_and_scale(sample.observed, sample.error.stack, weights)
    rows = rows_of(sample, companions, centre, unit).in_order().dithered(sample.scored)
    effective_rows = rows.counted(math.inf).total / sample.design_effect
    worth = min(effective_rows, tuned.MOST_ROWS)
    search = _searched(with_noise(rows, companions), worth, sample.scored)
    fits = search.leaders(REACH)
    scores = np.array([fit.merit for fit in fits])
    costs = tuned.SPLIT_COST * np.array([fit.family.splits for fit in fits])
    shares = model_weights((scores - costs) / tuned.FLATTENING)[0]
    draw_shares = model_weights(scores)[1]
    stuck = [fit.family.name for fit in fits if not fit.mode.converged]
    convergence.warn_of_models(stuck, stacklevel=3)
    owners = draw_shares.cumsum().searchsorted((np.arange(_PAIRS) + 0.5) / _PAIRS)
    nudged = [
        _nudged(fit, count, search.rows, sample, unit)
        for fit, count in zip(fits, np.bincount(owners).tolist(), strict=False)
        if count
    ]
    modes = Mixtures.joined([fit.mixture[None] for fit in fits])
    prior = modes.averaged(shares)
    mean_llf, strays = _explained(prior, search.rows)
    numbers = np.array(
        [
            (0, len(mode.theta), *both, mode.llf, mode.log_evidence, mode.converged)
            for mode, *both in zip((fit.mode for fit in fits), shares, draw_shares, strict=True)
        ]
    )
    credit = marginal_llf(prior, search.rows, sample.scored)
    numbers[:, 4:6] -= mean_llf * search.rows.total + np.array([[f.credit - credit] for f in fits])
    if companions:  # The likelihood is that of the readings given their sds.
        rest, (values, cov) = len(own) + np.arange(len(companions)), extended(sample, companions)
        as_they_are = np.zeros(len(rest)), np.ones(len(rest))
        alone = Rows.of(values[:, rest], cov[:, rest[:, None], rest], weights, *as_they_are)
        mean_llf = _explained(prior, rows.counted(search.rows.total))[0]
        mean_llf -= _explained(prior.of_variables(rest), alone)[0]
    return JointFit(
        centre=centre,
        unit=unit,
        modes=modes.of_variables(own),
        weights=shares,
        nudged=Mixtures.joined(nudged).of_variables(own),
        owners=owners,
        companions=companions,
        prior=prior,
        effective_rows=search.rows.total,
        llf=(mean_llf - credit / search.rows.total) * effective_rows,
        strays=strays,
        model_names=tuple(fit.family.name for fit in fits),
        model_numbers=numbers,
    )


def _searched(rows: Rows, worth: float, scored: Sequence[int]) -> Search:
    """Shapes are sought on a few rows, and carried to ever more. They count as at most `worth`."""
    sizes = [tuned.FIRST_ROWS]
    while sizes[-1] * tuned.STAGE_FACTOR <= tuned.MOST_ROWS:
        sizes.append(sizes[-1] * tuned.STAGE_FACTOR)
    # A stage pays only if it leaves out most of the rows.
    sizes = [size for size in sizes if 2 * size < len(rows)] + [len(rows)]
    earlier, progress = None, iter(with_progress(itertools.count(), "Mixtures fitted"))
    for size in sizes:
        some = rows.thinned(size) if size < len(rows) else rows
        search = Search(some.counted(worth), progress, scored)
        if earlier is None:
            search.explore()
        else:
            search.go_on_from(earlier, growing=size <= 2 * tuned.MOST_ROWS)
        earlier = search
    return search


def _explained(estimate: Mixtures, rows: Rows) -> tuple[float, int]:
    """The mean log likelihood, and the number of strays."""
    llf, strays = 0.0, 0
    for part in rows.parts(len(estimate.weights)):
        seen = estimate.explain(part, stray_odds(rows.total))
        llf += float(part.weights @ (seen.llf + part.constant))
        strays += int(np.count_nonzero(seen.shares.sum(axis=0) < 0.5))
    return llf / rows.total, strays


def _nudged(fit: Candidate, count: int, rows: Rows, sample: JointSample, unit: Floats) -> Mixtures:
    """Points of Laplace's approximation, widened for the sampling and for an estimated error."""
    root, error = fit.mode.root, sample.error
    # In units of the posterior's sds. No direction gets narrower.
    added = np.zeros((len(root), len(root)))
    if sample.design is not None:
        added += design_excess(fit, rows, sample.design, len(unit))
    weighted = sample.design is None and np.ptp(rows.weights) > 0
    if weighted or isinstance(error, ReadingsError):
        shares = packed(error.shares) if isinstance(error, ReadingsError) else None
        excess, cross = Objective(fit.family, rows).noise(fit.mode.theta, shares)
        spread, axes = np.linalg.eigh(root @ excess @ root.T)
        added += weighted * (axes * spread.clip(0.0)) @ axes.T
        if isinstance(error, ReadingsError):
            moved = root @ cross / np.outer(unit, unit)[triangle(len(unit))]
            added += moved @ error.doubt @ moved.T
    root = np.linalg.cholesky(np.eye(len(root)) + added).T @ root
    steps = normal_points(len(root), 2 * count)[:count] @ root
    reach = tuned.NUDGE * math.sqrt(1 + tuned.FEW_ROWS / rows.total)
    return fit.family.mixtures(fit.mode.theta + reach * steps)

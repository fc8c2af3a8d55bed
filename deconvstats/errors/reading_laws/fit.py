"""Fits the distribution of readings given the level."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from deconvstats._arrays import Floats, Indices
from deconvstats._data.ties import JUST_OVER, row_order
from deconvstats.errors.reading_laws.law import ReadingLaw
from deconvstats.errors.reading_laws.likelihood import (
    FREE,
    SMOOTH,
    STEADY,
    STRAIGHT,
    Limits,
    ReadingLikelihood,
)
from deconvstats.errors.reading_laws.rounding import Grain
from deconvstats.errors.reading_laws.shapes import (
    AT_RANDOM,
    Amounts,
    GeneralisedGamma,
    Hurdle,
    NormalInverseGaussian,
    Portions,
    Shape,
    SummedAmounts,
)
from deconvstats.errors.readings import effective, packed

#: This many readings fix the spread to about 0.6%. More would only cost time.
_MOST_READINGS = 30_000
#: Unrounded readings with zeros cost five times as much each.
_MOST_WITH_ZEROS = 12_000
#: Further readings of a subject would need finer nodes, and its mean has little error anyway.
_MOST_EACH = 8
#: Where there are zeros, this share of the positive readings is also known only to be small.
_SMALL_SHARE = 0.1
#: Converged when a step would gain half this, which is within 0.3 standard errors.
_TOLERANCE = 0.1
#: In the log sd: a valley is deeper than this, and any other dip is shallower.
_VALLEY = 0.3
#: With more zeros, a shape that reaches below zero would no longer have the readings' mean.
_FEW_ZEROS = 0.03
#: Readings are as good as yes or no if this share of the positive ones are equal.
_ONE_PORTION = 0.95
#: The prior log odds of a steady spread.
_STEADY_ODDS = 2.0
#: Those of an error that is added, where a few levels cannot tell it from one that multiplies.
_ADDED_ODDS = 1.0
#: Those of true zeros, where rounding or a skewed error could have given them instead.
_TWO_PART_ODDS = -6.0
#: A spread of the log this wide may have a trend, but no bends. Readings then span so many levels
#: that bends would fit the shape's faults, by giving some levels the readings' tails.
_WIDE = 0.8
#: Readings may be lognormal if their power is below the first. That matters if the sd of their log
#: is above the second: in narrower ones, every power gives much the same mean and sd.
_SMALL_POWER, _SKEWED = 0.3, 0.4
#: Zeros may strike at random if the log odds of their slope in the level are below this.
_FLAT = 0.8
#: An error with this skewness is that of amounts. A shape that reaches below zero may fit them
#: above a limit, but would hide negative readings under it.
_AMOUNTS_SKEW = 4.0
#: Subjects' own spreads are dear to fit, and are tried past this many standard errors.
_CLEAR_SCATTER = 2.5
#: Past this log power, positive readings lean to the left, as few really do.
_LEFT_SKEWED = 1.1
#: Sums of wider amounts are far from their matched moments, and put X's mean in unseen tails.
_WIDEST_SUMMED = 2.0
#: Fewer subjects with differing readings cannot show how the error changes.
_FEWEST_SUBJECTS = 10


@dataclass(frozen=True, eq=False)
class Subjects:
    """Those that a law was fitted to: readings, limits, and the levels' nodes and posteriors."""

    table: Floats
    limits: Limits
    levels: Floats
    posterior: Floats
    #: The log marginal likelihood of their readings.
    evidence: float


@dataclass(frozen=True, eq=False)
class Fit:
    #: Laplace's approximation to the log marginal likelihood.
    evidence: float
    law: ReadingLaw
    #: Subjects by nodes.
    levels: Floats
    posterior: Floats
    #: What it maximises, with this many terms in the log spread, and the parameters there.
    likelihood: ReadingLikelihood
    terms: int
    mode: Floats


def fit_law(
    table: Floats,
    weights: Floats,
    limits: Limits,
    grain: Grain | None,
    family: str | None,
    transformed: bool,
    shapes: Sequence[Shape] = (),
) -> tuple[ReadingLaw, Subjects] | None:
    """The likeliest law, for subjects by readings with NaN for missing cells.

    Readings are rounded to any `grain`, and censored at the `limits`. A named `family` fixes the
    shape: that of the readings, or of their logs if `transformed`. So may some `shapes`.
    None if too few subjects' readings differ.
    """
    most = _MOST_WITH_ZEROS if grain is None and (table == 0).any() else _MOST_READINGS
    table, rows = subsample(table.clip(*limits), weights, most)
    weights, limits = weights[rows], limits[:, rows]
    values = np.sort(table[~np.isnan(table)])
    margin = grain.step / 1000 if grain else 0.0
    lower, upper = limits[0] + margin, limits[1] - margin
    if values[0] == 0 < values[-1]:
        least_exact = np.quantile(values[values > 0], _SMALL_SHARE, method="lower")
        small = (least_exact + values[values.searchsorted(least_exact / JUST_OVER) - 1]) / 2
        lower = np.where(limits[0] < 0, small, lower)
    largest, least = np.nanmax(table, axis=1), np.nanmin(table, axis=1)
    seen = (largest > lower[:, 0]) & (least < upper[:, 0])
    exact = (table > lower) & (table < upper)
    if np.count_nonzero(seen & (largest > least) & exact.any(axis=1)) < _FEWEST_SUBJECTS:
        return None
    fits: list[Fit] = []
    cuts = np.array([lower, upper])[:, seen]
    # Subjects with only zeros may have been set aside as exact.
    counted = np.isinf(limits).all() and values[0] == 0 == largest.min()
    odds = weights @ (largest == 0) / (weights @ (largest > 0)) if counted else math.inf
    own = table[seen], effective(weights[seen]), cuts, grain
    posed = partial(ReadingLikelihood, *own, idle_odds=odds)
    plain = bool(family and not transformed)
    for shape in shapes or _shapes(values, float(limits[0].max()), grain, plain):
        if isinstance(shape, SummedAmounts | Portions) and _rounding_gives_the_zeros(fits):
            continue
        likelihood = posed(shape, family)
        # With two readings, a trend and a skewness can stand in for each other. A steady spread
        # is common, so it is a model of its own.
        fits.append(steady := _maximise(likelihood, STEADY, fits))
        wide = steady.law.positive and math.exp(steady.law.theta[0]) > _WIDE
        fits.append(_maximise(likelihood, STRAIGHT if wide else SMOOTH, fits))
        # Free knots may sharpen a valley, and no more: where subjects differ in their own
        # spread, a zigzag would sort them onto a few levels.
        if not shape.scale.name and _is_valley((free := _maximise(likelihood, FREE, fits)).law):
            fits.append(free)
        # The lognormal is common too, and lies at the shape's edge, which its prior keeps it from.
        if shape.name == GeneralisedGamma.name and not family and _near_lognormal(steady.law):
            fits.append(_maximise(posed(shape, "normal"), STEADY, fits))
        # So are zeros that strike at random, and they lie at the edge of the two-part law.
        if shape.name == Amounts.name and counted and not family and steady.law.form[2] < _FLAT:
            fits.append(_maximise(posed(shape, AT_RANDOM), STEADY, fits))
    if limits[0].max() > 0:
        fits = [fit for fit in fits if fit.law.positive or fit.law.form[0] < _AMOUNTS_SKEW] or fits
    best = _best(fits if family else fits + _scattered(fits))
    return best.law, Subjects(
        table[seen], limits[:, seen], best.levels, best.posterior, best.evidence
    )


def _rounding_gives_the_zeros(fits: list[Fit]) -> bool:
    """Whether true zeros would lose even at equal odds. Their dearer laws are then spared."""
    best = max(fits, key=lambda fit: fit.evidence - _TWO_PART_ODDS * fit.law.gives_zeros)
    return not best.law.gives_zeros


def _best(fits: list[Fit]) -> Fit:
    def sound(law: ReadingLaw) -> bool:
        widest = law.theta[: len(law.knots)].max()
        return not isinstance(law.shape, SummedAmounts) or widest < math.log(_WIDEST_SUMMED)

    return max(fits, key=lambda fit: (bool(sound(fit.law)), fit.evidence))


def _scattered(fits: list[Fit]) -> list[Fit]:
    """Fits in which subjects differ in their spread, where they clearly do."""
    tried, found = [_best(fits)], list[Fit]()
    # A trend may be a steady factor with such a scatter, whose subjects were sorted by the level.
    if tried[0].terms > STEADY:
        tried[:0] = [fit for fit in fits if fit.law.positive and fit.terms == STEADY]
    for fit in tried:
        start = fit.mode.copy()
        # With two readings, it may also have passed for a skew to the left.
        left = isinstance(fit.law.shape, GeneralisedGamma) and fit.law.form[0] > _LEFT_SKEWED
        if left or fit.likelihood.scatter_score(start) > _CLEAR_SCATTER:
            start[FREE] *= not left
            found.append(_maximise(fit.likelihood.scattered(start), fit.terms, fits + found))
    return found


def _near_lognormal(law: ReadingLaw) -> bool:
    return bool(law.form[0] < math.log(_SMALL_POWER) and law.theta[0] > math.log(_SKEWED))


def _shapes(values: Floats, floor: float, grain: Grain | None, plain: bool) -> list[Shape]:
    """Those that can give these sorted readings, the simplest first."""
    if values[0] < 0 or plain:
        return [NormalInverseGaussian()]
    zeros, cut_at_zero = np.mean(values == 0), floor == 0
    # Amounts this skewed often have zeros, which a limit would hide.
    hidden_zeros = floor > 0 and values.std() > values.mean()
    # Two parts need amounts that vary: otherwise they are a spike, which the levels cannot follow.
    one_portion = np.mean(values == np.median(values[values > 0])) > _ONE_PORTION * (1 - zeros)
    two_parts = zeros and not (cut_at_zero or one_portion)
    possible = [
        (GeneralisedGamma(), grain or not (zeros or cut_at_zero)),  # Rounding alone may give zeros.
        (Hurdle() if one_portion else Amounts(), (zeros and not cut_at_zero) or hidden_zeros),
        (SummedAmounts(), two_parts),
        (Portions(), two_parts),
        (NormalInverseGaussian(), zeros < _FEW_ZEROS or cut_at_zero),
    ]
    return [shape for shape, allowed in possible if allowed]


def _is_valley(law: ReadingLaw) -> bool:
    """Whether the sd falls well below its ends, and turns nowhere else."""
    # The end knots are the most extreme means, where X itself seldom lies.
    log_sd = law.theta[1 : len(law.knots) - 1]
    left, right = log_sd[log_sd.argmin() :: -1], log_sd[log_sd.argmin() :]
    return all(
        side.max() - side[0] > _VALLEY and (np.maximum.accumulate(side) - side).max() < _VALLEY
        for side in (left, right)
    )


def subsample(table: Floats, weights: Floats, most: int) -> tuple[Floats, Indices]:
    """Subjects with repeated readings and their rows, evenly by rank, so that order has no say."""
    table = packed(table)
    rows = np.flatnonzero(~np.isnan(table[:, 1]))
    table = table[rows, :_MOST_EACH]
    stride = math.ceil(np.count_nonzero(~np.isnan(table)) / most)
    if stride > 1:
        order = row_order(np.nanmean(table, axis=1), np.nanstd(table, axis=1), weights[rows])
        chosen = order[stride // 2 :: stride]
        table, rows = table[chosen], rows[chosen]
    return table[:, ~np.isnan(table).all(axis=0)], rows


def _maximise(likelihood: ReadingLikelihood, terms: int, rivals: list[Fit]) -> Fit:
    """With this many terms in the log spread. It is given up if it cannot pass the rivals."""
    from deconvstats._optimiser import maximise  # It imports scipy.

    odds = _STEADY_ODDS * (terms == STEADY) + _TWO_PART_ODDS * isinstance(likelihood.shape, Amounts)
    odds += _ADDED_ODDS * (likelihood.blunt and not likelihood.prior_law.positive)
    best = _best(rivals).evidence if rivals else -math.inf
    free = np.ones(len(likelihood.start), bool)
    free[terms:FREE] = False
    moves = np.eye(len(free))[free]
    mode = maximise(
        lambda z: likelihood(z @ moves, free), likelihood.start[free], best - odds, _TOLERANCE
    )
    point, covariance = likelihood.at(mode.theta @ moves), mode.root.T @ mode.root
    if likelihood.blunt and terms == STEADY:  # It may have won only by its prior.
        free[:STRAIGHT] = True
        information = likelihood(mode.theta @ moves, free)[2]
        covariance = np.asarray(np.linalg.inv(information + np.eye(len(information))), np.float64)
    own = free[: len(likelihood.basis)]
    root = np.linalg.cholesky(covariance[: own.sum(), : own.sum()]).T
    # A free spread has more parameters than knots, and this leaves one direction for each.
    changes = np.asarray(np.linalg.qr(root @ likelihood.basis[own], "r"))
    law = replace(
        point.law, changes=changes, convolved=isinstance(point.law.shape, GeneralisedGamma)
    )
    levels = law.shape.scale.inverse(likelihood.levels)[likelihood.node[likelihood.which]]
    if terms == STEADY and len(law.kinds) > 1:  # These are dear, so their trends go on from here.
        likelihood.start = mode.theta @ moves
    return Fit(
        mode.log_evidence + odds,
        law,
        levels,
        point.posterior[likelihood.which],
        likelihood,
        terms,
        mode.theta @ moves,
    )

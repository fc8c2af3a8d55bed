"""A true covariate given the others: a regression, and the shape of its residual."""

import math
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from deconvstats._arrays import Floats, Indices, Mask, effective_size, even_levels
from deconvstats._data.recording import Censoring
from deconvstats._data.scale import Scale
from deconvstats._data.ties import row_order
from deconvstats._likelihood.engine import fit_distribution
from deconvstats._likelihood.fit import LikelihoodFit
from deconvstats._likelihood.glm import constants as tuned
from deconvstats._likelihood.glm.tobit import interval_means
from deconvstats.errors import ErrorModel, Normal, ScaleFamily, StudentT
from deconvstats.errors.separate import SeparateErrors
from deconvstats.errors.stated_rates.noise import RateNoise
from deconvstats.priors import DEFAULT, Mixtures, Search, SinglePeaks, VagueNormal
from deconvstats.priors.base import Fitted, PriorFamily
from deconvstats.sample import Sample
from deconvstats.sample.mismeasured import Mismeasured
from deconvstats.sample.rounded import rounded
from deconvstats.sample.unseen import Unseen


class _ClearMixtures(Mixtures):
    """A coefficient hardly feels what a single peak nearly fits, and mixtures take most time."""

    beside_spikes = False

    def search(self, search: Search) -> Iterator[Fitted]:
        best = max((fit.score for fit in search.fits), default=-math.inf)
        fits = super().search(search)
        yield (first := next(fits))
        if first.score > best:
            yield from fits


class _SinglePeaks(SinglePeaks):
    """It hardly feels a spike's sharpness either, so only a normal is tried beside one."""

    beside_spikes = False


_PRIORS = (VagueNormal(), _SinglePeaks(), _ClearMixtures())
_SLABS = (VagueNormal(), SinglePeaks())
_STRETCHABLE = ScaleFamily, StudentT, SeparateErrors
# An error that depends on the level is averaged over this many rows' centres.
_LEVELS = 20


class Rough(NamedTuple):
    """A regression of the readings that tell of X, and their sd about it, which bounds X's."""

    centre: Floats
    spread: float


@dataclass(frozen=True, eq=False)
class Shape:
    """X is `centre` plus `stretch` times a residual, whose masses lie between `edges`."""

    #: The columns that the centre is fitted on, and their coefficients.
    columns: Floats
    coefficients: Floats
    centre: Floats
    stretch: Floats
    #: A constant, and the columns along which the residual's spread may change.
    modifiers: Floats
    edges: Floats
    #: The estimate, and then draws from the posterior.
    masses: Floats
    #: A robust sd of the residual.
    scale: float
    #: The shapes that were averaged, with their weights.
    models: list[tuple[str, float, bool]]


def leans(covariate: Mismeasured) -> bool:
    """Whether a limit or coarse rounding hides from calibration what a wrong shape does."""
    unseen = covariate.unseen
    return bool(covariate.shows_steps or (unseen is not None and unseen.side.any()))


def spread_of(edges: Floats, masses: Floats) -> float:
    middles = edges[1:] / 2 + edges[:-1] / 2
    return math.sqrt(masses @ (middles - masses @ middles) ** 2)


def blur(edges: Floats, masses: Floats, sd: Floats) -> float:
    """The error's typical sd over that of the shape."""
    return float(np.median(sd)) / (spread_of(edges, masses) + 1e-300)


def blurred(edges: Floats, masses: Floats, sd: Floats) -> bool:
    """Whether the error is so wide that a spike looks like a smooth peak with heavy tails.

    A curved mean tells the two apart, though calibration cannot.
    """
    return blur(edges, masses, sd) > tuned.BLURRED


def standardised(columns: Floats, weights: Floats) -> Floats:
    """A constant, and those columns that add to the ones before them."""
    share = weights / weights.sum()
    centred = columns - columns[weights.argmax()]
    centred -= share @ centred
    sd = np.sqrt(share @ centred**2)
    varying = sd > 1e-13 * np.abs(columns[weights.argmax()])
    centred = centred[:, varying] / sd[varying]
    gram, kept = centred.T @ (centred * share[:, None]), []
    for j in range(len(gram)):
        if gram[j, j] > 1e-10:
            kept.append(j)
            gram = gram - np.outer(gram[j], gram[j] / gram[j, j])
    return np.column_stack([np.ones(len(columns)), centred[:, kept]])


def least_squares(columns: Floats, values: Floats, weights: Floats) -> Floats:
    weighted = columns.T * weights
    return np.asarray(np.linalg.lstsq(weighted @ columns, weighted @ values)[0])


def completed(
    covariate: Mismeasured, unseen: Unseen | None, given: Floats, weights: Floats
) -> Floats:
    """If any is censored, each reading's mean in its step or past its limit, by normal theory."""
    if unseen is None:
        return covariate.sample.observed
    w = unseen.readings
    if not unseen.side.any():
        return w
    of_sds = telling_sds(given, w, covariate.unrounded_sd, weights, None)
    columns = standardised(np.column_stack([given, of_sds]), weights)
    least, most = covariate.sample.recording.rounding.cells(w) if covariate.step else (w, w)
    low = np.select([unseen.side < 0, unseen.side > 0], [-np.inf, w], least)
    high = np.select([unseen.side < 0, unseen.side > 0], [w, np.inf], most)
    return interval_means(columns, low, high, covariate.unrounded_sd, weights)


def dealt(covariate: Mismeasured, chosen: Mask, centre: Floats) -> Indices:
    """These rows, in an order that does not depend on where they stood."""
    sample = covariate.sample
    order = row_order(centre, sample.values, covariate.sd, sample.response)
    return order[chosen[order]]


def fit_shape(
    covariate: Mismeasured,
    unseen: Unseen | None,
    w: Floats,
    given: Floats,
    interacting: Floats,
    weights: Floats,
    rough: Rough | None,
    spiked: bool,
) -> Shape:
    """`given` is standardised. The formula multiplies the covariate by `interacting`.

    `w` has draws for the censored readings.
    """
    sample, sd = covariate.sample, covariate.sd
    tried = given[:, 1:].clip(-tuned.TERM_REACH, tuned.TERM_REACH)
    precision = _precision(given, w, sd, weights, rough)
    of_sds = _sd_terms(given, w, covariate.unrounded_sd, weights, precision)
    extra = standardised(np.column_stack([tried**2, of_sds]), weights)[:, 1:]
    chosen = _evident(extra, given, w, precision)
    columns = np.column_stack([given, extra[:, chosen]])
    coefficients = least_squares(columns, w, precision)
    centre = columns @ coefficients

    residual = w - centre
    deviation = residual - np.average(residual, weights=precision)
    if not covariate.heavy_tailed:  # Else its tails would pass for spread.
        tried = np.column_stack([tried, standardised(of_sds[:, :1], weights)[:, 1:]])
    size = np.abs(deviation) / np.hypot(np.average(np.abs(deviation), weights=precision), sd)
    spreading = tried[:, _evident(tried, columns[:, :1], size, weights)]
    noise = covariate.error.sd_at(centre, sd)
    if precision @ noise**2 > (1 - tuned.LEAST_STRETCHED) * (precision @ deviation**2):
        spreading = spreading[:, :0]
    if columns.shape[1] == 1 and not spreading.size:
        return marginal_shape(covariate, interacting, weights, rough, spiked)
    stretch = _stretch(standardised(spreading, weights), deviation, noise, weights)
    if spreading.size:  # A stretch is about the mean.
        centre, residual = w - sample.error.mean - deviation, deviation
    residual = residual / stretch
    # Residuals of rounded readings lie on a blurred lattice, which no shape would fit. Spreading
    # each over its step adds as much error again.
    moves = _dither(covariate, centre) / stretch
    error = rounded(_of_residual(sample.error, centre, stretch, residual), 2**0.5 * covariate.step)
    values, censoring = residual, None
    if unseen is not None:
        unseen = covariate.at_one_edge(unseen)
        moves[unseen.side != 0] = 0.0
        lower, upper, values = (
            (each - centre) / stretch
            for each in (unseen.limits(-1), unseen.limits(1), unseen.readings)
        )
        censoring = Censoring(lower, upper) if unseen.side.any() else None
    own = replace(
        _weighted(sample, weights), observed=values + moves, error=error, censoring=censoring
    )
    modifiers = standardised(np.column_stack([interacting, spreading]), weights)
    return Shape(
        columns,
        coefficients,
        centre,
        stretch,
        modifiers,
        *_distribution(own, covariate, rough, spiked),
    )


def marginal_shape(
    covariate: Mismeasured, interacting: Floats, weights: Floats, rough: Rough | None, spiked: bool
) -> Shape:
    """X's own distribution, from the readings just as they were recorded."""
    ones, modifiers = np.ones(len(weights)), standardised(interacting, weights)
    own = _weighted(covariate.sample, weights)
    found = _distribution(own, covariate, rough, spiked)
    return Shape(ones[:, None], np.zeros(1), 0 * ones, ones, modifiers, *found)


def _weighted(sample: Sample, weights: Floats) -> Sample:
    own = None if sample.weights is None and not np.ptp(weights) else weights
    error = sample.error.counts if isinstance(sample.error, RateNoise) else sample.error
    return Sample(sample.observed, error, own, censoring=sample.censoring, design=sample.design)


def _distribution(
    sample: Sample, covariate: Mismeasured, rough: Rough | None, spiked: bool
) -> tuple[Floats, Floats, float, list[tuple[str, float, bool]]]:
    """The last fields of a `Shape`. If `spiked`, a peak that the error blurs holds a spike."""
    fit, masses = _fitted(sample, DEFAULT if leans(covariate) else _PRIORS)
    if blurred(edges := fit.masses.edges, masses[0], covariate.sd):
        if spiked:
            top = np.argmax(masses[0] / np.diff(edges))
            fit, masses = _fitted(sample, _SLABS, float(edges[top : top + 2].mean()))
        elif not leans(covariate):
            fit, masses = _fitted(sample, DEFAULT)
    step = (len(masses) - 1) // tuned.SHAPE_DRAWS
    return (
        fit.masses.edges,
        np.vstack([masses[:1], masses[1::step]]),
        fit.scale if rough is None else min(fit.scale, rough.spread),
        _models(fit),
    )


def _fitted(
    sample: Sample, priors: Sequence[PriorFamily], spike: float | None = None
) -> tuple[LikelihoodFit, Floats]:
    with warnings.catch_warnings():  # This shape may yet be discarded. `fit_glm` warns if not.
        warnings.filterwarnings("ignore", "The fit did not converge for")
        fit = fit_distribution(sample, priors, spike)
    return fit, fit.masses.binned(np.ones(fit.masses.places.shape[1], bool))


def _models(fit: LikelihoodFit) -> list[tuple[str, float, bool]]:
    """In the order of `fit.models`, whose data frame would take a tenth of a small fit's time."""
    segment, _, weight, *_, converged = fit.model_numbers.T
    order = np.lexsort([-weight, segment])
    return [(fit.model_names[k], float(weight[k]), bool(converged[k])) for k in order]


def lags(shape: Shape, w: Floats, sd: Floats, weights: Floats) -> bool:
    """Whether the readings near the centre clearly follow it less, or more, than the others do.

    If the other covariates only moved X, no function of the residual would go with them.
    """
    residual = (w - shape.centre) / np.hypot(shape.scale * shape.stretch, sd)
    residual -= np.median(residual[weights > 0])
    residual /= np.median(np.abs(residual[weights > 0])) / tuned.NEAR_CENTRE + 1e-100
    near, far = residual * np.exp(-(residual**2) / 2), residual.clip(-tuned.HUBER, tuned.HUBER)
    trend = standardised(shape.centre[:, None], weights)[:, 1:]
    return bool(_evident(trend, standardised(far[:, None], weights), near, weights).any())


def telling_sds(
    given: Floats, w: Floats, sd: Floats, weights: Floats, rough: Rough | None
) -> Floats:
    """Columns for the rows' sds if those clearly go with the readings, and otherwise none."""
    if not np.ptp(sd):
        return given[:, :0]
    precision = _precision(given, w, sd, weights, rough)
    terms = standardised(_sd_terms(given, w, sd, weights, precision), weights)[:, 1:]
    return terms if _evident(terms, given, w, precision).any() else given[:, :0]


def _sd_terms(given: Floats, w: Floats, sd: Floats, weights: Floats, precision: Floats) -> Floats:
    """The log sd, and the sd: that is often in proportion to X, which no line in its log follows.

    A row's sd may say something of its X, but it may also have been computed from its reading. So
    it is heeded only if the error is large enough for that to matter. A chance trend in the sd
    itself would carry the noisiest rows far off, so that needs a strong one in its log.
    """
    both = np.column_stack([w, level := _level(sd, weights > 0)])
    both -= given @ least_squares(given, both, precision)
    (spread, product), (_, levels) = both.T * (precision / precision.sum()) @ both
    level *= np.average(sd**2, weights=weights) > tuned.SLIGHT_VARIANCE * spread
    strong = abs(product) > tuned.LEAST_SELECTION * math.sqrt(spread * levels)
    return np.column_stack([level, np.exp(level) * strong])


def _dither(covariate: Mismeasured, centre: Floats) -> Floats:
    """Moves that spread coarsely rounded readings evenly over their steps."""
    moves = np.zeros(len(centre))
    if covariate.step:
        low, high = covariate.sample.recording.intervals(covariate.sample.values)
        rows = dealt(covariate, np.isfinite(high - low), centre)
        rounding = covariate.sample.recording.rounding
        steps = (high - low)[rows] if rounding.lattices else covariate.step
        moves[rows] = steps * (even_levels(len(rows)) - 0.5)
    return moves


def _level(sd: Floats, used: Mask) -> Floats:
    """The log sd. A trend in it goes on only a little past the rows that show it."""
    level = np.log(sd + sd[used].mean() / 10 + 1e-300)
    return np.asarray(level.clip(max=level[used].max() + level[used].std()))


def _stretch(columns: Floats, deviation: Floats, sd: Floats, weights: Floats) -> Floats:
    """X's relative sd, whose log is linear in the columns. It is fitted to the squares."""
    if columns.shape[1] == 1:
        return np.ones(len(sd))
    squares = deviation**2
    signal = tuned.LEAST_SIGNAL * np.average(np.abs(deviation), weights=weights) ** 2 + 0 * sd
    for _ in range(10):
        share = signal / (signal + sd**2)
        excess = (squares / (signal + sd**2)).clip(max=tuned.HUBER**2) - 1
        step = columns @ least_squares(columns, excess / share, weights * share**2)
        signal = signal * np.exp(step / max(1.0, np.abs(step).max() / 2))
    log = np.log(signal) / 2
    reach = math.log(tuned.MOST_STRETCH)
    return np.asarray(np.exp((log - np.average(log, weights=weights)).clip(-reach, reach)))


def _of_residual(
    error: ErrorModel, centre: Floats, stretch: Floats, residual: Floats
) -> ErrorModel:
    """The error in the residual's units. Where that has no exact form, a normal one stands in."""
    if not error.additive:
        order = np.argsort(centre)
        rows = order[(np.arange(0.5, _LEVELS) * (len(order) / _LEVELS)).astype(np.intp), None]

        # Subjects may have different numbers of readings.
        typical = math.sqrt(np.mean(np.square(error.sd)))

        def sd(x: Floats) -> Floats:
            sds = error.sd_at(centre[rows] + stretch[rows] * x, typical) / stretch[rows]
            return np.asarray(np.sqrt(np.mean(sds**2, axis=0)))

        return Normal(sd=sd).for_values(residual, Scale())
    if not np.ptp(stretch):
        return error
    sds = error.sd / stretch
    return error.for_rows(sds).shifted(0.0) if isinstance(error, _STRETCHABLE) else Normal(sd=sds)


def _precision(
    columns: Floats, w: Floats, sd: Floats, weights: Floats, rough: Rough | None
) -> Floats:
    """Weights for the regression: less for noisy rows, and for wild ones."""
    precision, (centre, most) = weights, rough or (None, math.inf)
    for step in range(3):
        if step or centre is None:
            centre = columns @ least_squares(columns, w, precision)
        size = np.abs(w - centre)
        typical = min(np.average(size, weights=precision), most) + 1e-300
        own = np.hypot(typical, sd)
        precision = weights * (typical / own) ** 2 / (size / tuned.HUBER / own).clip(1)
    return precision


def _evident(tried: Floats, columns: Floats, values: Floats, weights: Floats) -> np.ndarray:
    """Which of the tried columns clearly add to `columns`, each by its own robust score test."""
    rows = effective_size(weights)
    if rows < tuned.ROWS_PER_TERM * (columns.shape[1] + 1):
        return np.zeros(tried.shape[1], bool)
    both = np.column_stack([values, tried])
    both -= columns @ least_squares(columns, both, weights)
    scores = both[:, 1:] * (weights * both[:, 0])[:, None]
    needed = max(tuned.LEAST_EVIDENCE, math.log(rows)) * (scores**2).sum(axis=0)
    return np.asarray((scores.sum(axis=0) ** 2 > needed) & (both[:, 1:].std(axis=0) > 1e-5))

"""Posterior means, moved so that what they miss of X is unrelated to all that is known.

That is what keeps a coefficient unbiased, and a fitted shape gives it only if the shape is right.
It can be checked without one. For a function h of the readings, Stein's identity gives
E[(X - m) h] = E[(W - m) h] - sd^2 E[dh/dW]. If h is the posterior mean m itself, Tweedie's formula
makes the last term the posterior variance. Both are exact for a normal error; for any other, the
equation holds under the fitted shape. Validated rows show X - m directly.
"""

import math
from dataclasses import dataclass

import numpy as np

from deconvstats._arrays import Floats, Indices
from deconvstats._likelihood.glm import constants as tuned
from deconvstats._likelihood.glm.posterior import Posterior
from deconvstats._likelihood.glm.shape import Shape, leans, least_squares
from deconvstats._likelihood.sandwich import root_of
from deconvstats.errors import ErrorModel, Normal
from deconvstats.errors.readings import paired_products
from deconvstats.errors.separate import SeparateErrors
from deconvstats.sample.learnt_by_design import unseen_doubt
from deconvstats.sample.mismeasured import Mismeasured
from deconvstats.sample.survey import SurveyDesign


@dataclass(frozen=True, eq=False)
class Calibration:
    posterior: Posterior
    mean: Floats
    variance: Floats
    #: The functions h. Each row's mean has moved by its `freedom` times a combination of them.
    instruments: Floats
    freedom: Floats
    #: The slopes of the last of them in the posterior mean.
    rates: Floats
    #: Each row's weight in the equations.
    precision: Floats
    #: Each row's part in the sampling error of that combination, and of the log of the variances.
    influence: Floats
    #: The same for each independent doubt about an error that was estimated elsewhere, and
    #: for the parts of the move that a ridge withheld.
    doubts: Floats
    #: The share of the square's and the cube's move that it withheld.
    withheld: float

    def effects(self, lever: Floats, by_mean: Floats, by_variance: Floats) -> tuple[Floats, Floats]:
        """On a sum of scores, from each row's slopes in its mean and log variance, over `lever`.

        The first part has a line for each row. The second has independent changes: those of an
        estimated error, and of the shape as far as calibration does not undo them.
        """
        slopes = self.instruments.T @ (lever * (by_mean * self.freedom)[:, None])
        slopes[-self.rates.shape[1] :] += self.rates.T * (by_variance * self.freedom) @ lever
        slopes = np.vstack([slopes, by_variance @ lever])

        order = np.argsort(self.posterior.readings - self.posterior.shape.centre, kind="stable")
        count = len(rows := _spaced(order))
        moves, wider, gains = self.posterior.changes(rows)
        covariate = self.posterior.covariate
        checked = covariate.truth is not None or not leans(covariate)
        undone = self._projected(rows, moves) if checked else self._noticed(rows, gains)
        moves -= self.freedom[rows, None] * (self.instruments[rows] @ undone)
        wider -= self.freedom[rows, None] * (self.rates[rows] @ undone[-self.rates.shape[1] :])
        draws = (moves.T * by_mean[rows] + wider.T * by_variance[rows]) @ lever[rows]
        draws *= len(order) / count / np.sqrt(moves.shape[1])
        if covariate.truth is None and (self.withheld or covariate.shows_steps):
            # What is left to the shape comes from the same readings, so the two err together.
            # That is noisy, and may only widen an interval.
            shared = draws.T @ self._noticed(rows, gains).T @ slopes[:-1] / np.sqrt(len(draws))
            draws = np.vstack([draws, root_of(shared + shared.T).T])
        return self.influence @ slopes, np.vstack([self.doubts @ slopes, draws])

    def _projected(self, rows: Indices, moves: Floats) -> Floats:
        """Equations that hold for any shape undo all of a move that the instruments span.

        Here and in `_noticed`, that is given as the instruments' coefficients.
        """
        own, freedom = self.instruments[rows], self.freedom[rows]
        relative, weights = moves / (freedom[:, None] + 1e-12), self.precision[rows] * freedom
        undone = least_squares(own, relative, weights)
        if self.withheld:
            undone *= 1 - self.withheld
            undone[:-2] += self.withheld * least_squares(own[:, :-2], relative, weights)
        return undone

    def _noticed(self, rows: Indices, gains: Floats) -> Floats:
        """Others answer to a shape only as far as it changes the chances of the readings."""
        pulls = self.influence[rows, :-1]
        if (unseen := self.posterior.unseen) is not None and (past := unseen.side != 0).any():
            pulls[past[rows]] = self.influence[past, :-1].mean(axis=0)
        return pulls.T @ gains * (len(self.mean) / len(rows))

    def censored_doubt(self) -> Floats | float:
        """In each censored row, the variance of an error that all their means share."""
        unseen = self.posterior.unseen
        if unseen is None or not (rows := np.flatnonzero(unseen.side)).size:
            return 0.0
        moves = self.posterior.changes(_spaced(rows[np.argsort(self.mean[rows])]))[0]
        variance = self.variance[rows].mean()
        long = variance - tuned.LONG_TAIL**2 * self.mean[unseen.side == 0].var()
        doubt = max(np.mean(moves**2), tuned.LEAST_DOUBT**2 * variance)
        doubt += tuned.UNSEEN_TAIL**2 * max(long, 0.0)
        return np.asarray(doubt * (unseen.side != 0))


def _spaced(order: Indices) -> Indices:
    count = min(tuned.DRAW_ROWS, len(order))
    return order[((np.arange(count) + 0.5) * (len(order) / count)).astype(np.intp)]


def _instruments(shape: Shape, signal: Floats, curved: bool) -> tuple[Floats, Floats]:
    """The functions h of a standardised posterior mean, and the slopes of those that it enters."""
    columns, rates = [shape.columns, shape.modifiers * signal[:, None]], shape.modifiers
    if curved:  # A square and a cube, which go on straight in the tails.
        near, powers = signal.clip(-tuned.TERM_REACH, tuned.TERM_REACH)[:, None], np.array([2, 3])
        slopes = near ** (powers - 1)
        columns.append(slopes * (signal[:, None] - near + near / powers))
        rates = np.column_stack([rates, slopes])
    return np.column_stack(columns), rates / shape.scale


def calibrated(
    covariate: Mismeasured,
    posterior: Posterior,
    moments: tuple[Floats, Floats],
    weights: Floats,
    shared: dict[int, Floats],
    curved: bool,
) -> Calibration:
    """`shared` has each row's covariance of its error with a column of the shape's regression.

    A formula that is `curved` in the covariate also leans on the shape's third and fourth moments.
    Only a normal error or validated rows can check those.
    """
    checked = weights if covariate.truth is None else weights[~np.isnan(covariate.truth)]
    normal = isinstance(posterior.error, Normal) and posterior.error.additive
    curved = curved and normal and int(np.count_nonzero(checked)) >= tuned.FEWEST_CURVED
    (mean, variance), shape, sd = moments, posterior.shape, covariate.sd
    middle, read = posterior.middle(mean, weights), posterior
    if (unseen := posterior.unseen) is not None and covariate.truth is None:
        # The equations need a reading in every row.
        censored = np.flatnonzero(unseen.side)
        read, mean, variance = posterior.redrawn(), mean.copy(), variance.copy()
        mean[censored], variance[censored] = read.moments(censored)
    instruments, rates = _instruments(shape, (mean - middle) / shape.scale, curved)
    if unseen is not None and covariate.truth is not None:
        # Validated rows show what lies past each limit.
        instruments = np.column_stack([unseen.side < 0, unseen.side > 0, instruments])
    size = instruments.shape[1]
    first = size - rates.shape[1]
    # Where the error grows with the level, a move that suits the bulk would swamp the low rows.
    local = np.minimum(covariate.sd_at(mean), sd)
    freedom = local**2 / (local**2 + (shape.scale * shape.stretch) ** 2)
    precision = weights / (tuned.SLIGHT_VARIANCE + (sd / shape.scale) ** 2)
    # Each row's sd^2 dh/dW, for the instruments that the reading enters.
    owed = rates * variance[:, None]
    spread, spread_influence, counted = 1.0, np.zeros(len(mean)), precision

    if (truth := covariate.truth) is not None:
        counted, gap = precision * ~np.isnan(truth), np.nan_to_num(truth - mean)
        if (rows := np.count_nonzero(counted)) < size + 2:
            raise ValueError(
                f"Too few rows validate {covariate.name}: {rows} of those that are used, and these "
                f"covariates need {size + 2}. Validate more rows, or use fewer covariates."
            )
        terms = instruments * gap[:, None]
    elif covariate.heavy_tailed:
        expected = shape.centre if posterior.tilt is None else middle
        gap, due = _normal_equivalents(shape, mean - expected, variance, sd, precision)
        owed, rows = rates * due[:, None], weights.sum()
        terms = instruments * gap[:, None]
        terms[:, first:] -= owed
        precision = weights * freedom  # These gaps follow a change of shape only in noisy rows.
    else:
        reach = tuned.ERROR_REACH * posterior.error.sd_at(mean, sd)
        gap = (read.readings - posterior.error.mean - mean).clip(-reach, reach)
        drawn, with_truth = read.rounding_biases(mean)
        terms, own, rows = instruments * (gap - drawn)[:, None], np.ones(len(mean)), weights.sum()
        terms[:, first:] -= rates * with_truth[:, None]
        if covariate.deviations is not None:
            own, spread, spread_influence = _own_variances(covariate, weights)
        # The residuals have lost degrees of freedom to the regression.
        terms[:, first:] -= owed * (own * max(1 - size / rows, 0.0))[:, None]
        for column, covariance in shared.items():
            terms[:, column] -= covariance
            slope = variance / (sd**2 + 1e-300) * shape.coefficients[column] / shape.scale
            terms[:, first] += covariance * slope

    gram = instruments.T @ (instruments * (counted * freedom)[:, None])
    # An equation's variance over its `gram`. Validated rows alone know the error, so they rule.
    noise = 0.0 if truth is not None else _noise(sd, shape.scale, counted * freedom)
    gram += noise / tuned.LIKELY_MOVE**2 * np.eye(size)
    inverse = whole = np.linalg.pinv(gram, 1e-12)
    if curved:  # A ridge on what the square and the cube add.
        gram[-2:, -2:] += np.linalg.pinv(whole[-2:, -2:]) * (tuned.CURVED_ROWS / rows)
        inverse = np.linalg.pinv(gram, 1e-12)
    moved, withheld = np.array([inverse, whole - inverse]) @ (counted @ terms)
    least = (tuned.LEAST_SIGNAL - 1) * shape.scale / (freedom.max() or 1)
    if moved[first] < least:  # The other terms make up for it.
        moved += inverse[first] * (least - moved[first]) / inverse[first, first]
    shift = freedom * (instruments @ moved)
    terms -= instruments * shift[:, None]
    terms *= counted[:, None] * np.sqrt(rows / max(rows - size, 1))
    if read is not posterior:
        mean, variance = moments
        instruments, rates = _instruments(shape, (mean - middle) / shape.scale, curved)
        shift = freedom * (instruments @ moved)
    steeper = 1 + freedom * (rates @ moved[first:])
    variance = variance * steeper.clip(tuned.LEAST_SIGNAL)

    borrowed = np.zeros(size)  # What rows with one reading take from the others' pooled variance.
    if truth is not None:
        squares = counted * (gap - shift) ** 2 * (rows / (rows - size))
        spread = squares.sum() / (counted @ variance + 1e-12 * squares.sum() + 1e-300)
        spread_influence = (squares - spread * counted * variance) / (squares.sum() + 1e-300)
    elif covariate.deviations is not None:
        single = np.count_nonzero(~np.isnan(covariate.deviations), axis=1) < 2
        borrowed[first:] = spread * (counted * single) @ owed
        terms -= np.outer(spread_influence, borrowed)
    bias, wider = _doubts(posterior.error, mean, sd)
    if covariate.zeros_doubt:  # More rows with an error act as a wider one does.
        bias, wider = np.append(bias, 0.0), np.append(wider, covariate.zeros_doubt)
    doubts = -np.outer(bias, counted @ instruments)
    doubts[:, first:] -= np.outer(wider, counted @ owed)
    if covariate.deviations is not None:
        rate = abs(borrowed @ inverse[first]) * np.average(freedom, weights=weights) / shape.scale
        further = _further_doubt(covariate.sample.design, spread_influence, rate)
        doubts, wider = np.vstack([doubts, -further * borrowed]), np.append(wider, further)
    prior = noise * shape.scale / tuned.LIKELY_MOVE * np.eye(size)
    doubts, wider = np.vstack([doubts, prior]), np.append(wider, np.zeros(size))
    return Calibration(
        posterior,
        mean + shift,
        variance * spread,
        instruments,
        freedom,
        rates,
        precision,
        np.column_stack([terms @ inverse, spread_influence]),
        np.vstack([np.column_stack([doubts @ inverse, wider]), np.append(withheld, 0.0)]),
        curved * tuned.CURVED_ROWS / (tuned.CURVED_ROWS + rows),
    )


def _noise(sd: Floats, scale: float, weights: Floats) -> float:
    """In units of `scale`, the mean of a row's error variance times its precision."""
    variance = (sd / scale) ** 2
    return float(
        weights @ (variance / (tuned.SLIGHT_VARIANCE + variance)) / (weights.sum() + 1e-300)
    )


def _normal_equivalents(
    shape: Shape, surprise: Floats, variance: Floats, sd: Floats, precision: Floats
) -> tuple[Floats, Floats]:
    """Each row's W - m and sd^2 dm/dW, if a normal error and a normal X had given its posterior.

    Under heavy tails, the real ones are ruled by a few rows. These leave the means' spread as the
    shape has it, and carry its sampling error.
    """
    ratio, moved = (sd / shape.scale / shape.stretch) ** 2, surprise / shape.stretch
    weights = precision * ratio
    moved -= np.average(moved, weights=weights)
    left = np.minimum(variance / shape.stretch**2, shape.scale**2)
    total = np.average(moved**2 + left, weights=weights)
    ratio *= shape.scale**2 / total
    return ratio * shape.stretch * moved, ratio * shape.stretch**2 * (total - left)


def error_covariance(one: Mismeasured, other: Mismeasured) -> Floats | None:
    """Of each row's two mean readings, if their replicates were taken on the same occasions."""
    a, b = one.deviations, other.deviations
    if a is None or b is None or a.shape != b.shape:
        return None
    products, paired = paired_products(a, b)
    counts = (~np.isnan(a)).sum(axis=1) * (~np.isnan(b)).sum(axis=1)
    if not (freedom := (paired - 1).clip(0)).any():
        return None
    each = np.where(freedom > 0, products / freedom.clip(1), products.sum() / freedom.sum())
    return np.asarray(each * paired / counts)


def _own_variances(covariate: Mismeasured, weights: Floats) -> tuple[Floats, float, Floats]:
    """Over the assumed variance: each row's own, and the pooled. And the rows' part in its log."""
    assert covariate.deviations is not None
    count = np.count_nonzero(~np.isnan(covariate.deviations), axis=1)
    squares = np.nansum(covariate.deviations**2, axis=1) / (count * covariate.sd**2 + 1e-300)
    if not (freedom := weights @ (count - 1)):
        raise ValueError(f"None of the rows that are used has two readings of {covariate.name}.")
    pooled = float(weights @ squares / freedom)
    influence = weights * (squares - pooled * (count - 1)) / (freedom * pooled + 1e-300)
    return np.where(count > 1, squares / (count - 1).clip(1), pooled), pooled, influence


def _further_doubt(design: SurveyDesign | None, influence: Floats, rate: float) -> float:
    """The sd that a sandwich lacks in the log of a pooled variance. The signal falls at `rate`.

    A slope goes as one over the signal, so too small a variance hides more than its tangent shows.
    """
    total = seen = alone = float(np.linalg.norm(influence))
    if design and seen:
        seen = max(seen, float(np.linalg.norm(design.changes(influence[:, None]))))
        # The few clusters that hold repeats have lost a degree of freedom to their own mean.
        lost = 1 / max(design.select(influence != 0).freedom, 1) - 1 / max(design.freedom, 1)
        total = math.hypot(seen, unseen_doubt(design, influence)) * math.sqrt(1 + lost)
    # Clusters' variances are skewed: a few that miss the noisiest also seem to agree too well.
    between = math.sqrt(max(total**2 - alone**2, 0.0))
    left = max(1 - tuned.SECANT * (rate * total + between), tuned.LEAST_LEFT)
    return math.sqrt(max((total / left) ** 2 - seen**2, 0.0))


def _doubts(error: ErrorModel, x: Floats, sd: Floats) -> tuple[Floats, Floats]:
    """Independent changes of an estimated error's mean, and of its log variance."""
    if not (typical := float(sd.mean())):
        return np.zeros(0), np.zeros(0)
    if isinstance(error, SeparateErrors):
        # Subjects who were read once share an sd. Each of the others shows their own log variance
        # as the log of a chi-square does, whose variance is at most this.
        repeated = len(sd) - np.unique(sd, return_counts=True)[1].max() + 1
        return np.zeros(1), np.sqrt([math.pi**2 / 2 / repeated])
    t = 0.5 / typical
    changes = error.perturbations(np.array([t]), np.array(typical))[:, 0]
    variants = [
        np.mean(v.sd_at(x, sd) ** 2) / np.mean(error.sd_at(x, sd) ** 2) for v in error.variants()
    ]
    return (
        np.append(changes.imag / t, np.zeros(len(variants))),
        np.append(-2 * changes.real / (t * typical) ** 2, np.log(variants)),
    )

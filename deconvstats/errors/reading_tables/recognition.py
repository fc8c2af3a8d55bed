"""Recognises readings whose form gives their law: yes or no, pay, debits, refunds or gains."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from deconvstats._arrays import Floats, Indices, Mask
from deconvstats.errors.level_mean import LevelMean
from deconvstats.errors.mean_error import AMOUNT, ANY
from deconvstats.errors.reading_laws.activity import chances_by_mean
from deconvstats.errors.reading_laws.fit import fit_law, subsample
from deconvstats.errors.reading_laws.forms import MirroredLaw, YesNoLaw
from deconvstats.errors.reading_laws.law import ReadingLaw
from deconvstats.errors.reading_laws.refunds import Refunds
from deconvstats.errors.reading_laws.shapes import (
    Amounts,
    GeneralisedGamma,
    NormalInverseGaussian,
    Shape,
)
from deconvstats.errors.reading_laws.signed import IdleLaw, RefundLaw
from deconvstats.errors.reading_laws.stakes_fit import are_rare, fit_stakes
from deconvstats.errors.reading_tables import repairs
from deconvstats.errors.reading_tables.exact_zeros import exact_share
from deconvstats.errors.reading_tables.prices import steady_amounts
from deconvstats.errors.readings import Readings, effective, some_values

#: Gives the error of another table, if that has a law and no limits.
Learner = Callable[[Floats], LevelMean | None]

#: If refunds leave less of the readings' sizes, a subject's mean says little of the amounts.
_LEAST_NET = 0.15
#: Refunds are alike for all at one level. Subjects' own chances of one may add the first to X's
#: squared cv, or up to the second if that may be noise. Past that, some subjects' X is negative.
_SLIGHT_BY_SIGN, _MOST_BY_SIGN = 0.05, 0.15
#: In standard errors.
_CLEAR = 2.0
#: This many active readings tell refunds from losses, and this many fix the law of the latter.
_TELLING, _MOST_ACTIVE = 1500, 12_000
_GAINS = (NormalInverseGaussian(),)


class Known(NamedTuple):
    """Readings and their law, with the limits of X and any notes."""

    readings: Readings
    law: ReadingLaw
    limits: tuple[float, float]
    notes: tuple[str, ...] = ()


def known_form(table: Floats, weights: Floats | None, learn: Learner) -> Known | None:
    if found := _yes_or_no(table, weights):
        return found
    if not (negative := np.count_nonzero(table < 0)):
        return _steady(table, weights)
    if (positive := np.count_nonzero(table > 0)) and not repairs.has_idle_days(table):
        return None
    if negative > positive:
        return _debits(table, weights, learn)
    return None if exact_share(table, weights) else _signed(table, weights, learn)


def _yes_or_no(table: Floats, weights: Floats | None) -> Known | None:
    if len(some_values(table)) > 2:  # Spares most tables a whole pass.
        return None
    low, high = (float(f.reduce(table, axis=None, initial=np.nan)) for f in (np.fmin, np.fmax))
    if not low < high or ((table > low) & (table < high)).any():
        return None
    readings = Readings(table, False, weights)
    return Known(readings, YesNoLaw.between(low, high), (low, high)) if readings.sd else None


def _steady(table: Floats, weights: Floats | None) -> Known | None:
    if not (found := steady_amounts(table, np.ones(len(table)) if weights is None else weights)):
        return None
    readings = Readings(found[0], False, weights)
    kept, given = _weighted(readings)
    return Known(readings, fit_stakes(found[0][kept], given), AMOUNT, found[1])


def _weighted(readings: Readings) -> tuple[Mask, Floats]:
    """The subjects who have a weight, and their effective weights."""
    if (given := readings.sampling_weights) is None:
        return np.ones(len(readings.table), bool), np.ones(len(readings.table))
    return given > 0, effective(given[given > 0])


def _debits(table: Floats, weights: Floats | None, learn: Learner) -> Known | None:
    """Amounts with a minus sign, if they need a law that only positive ones have."""
    error = learn(0 - table)
    if error is None or not (error.multiplies or error.law.gives_zeros):
        return None
    readings = Readings(0 - error.readings.table, error.readings.exact_zeros, weights)
    return Known(readings, MirroredLaw.of(error.law), (-math.inf, -error.limits[0]), error.repairs)


def _signed(table: Floats, weights: Floats | None, learn: Learner) -> Known | None:
    """Readings that are often zero: amounts with refunds, or gains and losses."""
    readings = Readings(table, False, weights)
    kept, given = _weighted(readings)
    active = np.where(table == 0, np.nan, table)[kept]
    if _are_refunds(active, given):
        error = learn(np.where(table < 0, np.nan, table))
        if error and error.multiplies and isinstance(error.law.shape, Amounts):
            amounts = replace(error.law, grain=None, counts=False)
            table = np.where(table < 0, table, error.readings.table)
            law = RefundLaw.of(amounts, Refunds.of(table[kept], given, amounts))
            return Known(Readings(table, False, weights), law, AMOUNT, error.repairs)
    if (gains := _fitted(*subsample(active, given, _MOST_ACTIVE), given, _GAINS)) is None:
        return None
    # So few parameters suit only an error that is seen to have one size and shape for all.
    if are_rare(active) or not gains[0].constant or len(gains[0].kinds) > 1:
        return Known(readings, fit_stakes(table[kept], given), ANY)
    return Known(
        readings, IdleLaw.of(gains[0], *chances_by_mean(table[kept], given, gains[0])), ANY
    )


def _are_refunds(active: Floats, weights: Floats) -> bool:
    """Whether amounts that were scaled and negated at random explain these better than losses."""
    if not (repairs.many_refunds(active) and _keep_their_sign(active, weights)):
        return False
    active, rows = subsample(active, weights, _TELLING)
    if not (
        (active < 0).any()
        and (active > 0).any()
        and (gains := _fitted(active, rows, weights, _GAINS))
    ):
        return True
    back, paid = (effective(weights[rows]) @ side.sum(axis=1) for side in (active < 0, active > 0))
    size, chance = -active[active < 0].mean() / active[active > 0].mean(), back / (back + paid)
    amounts = _fitted(np.maximum(active, -active / size), rows, weights, [GeneralisedGamma()])
    # The last term is the price of those two numbers.
    signs = back * math.log(chance / size) + paid * math.log1p(-chance) - math.log1p(back)
    return bool(amounts and amounts[1] + signs > gains[1])


def _keep_their_sign(active: Floats, weights: Floats) -> bool:
    """Whether subjects' long-run means may all be positive, with refunds alike for all."""
    count, back = np.count_nonzero(~np.isnan(active), axis=1), np.count_nonzero(active < 0, axis=1)
    totals = np.nansum(active, axis=1)
    net, gross = weights @ totals, weights @ np.nansum(np.abs(active), axis=1)
    if net < _LEAST_NET * gross + _CLEAR * np.linalg.norm(weights * totals):
        return False
    # What a refund in place of an amount takes off, over the mean reading.
    refunds, readings = weights @ back, weights @ count
    cost = ((gross - net) / refunds + (gross + net) / (readings - refunds)) / 2 * readings / net
    # Products of a subject's two signs show how the chance of a refund varies among the subjects.
    chance = refunds / readings
    squares = back * (1 - chance) ** 2 + (count - back) * chance**2
    products = weights * ((back - chance * count) ** 2 - squares) / count.clip(1)
    scale = cost**2 / (weights @ (count - 1).clip(0) or np.inf)
    added, error = scale * products.sum(), scale * np.linalg.norm(products)
    return bool(added < min(_SLIGHT_BY_SIGN + error, _MOST_BY_SIGN))


def _fitted(
    active: Floats, rows: Indices, weights: Floats, shapes: Sequence[Shape]
) -> tuple[ReadingLaw, float] | None:
    """A law and its evidence, for the readings of these rows."""
    limits = np.full((2, len(rows), 1), [[[-np.inf]], [[np.inf]]])
    fit = fit_law(active, weights[rows], limits, None, None, False, shapes) if len(rows) else None
    return fit and (fit[0], fit[1].evidence)

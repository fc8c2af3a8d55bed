"""The uncertainty of a difference of estimates: joint within one fit, independent between two."""

import itertools
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from deconvstats._arrays import Floats, Indices, chunks


@dataclass(frozen=True, eq=False)
class Errors:
    """The sampling errors of some estimates, in columns that all those of one `source` share."""

    source: Hashable
    #: Maps the positions of targets to a row for each: influences, or else posterior draws.
    #: A column whose weight in the covariance is negative, as interpolation gives, is imaginary.
    columns: Callable[[Indices], Floats]
    are_draws: bool = False
    #: A kernel estimate's limits are those of a less biased one, which has errors of its own.
    set_se: bool = True
    set_limits: bool = True

    def deviations(self, rows: Indices) -> Floats:
        """A, such that the covariance is the real part of A @ A.T."""
        columns = self.columns(rows)
        if not self.are_draws:
            return columns
        return np.asarray((columns - columns.mean(axis=1, keepdims=True)) / columns.shape[1] ** 0.5)

    def times(self, factor: Floats) -> "Errors":
        return replace(self, columns=lambda rows: self.columns(rows) * factor[rows, None])


Limits = Callable[[float], tuple[Floats, Floats]]


@dataclass(frozen=True, eq=False)
class Term:
    """One side of a difference."""

    estimate: Floats
    se: Floats
    limits: Callable[[float], Floats]
    errors: tuple[Errors, ...]
    #: For each difference, its target among the estimates, and among the errors' (-1 if exact).
    target: Indices
    place: Indices

    def deviations(self, errors: Errors, rows: Indices) -> Floats:
        place = self.place[rows]
        distinct, which = np.unique(place[place >= 0], return_inverse=True)
        if not len(distinct):
            return np.zeros((len(rows), 1))
        own = errors.deviations(distinct)
        found = np.zeros((len(rows), own.shape[1]), own.dtype)
        found[place >= 0] = own[which]
        return found


def difference(first: Term, second: Term) -> tuple[Floats, Limits, tuple[Errors, ...]]:
    """The standard errors, the limits and the errors of the first less the second.

    As in Zou and Donner (2008), each side's interval tells its variance at that end, with what it
    allows for skewness, bias and scarce data. The errors tell how much of the two cancels.
    """
    sources = {each.source: each for each in (*first.errors, *second.errors)}

    def sides(source: Hashable, rows: Indices) -> list[Floats]:
        return [
            sum(
                (term.deviations(each, rows) for each in term.errors if each.source == source),
                np.zeros((len(rows), 1)),
            )
            for term in (first, second)
        ]

    count = len(first.target)
    # For the se and for the limits: the variance if the sides were independent, and as it is.
    apart, joint = np.zeros((2, 2, count))
    for part, (source, kind) in itertools.product(chunks(count, 64), sources.items()):
        a, b = sides(source, np.arange(count)[part])
        sets = np.array([[kind.set_se], [kind.set_limits]])
        apart[:, part] += sets * (_variances(a) + _variances(b))
        joint[:, part] += sets * _variances(a - b)
    ratio = np.divide(joint, apart, out=np.ones((2, count)), where=apart > 0)
    unrelated = np.minimum(ratio[1], 1.0)
    estimates = [term.estimate[term.target] for term in (first, second)]

    def limits(critical: float) -> tuple[Floats, Floats]:
        a, b = (term.limits(critical)[term.target].T for term in (first, second))
        reach = np.hypot(a - estimates[0], (b - estimates[1])[::-1])
        squared = critical**2 * (joint[1] - apart[1]).clip(0.0)
        squared = squared + np.where(unrelated > 0, reach, 0.0) ** 2 * unrelated
        return (
            estimates[0] - estimates[1] - np.sqrt(squared[0]),
            estimates[0] - estimates[1] + np.sqrt(squared[1]),
        )

    def columns(source: Hashable, rows: Indices) -> Floats:
        a, b = sides(source, rows)
        return a - b

    errors = tuple(
        replace(kind, columns=partial(columns, source), are_draws=False)
        for source, kind in sources.items()
    )
    se = np.hypot(first.se[first.target], second.se[second.target]) * np.sqrt(ratio[0])
    return se, limits, errors


def _variances(deviations: Floats) -> Floats:
    return np.asarray(np.maximum((deviations * deviations).real.sum(axis=1), 0.0))

"""Whether the formula describes the mean: score tests of curves and of interactions."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy import special

from deconvstats._arrays import Floats, even
from deconvstats._likelihood.covariates import constants as tuned
from deconvstats._likelihood.covariates.equations import Equations
from deconvstats._likelihood.covariates.patterns import factors
from deconvstats._likelihood.covariates.terms import Feature, Term, evaluated
from deconvstats._likelihood.sandwich import score_variance

Block = list[Term]

# A term is new if the earlier ones leave this share of its sum of squares.
_NEW = 1e-7


class Candidates:
    """Blocks of terms that may join the design: curves, and products of blocks that are in it."""

    def __init__(self, matrix: Floats, at: Equations) -> None:
        self._matrix, used = matrix, matrix[at.readings.weights > 0]
        origin, unit = used.mean(axis=0), used.std(axis=0)
        plain = {k: Feature(k, float(origin[k]), float(unit[k])) for k in range(used.shape[1])}
        categories = [columns for columns, _ in factors(used)]
        numbers = [k for k in plain if np.ptp(used[:, k]) and not any(k in c for c in categories)]
        self._curves = [_curve(plain[k], used) for k in numbers]
        runs = categories + [[k] for k in numbers]
        blocks: list[Block] = [[(plain[k],) for k in run] for run in runs]
        self._blocks = sorted(blocks, key=lambda block: -self._explained(block, at))

    def best(self, at: Equations, added: Sequence[Block]) -> Block:
        """The terms that the rows call for most clearly, if they call for any."""
        room = min(int(at.weights.sum() / tuned.ROWS_PER_TERM), tuned.MOST_TERMS)
        room -= sum(map(len, added))
        trials = [found for each in self._trials(added, room) for found in self._tests(at, *each)]
        if not trials:
            return []
        chance, _, terms = min(trials, key=lambda trial: trial[:2])
        return terms if chance * len(trials) < tuned.TERM_LEVEL else []

    def _explained(self, block: Block, at: Equations) -> float:
        """How much of the fitted mean's sum of squares the block gives alone."""
        columns = evaluated(block, self._matrix)
        weighted = columns.T * at.readings.weights
        products = weighted @ (at.predictor - at.location[0])
        return float(products @ np.linalg.lstsq(weighted @ columns, products)[0])

    def _trials(self, added: Sequence[Block], room: int) -> Iterator[tuple[Block, list[int]]]:
        """Each block, with the numbers of its leading terms that are tried."""
        for curve in self._curves:
            if sizes := [size for size in tuned.CURVE_SIZES if size <= room]:
                yield curve[: sizes[-1]], sizes
        paired: list[Block] = [*self._blocks[: tuned.MOST_PAIRED], *added]
        for first, second in itertools.combinations(paired, 2):
            if len(first) * len(second) <= room and _columns(first).isdisjoint(_columns(second)):
                yield [a + b for a in first for b in second], [len(first) * len(second)]

    def _tests(
        self, at: Equations, block: Block, sizes: list[int]
    ) -> Iterator[tuple[float, float, Block]]:
        """The p-value, minus the statistic (for p-values that underflow), and the new terms."""
        new, columns = _orthonormal(evaluated(block, self._matrix), at)
        if not new:
            return
        columns *= at.location_gain[:, None]
        modelled = at.expected.on_location @ columns**2
        columns *= at.expected.first[:, None]
        squares = columns.sum(axis=0) ** 2 / modelled
        effects = score_variance(at.readings.sample.design, columns).diagonal() / modelled
        design = at.readings.sample.design
        freedom = design.freedom if design else max(at.weights.sum() - len(at.location), 1.0)
        for count in np.setdiff1d(np.searchsorted(new, sizes), 0).tolist():
            # Rao and Scott's (1981) correction, for clusters and for a spread that is not modelled.
            statistic = squares[:count].sum() / max(effects[:count].mean(), 1.0)
            chance = special.fdtrc(count, count * freedom, statistic / count)
            yield float(chance), count - statistic, [block[k] for k in new[:count]]


def _columns(block: Block) -> set[int]:
    return {feature.column for term in block for feature in term}


def _curve(feature: Feature, matrix: Floats) -> Block:
    """Each further set of knots halves the gaps, so that leading terms make a spline."""
    gaps = tuned.CURVE_SIZES[-1] + 1
    levels = even(tuned.OUTER_KNOT, 1 - tuned.OUTER_KNOT, gaps + 1)
    knots = np.quantile(np.unique(feature(matrix)), levels).tolist()
    steps = [gaps // (size + 1) for size in tuned.CURVE_SIZES]
    return [
        (replace(feature, knots=(knots[k - step], knots[k], knots[k + step])),)
        for step in steps
        for k in range(step, gaps, 2 * step)
    ]


def _orthonormal(columns: Floats, at: Equations) -> tuple[list[int], Floats]:
    """Which columns are new, and what each adds to the basis and to those before it."""
    sizes = at.precision @ columns**2
    columns -= at.basis @ (at.bread @ ((at.basis.T * at.precision) @ columns))
    gram, axes = (columns.T * at.precision) @ columns, np.eye(len(sizes))
    new = []
    for k, axis in enumerate(axes):
        if (left := axis @ gram @ axis) > _NEW * sizes[k]:
            new.append(k)
            axis /= math.sqrt(left)
            axes[k + 1 :] -= np.outer(axes[k + 1 :] @ gram @ axis, axis)
    return new, columns @ axes[new].T

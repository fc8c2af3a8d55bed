"""Statistics of many units' posteriors, in blocks and through a few stand-ins."""

from collections.abc import Callable, Sequence

import numpy as np

from deconvstats._arrays import Floats, Function, Indices
from deconvstats._data.blocks import blocks
from deconvstats.errors.count_base import Counts
from deconvstats.results.bayes import BayesRule
from deconvstats.results.cells import Cells
from deconvstats.results.units import StandIns, Units

# Ranks are read from the units' pooled posteriors at up to this many of their readings.
_RANK_KNOTS = 2000
# The posteriors of this many units take 30 to 100 MB.
_MOST_KEPT = 10_000
# A sum over the rows adds up the errors of interpolation, so counts get closer stand-ins. Past this
# many rows that would cost more than the fit.
_CLOSER, _CLOSER_ROWS = 4.0, 100_000

#: Maps some units' posteriors, and those units, to one row for each.
Statistic = Callable[[Cells, Units], Floats]
#: Posteriors that need not be computed again, with the positions of their units.
Kept = Sequence[tuple[Indices, Cells]]


class Posterior(BayesRule):
    """What results ask for. `BayesRule` gives each unit's cells."""

    #: Whether even a few units are interpolated.
    rough = False

    def mean(self, value: Function, units: Units, own: bool = False) -> Floats:
        """E[value(X)] for each unit."""
        return self.summarise(lambda cells, _: cells.mean(value)[:, None], units, own)[:, 0]

    def log_marginal(self, units: Units) -> Floats:
        def logs(cells: Cells, units: Units) -> Floats:
            return np.log(cells.marginal)[:, None]

        closer = isinstance(self.error, Counts) and len(units) <= _CLOSER_ROWS
        return self.summarise(logs, units, closer=_CLOSER if closer else 1.0)[:, 0]

    def summarise(
        self,
        statistic: Statistic,
        units: Units,
        own: bool = False,
        marks: Sequence[float] = (),
        closer: float = 1.0,
    ) -> Floats:
        """`own` says that the fit has seen these units. For the rest, see `stand_ins`."""

        def of_block(rows: slice) -> Floats:
            stand_ins = self.stand_ins(units.select(rows), marks, closer)
            return stand_ins.spread(self.each(statistic, stand_ins.units, own))

        parts = list(map(of_block, blocks(len(units) or 1)))
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def stand_ins(self, units: Units, marks: Sequence[float] = (), closer: float = 1.0) -> StandIns:
        """Near `marks` and atoms, a statistic may change within an error sd, however small."""
        sd, smooth = self._sd(units), np.full(len(units), 4 * self._detail)
        if sd.min(initial=np.inf) < 4 * self._detail:
            for mark in filter(np.isfinite, [*marks, *self._atoms]):
                smooth = np.minimum(smooth, np.abs(self.readings(units) - mark) / 8)
        width = np.maximum(sd, smooth)
        if self.exact is not None:  # That reading is unlike its neighbours, so none may lean on it.
            width = np.minimum(width, np.abs(units.middle - self.exact))
        if isinstance(self.error, Counts):  # No stand-in may lie on a limit, or past it.
            width = np.minimum(width, self.error.room(units.middle))
        return units.stand_ins(width, closer, self.rough)

    def each(self, statistic: Statistic, units: Units, own: bool, kept: Kept = ()) -> Floats:
        """The statistic, with no interpolation."""
        found = kept or self._cells(units, own)
        parts = [(rows, statistic(cells, units.select(rows))) for rows, cells in found]
        result = np.empty((len(units), parts[0][1].shape[1]))
        for rows, values in parts:
            result[rows] = values
        return result

    def kept(self, units: Units, own: bool) -> Kept:
        """The units' posteriors, for work that passes over them twice, unless they are too many."""
        return list(self._cells(units, own)) if len(units) <= _MOST_KEPT else ()

    def counted_below(self, stand_ins: StandIns, own: bool, kept: Kept) -> tuple[Floats, Floats]:
        """Values of X, and the expected number of these units below each. Ties count half."""
        units, weights = stand_ins.units, stand_ins.weights()
        # A precise unit's posterior lies at its reading, and the others' on the prior's cells.
        precise = np.sort(self.readings(units)[~self._shares_cells(units)].clip(*self.bounds))
        knots = np.union1d(
            precise[:: len(precise) // _RANK_KNOTS + 1],
            self._prior_edges if self.fit is None else self._states[1],
        )
        pooled = np.zeros(len(knots))
        for rows, cells in kept or self._cells(units, own):
            pooled += cells.pooled(weights[rows], knots)
        return knots, pooled.cumsum() - pooled / 2

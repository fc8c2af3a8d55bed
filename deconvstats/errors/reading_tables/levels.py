"""Replicates on uneven levels, such as answers of 5, 10, 15, 30 and 60 minutes.

Their means tie in no regular way. So each reading is spread over its level's cell, and the
error that is estimated includes that.
"""

import numpy as np

from deconvstats._arrays import Floats
from deconvstats._data.observations import Observations
from deconvstats._data.recording import recognise
from deconvstats._data.recording.ratings import MOST_UNEVEN
from deconvstats._data.scale import Scale
from deconvstats._data.ties import row_order
from deconvstats.errors.families import Normal
from deconvstats.errors.reading_tables.limits import TURNS
from deconvstats.errors.readings import Readings, some_values

# Gaps that differ by less than this factor are even.
_EVEN = 1.2


def spread_over_levels(table: Floats) -> tuple[Floats, list[str]]:
    """Zeros stay, and an end that takes all past it goes to its edge, where it is a limit."""
    gaps = np.diff(some_values(table))
    if not 2 < len(gaps) < MOST_UNEVEN or gaps.max() < _EVEN * gaps.min():
        return table, []
    values, sd = table[~np.isnan(table)], Readings(table).sd
    found = recognise(Observations(values, sd), Normal(sd=sd), Scale(), given=values)
    if not any(lattice.levels for lattice in found.rounding.lattices):
        return table, []
    lattice = found.rounding.lattices[0]
    low, high = lattice.cell(table)
    low = np.maximum(low, table / 2) if values.min() >= 0 else low
    number = np.argsort(row_order(*np.nan_to_num(table, nan=values.min() - 1).T)) + 1
    share = (np.outer(number, np.resize(TURNS, table.shape[1])) + 0.5) % 1
    share = np.where(bool(found.floors) & (table == values.min()), 1.0, share)
    share = np.where(bool(found.ceilings) & (table == values.max()), 0.0, share)
    note = (
        f"The readings are on {lattice.describe()}. Each is spread over the values nearest to it."
    )
    # The nearer edge's side gets more of the readings, so that their mean stays.
    even = (high - table) / (high - low + 1e-300)
    below = (table - low) * (1 - share / (even + 1e-300)).clip(0.0)
    above = (high - table) * ((share - even) / (1 - even + 1e-300)).clip(0.0)
    return np.where(table == 0, 0.0, table - below + above), [note]

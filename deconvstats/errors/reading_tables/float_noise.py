"""Readings that are equal but for float noise. Limits, codes and forms show only in exact ties."""

import math

import numpy as np

from deconvstats._arrays import Floats
from deconvstats._data.recording.counts import noise_gap
from deconvstats._data.ties import run_numbers
from deconvstats.errors.readings import some_subjects, some_values, steps

#: Most of a subject's differences may be noise, and a few may be those to a wild code.
_REAL_DIFFERENCES = 0.9
#: In widths of the noise: the decimal place at which few values are round by chance, how far a set
#: may lie from its decimal, and how far a reading of the other subjects may lie from its set.
_LAST_DECIMAL, _SET, _REACH = 1000.0, 2.0, 100.0
#: Rounding to more would overflow.
_MOST_DECIMALS = 300
#: Noise is under this share of a reading.
_SLIGHT = 1e-4


def without_float_noise(table: Floats) -> Floats:
    """With each set of such readings at the decimal that they are near, or else at one of them."""
    values, apart = some_values(table), steps(some_subjects(table))
    if not apart.any():
        return table
    sd = min(np.quantile(apart[apart > 0], _REAL_DIFFERENCES), np.median(abs(values[values != 0])))
    if not (noise := noise_gap(values, float(sd))):
        return table
    run = run_numbers(np.diff(values) > noise)
    typed = values.round(min(math.floor(-math.log10(_LAST_DECIMAL * noise)), _MOST_DECIMALS))
    off = np.abs(values - typed)
    firsts = np.flatnonzero(np.diff(run, prepend=-1))
    roundest = np.where(off <= _SET * noise, typed, values)[np.lexsort([off, run])[firsts]]
    nearest = roundest[(roundest[1:] / 2 + roundest[:-1] / 2).searchsorted(table)]
    # Tiny readings are real, and may need a log, unless some of them reach zero.
    reach = _REACH * noise
    zeros = (nearest == 0) & (np.abs(values[values <= 0]) < reach).any()
    moved = np.abs(table - nearest) < np.where(
        zeros, reach, np.minimum(reach, _SLIGHT * abs(table))
    )
    return np.where(moved, nearest, table)

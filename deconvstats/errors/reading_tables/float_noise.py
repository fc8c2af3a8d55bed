"""Readings that are equal but for float noise. Limits, codes and forms show only in exact ties."""

import math

import numpy as np

from deconvstats._arrays import Floats
from deconvstats._data.recording.counts import noise_gap
from deconvstats._data.ties import run_numbers
from deconvstats.errors.readings import some_subjects, some_values, steps

#: Most of a subject's differences may be noise, and a few may be those to a wild code.
_REAL_DIFFERENCES = 0.9


def without_float_noise(table: Floats) -> Floats:
    """With each set of such readings at the roundest of them."""
    values, apart = some_values(table), steps(some_subjects(table))
    if not apart.any():
        return table
    sd = min(np.quantile(apart[apart > 0], _REAL_DIFFERENCES), np.median(abs(values[values != 0])))
    if not (noise := noise_gap(values, float(sd))):
        return table
    run = run_numbers(np.diff(values) > noise)
    unit = 10.0 ** math.ceil(math.log10(noise) + 2)
    off = np.abs(values - np.rint(values / unit) * unit)
    firsts = np.flatnonzero(np.diff(run, prepend=-1))
    roundest = values[np.lexsort([off, run])[firsts]]
    nearest = roundest[(roundest[1:] / 2 + roundest[:-1] / 2).searchsorted(table)]
    return np.where(np.abs(table - nearest) < unit / 2, nearest, table)

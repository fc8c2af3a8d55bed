"""What an interface to another language needs beyond the models. R's is built on it."""

import hashlib
import io
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from deconvstats._arrays import Floats
from deconvstats._data.alignment import as_frame
from deconvstats._data.checks import as_floats
from deconvstats._data.frames import as_pandas, frame_columns
from deconvstats._io import files
from deconvstats._io.archive import SEAL_SIZE
from deconvstats._io.lending import lending
from deconvstats._progress import showing_progress
from deconvstats._saved import read
from deconvstats._wording import Wording
from deconvstats.results.base import BaseResults
from deconvstats.results.estimate import Results
from deconvstats.sample.covariates import Covariates

__all__ = [
    "BaseResults",
    "Covariates",
    "Dump",
    "Results",
    "Wording",
    "as_floats",
    "as_frame",
    "as_pandas",
    "dumps",
    "frame_columns",
    "lending",
    "loads",
    "showing_progress",
]

# A column is summed in rows of this length, whose totals stay in the processor's nearest cache.
_WIDTH = 1021


class Dump(NamedTuple):
    """Results as bytes.

    Attributes
    ----------
    state : memoryview
        The bytes.
    key : str
        Equal for equal results, and otherwise different.
    borrows : bool
        Whether `loads` needs the columns that were lent.
    """

    state: memoryview
    key: str
    borrows: bool


def dumps(results: BaseResults) -> Dump:
    """Like `save`, but quick: what has not been computed yet is left to be computed later.

    Parameters
    ----------
    results : results
        Of any model.

    Returns
    -------
    Dump
        What `loads` reads, in this release or any later one.
    """
    file = io.BytesIO()
    borrowed = files.write(results, file, complete=False)
    state = file.getbuffer()
    # The file's seal stands for the whole at no further cost.
    return Dump(state, _key(bytes(state[-SEAL_SIZE:]), borrowed), bool(borrowed))


def _key(seal: bytes, columns: Sequence[Floats]) -> str:
    """Sums both ways tell values, and their order, apart ten times faster than a hash would."""
    digest = hashlib.sha256(seal)
    for column in columns:
        bits, whole = column.view(np.uint64), len(column) // _WIDTH * _WIDTH
        table = bits[:whole].reshape(-1, _WIDTH)
        digest.update(np.concatenate([table.sum(0), table.sum(1), bits[whole:]]).data)
    return digest.hexdigest()


def loads(state: bytes) -> BaseResults:
    """Read what `dumps` gave.

    Parameters
    ----------
    state : bytes
        If it borrows columns, they must be lent again, in the same order.

    Returns
    -------
    results
        Of the class that was dumped.
    """
    return read(io.BytesIO(state), "This fit")

"""Columns that a caller owns and never changes, so that a fit need neither copy nor save them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np

from deconvstats._arrays import Floats

_LENT: ContextVar[Sequence[Floats]] = ContextVar("lent", default=())


@contextmanager
def lending(columns: Sequence[Floats]) -> Iterator[None]:
    """Within a `with` block, models view these columns, and `dumps` and `loads` refer to them.

    Parameters
    ----------
    columns : sequence of ndarray
        One-dimensional floats, which must not change while any fit of them is in use.

    Returns
    -------
    context manager
        It ends the loan for new fits.
    """
    before = _LENT.set(columns)
    try:
        yield
    finally:
        _LENT.reset(before)


def lent_columns() -> Sequence[Floats]:
    return _LENT.get()


def lent_number(values: Any) -> int | None:
    """Which of the lent columns these values are, in the very same memory."""
    if not _LENT.get() or not hasattr(values, "dtype"):
        return None
    places = [_place(column) for column in _LENT.get()]
    place = _place(np.asarray(values))
    return places.index(place) if place in places else None


def _place(array: Floats) -> tuple[Any, ...]:
    return array.ctypes.data, array.shape, array.strides, array.dtype

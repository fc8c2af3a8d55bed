"""A fit without its rows: what stands in their place, and the walk that takes them out.

A class that holds rows says so in `rowless_state`, which gives the attributes that are to differ.
Code that then reaches for the rows gets a clear error from `Withheld`, so it needs no guard.
"""

import dataclasses
from collections.abc import Mapping
from functools import cached_property
from typing import Any, NoReturn, TypeVar

import numpy as np
import pandas as pd
from numpy.lib.mixins import NDArrayOperatorsMixin

from deconvstats._io.lazy import Lazy, LazyMap, ready, recipe
from deconvstats._io.storage import Savable, State, fields_of, is_ours

T = TypeVar("T")

_GONE = (
    "This needs the rows, which without_data() has left out. Ask the fit that it was made from; "
    "posteriors of new readings need only w."
)


class Absent(NDArrayOperatorsMixin):
    """Rows that are not in memory. They have a shape, and refuse to give their values."""

    shape: tuple[int, ...]
    why: str

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __len__(self) -> int:
        return self.shape[0]

    def refuse(self, *args: Any, **options: Any) -> NoReturn:
        raise ValueError(self.why)

    __array__ = __iter__ = __float__ = refuse


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Withheld(Absent, Savable, saved_as="Withheld"):
    """Stands for an array, or for an object that is made of rows."""

    shape: tuple[int, ...]
    #: Attributes that remain, since they describe all the rows together.
    facts: Mapping[str, Any]
    why = _GONE

    __array_ufunc__ = __getitem__ = Absent.refuse

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "facts":
            raise AttributeError(name)
        return self.facts[name] if name in self.facts else self.refuse()

    def __repr__(self) -> str:
        return f"<{len(self):,} rows, left out>"


def withheld(value: Any, **facts: Any) -> Any:
    """What is shared by the rows, or is None, stays as it is."""
    return Withheld(value.shape, facts) if is_column(value) else value


def is_column(value: object) -> bool:
    kinds = np.ndarray | pd.Index | pd.Series | pd.DataFrame | Absent
    return isinstance(value, kinds) and value.ndim > 0 and not isinstance(value, Withheld)


class PerRow:
    """A dataclass in which every array has an entry for each row."""

    def rowless_state(self) -> State:
        return {name: withheld(value) for name, value in fields_of(self).items()}


def stripped(value: T) -> T:
    """A copy in which every lazy part is made, and that holds no rows and no caches."""
    copy: T = _Stripper().copy(value)
    return copy


@recipe
def refused(message: str, *numbers: int) -> NoReturn:
    """A part that could not be made, and now never can."""
    raise ValueError(message)


class _Stripper:
    def __init__(self) -> None:
        # The originals are held, so that their ids stay their own.
        self._copies: dict[int, tuple[Any, Any]] = {}

    def copy(self, value: Any) -> Any:
        if id(value) not in self._copies:
            self._copies[id(value)] = value, self._copied(value)
        return self._copies[id(value)][1]

    def _copied(self, value: Any) -> Any:
        match value:
            case np.ndarray():
                # A view would keep its whole base alive, such as the file that it was read from.
                copy = value.copy(order="K")
                copy.flags.writeable = value.flags.writeable
                return copy
            case tuple() | list() if type(value) in (tuple, list):
                return type(value)(map(self.copy, value))
            case dict():
                return {key: self.copy(item) for key, item in value.items()}
            case Lazy():
                try:
                    return ready(self.copy(value.value))
                except ValueError as fault:
                    return Lazy(refused, str(fault))
            case LazyMap():
                value.complete()
                made = self.copy(value.made.copy()).items()
                return LazyMap(refused, (_GONE,), range(0), made)
        record = is_ours(value) and dataclasses.is_dataclass(value)
        if not (record or isinstance(value, Savable) or hasattr(type(value), "rowless_state")):
            return value
        kind, copy = type(value), object.__new__(type(value))
        state = {
            name: item
            for name, item in vars(value).copy().items()
            if not isinstance(getattr(kind, name, None), cached_property)
        }
        state |= value.rowless_state() if hasattr(kind, "rowless_state") else {}
        vars(copy).update({name: self.copy(item) for name, item in state.items()})
        return copy

"""The parts of messages that depend on the user's language: names, calls, values and positions.

A message marks each with a function of this module. They read as Python, unless an interface to
another language has set its own `Wording`, as gettext sets a locale.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Wording:
    """How another language spells the parts of a message.

    Parameters
    ----------
    phrases : mapping
        Its own form of each of Python's names and calls.
    positions : sequence of int, optional
        The user's number for each row.
    first : int
        Otherwise, the number of the first row.
    literal : callable
        Writes a value as the user would.
    """

    phrases: Mapping[str, str] = field(default_factory=dict)
    positions: Sequence[int] = ()
    first: int = 0
    literal: Callable[[Any], str] = repr

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Word this thread's messages so, within a `with` block.

        Returns
        -------
        context manager
            It restores the earlier wording.
        """
        before = _CURRENT.set(self)
        try:
            yield
        finally:
            _CURRENT.reset(before)


_CURRENT = ContextVar("wording", default=Wording())  # noqa: B039 - it is frozen


def say(python: str) -> str:
    """A name or a call. The R form of each fixed one is in rbridge/_phrases.py."""
    return _CURRENT.get().phrases.get(python, python)


def argument(name: str) -> str:
    """An argument's name. It is kept apart from `say`, which is also given the names of columns."""
    return _CURRENT.get().phrases.get(f"{name}=", name)


def shown(value: Any) -> str:
    """A value that the user gave."""
    plain = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    return _CURRENT.get().literal(plain)


def position(row: int) -> int:
    wording = _CURRENT.get()
    return int(wording.positions[row] if row < len(wording.positions) else wording.first + row)


def position_of_column(column: int) -> int:
    return _CURRENT.get().first + column

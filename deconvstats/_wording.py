"""The parts of messages that depend on the user's language: argument names, calls and positions.

A message marks each with `say` or `position`. They read as Python, unless an interface to another
language has set its own `Wording`, as gettext sets a locale.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field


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
    """

    phrases: Mapping[str, str] = field(default_factory=dict)
    positions: Sequence[int] = ()
    first: int = 0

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


def position(row: int) -> int:
    wording = _CURRENT.get()
    return int(wording.positions[row] if row < len(wording.positions) else wording.first + row)


def position_of_column(column: int) -> int:
    return _CURRENT.get().first + column

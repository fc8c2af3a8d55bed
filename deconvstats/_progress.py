"""Progress bars that appear only when work turns out to be long, and someone is watching."""

import sys
from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

_SHOWN: ContextVar[bool | None] = ContextVar("progress", default=None)
#: Seconds before a bar appears.
_DELAY = 2.0


@contextmanager
def showing_progress(shown: bool) -> Iterator[None]:
    """Say whether this thread's long work shows progress bars, within a `with` block.

    Parameters
    ----------
    shown : bool
        Whether the user's session is interactive.

    Returns
    -------
    context manager
        It restores the earlier choice.
    """
    before = _SHOWN.set(shown)
    try:
        yield
    finally:
        _SHOWN.reset(before)


def with_progress(steps: Iterable[T], label: str) -> Iterable[T]:
    # A bar could show nothing, and costs as much as a small job.
    if (isinstance(steps, Sized) and len(steps) < 2) or not _watched():
        return steps
    from tqdm import tqdm

    return tqdm(steps, desc=label, delay=_DELAY, leave=False)


def _watched() -> bool:
    if (shown := _SHOWN.get()) is not None:
        return shown
    # Notebooks and editors' consoles are not terminals, but have a prompt.
    return hasattr(sys, "ps1") or bool(sys.stderr and sys.stderr.isatty())

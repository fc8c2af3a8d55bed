"""Progress bars that appear only when work turns out to be long."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

T = TypeVar("T")


def with_progress(steps: Sequence[T], label: str) -> Iterable[T]:
    from tqdm import tqdm

    return tqdm(steps, desc=label, delay=2, leave=False)

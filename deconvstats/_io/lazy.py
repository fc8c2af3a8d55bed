"""Parts of a fit that are made when they are first needed.

They are made by plain, deterministic functions. Threads that ask at once may each make a part, but
all get the same one.
"""

import contextlib
from collections.abc import Callable, Iterable
from typing import Any, Generic, TypeVar

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)
F = TypeVar("F", bound=Callable[..., Any])

RECIPES: dict[str, Callable[..., Any]] = {}


def recipe(make: F) -> F:
    """Let a part be saved unmade, as this function's name and its arguments.

    R's fits hold such parts, so once released, the name and the arguments never change.
    """
    RECIPES[make.__name__] = make
    return make


class Lazy(Generic[T_co]):
    """`make(*arguments)`, called on first use."""

    def __init__(self, make: Callable[..., T_co], *arguments: Any) -> None:
        self.make, self.arguments = make, arguments
        self._made: list[T_co] = []

    @property
    def is_made(self) -> bool:
        return bool(self._made)

    @property
    def value(self) -> T_co:
        if not self._made:
            self._made.append(self.make(*self.arguments))
        return self._made[0]


class Scaffold(Lazy[T_co]):
    """Machinery that other parts are made with. Only its recipe is ever saved."""

    def __init__(
        self, make: Callable[..., T_co], *arguments: Any, made: T_co | None = None
    ) -> None:
        super().__init__(make, *arguments)
        self._made += [] if made is None else [made]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_made": []}


class LazyMap(Generic[T]):
    """Numbered parts, `make(*arguments, number)`. A complete file holds those in `needed`."""

    def __init__(
        self,
        make: Callable[..., T],
        arguments: tuple[Any, ...],
        needed: range,
        made: Iterable[tuple[int, T]] = (),
    ) -> None:
        self.make, self.arguments, self.needed, self.made = make, arguments, needed, dict(made)

    def __getitem__(self, number: int) -> T:
        if number not in self.made:
            self.made.setdefault(number, self.make(*self.arguments, number))
        return self.made[number]

    def complete(self) -> None:
        """Make those that are needed. One that these data do not allow gives its error on use."""
        for number in self.needed:
            with contextlib.suppress(ValueError):
                self[number]


def ready(value: T) -> Lazy[T]:
    """A part that is made already."""
    return Lazy(_itself, value)


def _itself(value: T) -> T:
    return value

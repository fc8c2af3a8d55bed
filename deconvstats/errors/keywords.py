"""An error's width is always named, since packages disagree on what a bare number means."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., None])


def by_name(init: F) -> F:
    """Make a constructor say which keywords it takes, when it is given one of them by position."""
    parameters = inspect.signature(init).parameters.values()
    keywords = [each for each in parameters if each.kind == each.KEYWORD_ONLY]
    needed = [f"{each.name}=" for each in keywords if each.default is each.empty]
    choices = " and ".join(needed) or " or ".join(f"{each.name}=" for each in keywords)

    @functools.wraps(init)
    def checked(*args: Any, **options: Any) -> None:
        if len(args) > len(parameters) - len(keywords):
            raise TypeError(
                f"{type(args[0]).__name__} cannot tell what a value without a name means. "
                f"Name it: pass {choices}."
            )
        init(*args, **options)

    return cast(F, checked)

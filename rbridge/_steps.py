"""Calls by name, with options routed by signature, so that the bridge knows no option itself."""

import inspect
from functools import cache, reduce
from typing import Any

import numpy as np

from rbridge._questions import QUESTIONS


class LackingError(AttributeError):
    """This kind of object has no such method or attribute."""


def follow(
    value: Any, steps: dict[str, Any], options: Any, rng: np.random.Generator | None = None
) -> Any:
    """Each step looks up its name on the value so far, and calls a method with its arguments.

    Each option goes to the steps whose signature names it. `rng` takes the place of ``rng=None``.
    """
    options = dict(options)  # R's empty list has no names.
    accepted: list[str] = []
    for number, (path, args) in enumerate(steps.items(), 1):
        if path in QUESTIONS:
            value, args = QUESTIONS[path], (value, *args)
        else:
            value = reduce(_attribute, path.split("."), value)
        is_called = inspect.isroutine(value) or inspect.isclass(value)
        defaults = dict(_parameters(value)[len(args) :]) if is_called else {}
        if is_called and _checks_its_own(value):
            defaults |= {name: ... for name in options if name not in {*defaults, *accepted}}
        accepted += defaults
        if number == len(steps):
            _refuse_unknown(options, accepted)
        if is_called:
            seeded = {"rng": rng} if defaults.get("rng", 0) is None else {}
            own = {name: option for name, option in options.items() if name in defaults}
            value = value(*args, **(seeded | own))
    return value


def _checks_its_own(function: Any) -> bool:
    """Whether it takes an error's parameters, whose names depend on the error."""
    return inspect.ismethod(function) and "parameters" in _signature(function.__func__).parameters


def _attribute(owner: Any, name: str) -> Any:
    try:
        return getattr(owner, name)
    except AttributeError:
        if name in dir(owner):
            raise
    public = getattr(owner, "__all__", None) or [n for n in dir(owner) if n[0] != "_"]
    what = getattr(owner, "__name__", type(owner).__name__)
    raise LackingError(f"{what} has no {name!r}. Choose from {', '.join(public)}.")


def _parameters(function: Any) -> list[tuple[str, Any]]:
    """Names and defaults."""
    if not inspect.ismethod(function):
        return _named(function)
    owner: Any = function.__self__
    # A class method such as from_replicates passes its other options to the constructor.
    passed_on = _named(owner) if isinstance(function.__self__, type) else []
    return _named(function.__func__)[1:] + passed_on


_signature = cache(inspect.signature)


@cache
def _named(function: Any) -> list[tuple[str, Any]]:
    parameters = _signature(function).parameters.values()
    return [(p.name, p.default) for p in parameters if p.kind != p.VAR_KEYWORD]


def _refuse_unknown(options: dict[str, Any], accepted: list[str]) -> None:
    if unknown := [name for name in options if name not in accepted]:
        choices = ", ".join(dict.fromkeys(accepted))
        remedy = f"Choose from {choices}." if accepted else "This call takes no options."
        raise TypeError(f"Unknown argument {unknown[0]!r}. {remedy}")

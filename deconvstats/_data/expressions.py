"""What the Python expressions in a formula read and call."""

import ast
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

_PLAIN_SYNTAX = (
    *(ast.Expression, ast.Name, ast.Constant, ast.List, ast.Tuple, ast.Call, ast.keyword),
    *(ast.BinOp, ast.UnaryOp, ast.Compare, ast.operator, ast.unaryop, ast.cmpop, ast.Load),
)
# Beside NumPy's ufuncs and formulaic's own functions.
_PLAIN_NUMPY = {"clip", "where", "round", "pi", "e", "inf"}
_PLAIN_CONTRASTS = {"treatment", "sum", "helmert", "diff", "poly", "SAS", "custom"}


class Names(NamedTuple):
    """The names that are read as values, those that are called, and those inside C()."""

    read: set[str]
    called: set[str]
    categorical: set[str]
    #: The attributes and keys that are taken from each name, as in `other.w` and `other["w"]`.
    members: dict[str, set[Any]]


def names_in(factors: Iterable[Any]) -> Names:
    names = Names(set(), set(), set(), {})
    for factor in factors:
        if factor.eval_method.value != "python":
            names.read.update([factor.expr] * (factor.eval_method.value == "lookup"))
            continue
        tree, aliases = _parsed(factor.expr)
        calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call)]
        for node in ast.walk(tree):
            if isinstance(node, ast.Name):
                called = any(call.func is node for call in calls)
                (names.called if called else names.read).add(aliases.get(node.id, node.id))
            match node:
                case ast.Attribute(ast.Name(name), key) | ast.Subscript(
                    ast.Name(name), ast.Constant(key)
                ):
                    names.members.setdefault(name, set()).add(key)
        for call in calls:
            match call:
                case ast.Call(ast.Name("Q"), [ast.Constant(str(name))]):
                    names.read.add(name)
                case ast.Call(ast.Name("C"), [ast.Name(name), *_]):
                    names.categorical.add(aliases.get(name, name))
    return names


def is_plain(factor: Any, known: Iterable[str]) -> bool:
    """Whether it is only arithmetic and standard functions of the `known` names."""
    from formulaic.transforms import TRANSFORMS

    if factor.eval_method.value != "python":
        return True
    tree, aliases = _parsed(factor.expr)
    allowed = {*known, *TRANSFORMS, "abs", "numpy"}
    for node in ast.walk(tree):
        match node:
            case ast.Attribute(ast.Name("np" | "numpy"), name):
                plain = name in _PLAIN_NUMPY or isinstance(vars(np).get(name), np.ufunc)
            case ast.Attribute(ast.Name("contr"), name):
                plain = name in _PLAIN_CONTRASTS
            case ast.Call(ast.Name(name)):
                plain = name in TRANSFORMS or name == "abs"
            case ast.Call(function):
                plain = isinstance(function, ast.Attribute)
            case ast.Name(name):
                plain = aliases.get(name, name) in allowed
            case _:
                plain = isinstance(node, _PLAIN_SYNTAX)
        if not plain:
            return False
    return True


def _parsed(expression: str) -> tuple[ast.Expression, dict[str, str]]:
    """Quoted names are replaced as formulaic replaces them. The dict leads back."""
    from formulaic.utils.code import sanitize_variable_names

    aliases: dict[str, str] = {}
    return ast.parse(sanitize_variable_names(expression, {}, aliases), mode="eval"), aliases

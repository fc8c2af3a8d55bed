"""A formula's sides and terms, and what is said when it cannot be read."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd

#: In the `attrs` of a frame that was read in part: all the columns that the user's has.
OFFERED = "deconvstats.columns"

_COLOUR_CODES = re.compile(r"\x1b\[[\d;]*m")
_ENCLOSED = re.compile(r"`[^`]*`|\([^()]*\)|\{[^{}]*\}|\[[^][]*\]")


def parsed_sides(formula: str) -> list[Any]:
    """The terms of each side: the response's, if there is one, and then the rest."""
    from formulaic import Formula, SimpleFormula

    if not isinstance(formula, str):
        raise TypeError(f"formula must be text such as 'np.log(w)', not {type(formula).__name__}.")
    with explained(formula, None):
        parsed: Any = Formula(formula)
    sides = [parsed.lhs, parsed.rhs] if hasattr(parsed, "lhs") else [parsed]
    if not all(isinstance(side, SimpleFormula) and len(side) for side in sides) or (
        len(sides) == 2 and len(factors_of(sides[0])) != 1
    ):
        raise ValueError(
            f"The formula {formula!r} must have one response and one sum of terms, as in "
            "'y ~ w + age'. Wrap arithmetic in I(...)."
        )
    return sides


def factors_of(terms: Any) -> list[Any]:
    return [factor for term in terms for factor in term.factors]


def has_operator(formula: str, before: str | None = None) -> bool:
    """Outside brackets, a formula reads `a - b` as `a` and `w**2` as `w`, which nobody means.

    With `before`, only the text up to the first such sign is searched.
    """
    replaced = 1
    while replaced:
        formula, replaced = _ENCLOSED.subn(_outer_operators, formula)
    return bool(re.search(r"[-+*/:^|]", formula.split(before)[0] if before else formula))


def _outer_operators(part: re.Match[str]) -> str:
    """Parentheses that belong to no call only group terms, so what is in them still counts."""
    called = re.search(r"[\w.]\s*$", part.string[: part.start()])
    return part[0][1:-1] if part[0][0] == "(" and not called else "x"


@contextmanager
def explained(formula: str, data: Any) -> Iterator[None]:
    from formulaic.errors import FormulaicError

    try:
        with np.errstate(all="ignore"):
            yield
    except (FormulaicError, SyntaxError) as error:
        columns = "" if data is None else f" with the columns {columns_offered(data)}"
        raise ValueError(
            f"Cannot evaluate the formula {formula!r}{columns}. {_COLOUR_CODES.sub('', str(error))}"
        ) from error


def columns_offered(data: pd.DataFrame) -> list[Any]:
    return list(data.attrs.get(OFFERED, data.columns))

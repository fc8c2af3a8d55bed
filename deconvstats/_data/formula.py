"""Columns from a formula and a data frame."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from deconvstats._data.checks import as_floats

_ENCLOSED = re.compile(r"`[^`]*`|\([^()]*\)|\{[^{}]*\}|\[[^][]*\]")
# A quoted name, or a bare one that is neither called nor an attribute.
_NAME = re.compile(
    r"""`([^`]*)`|["']([^"']*)["']|(?<![\w.])(\w[\w.]*)(?![\w.(])|(?<![\w.])(\w+)\."""
)
_COLOUR_CODES = re.compile(r"\x1b\[[\d;]*m")


def formula_columns(
    formula: str, data: pd.DataFrame, sides: int, namespace: Mapping[str, Any]
) -> "list[pd.Series[float]]":
    """The one column that each side of the formula gives, missing rows included."""
    if not isinstance(formula, str):
        raise TypeError(f"formula must be text such as 'np.log(w)', not {type(formula).__name__}.")
    if sides == 1 and formula in data.columns:
        return [data[formula]]

    from formulaic import Formula
    from formulaic.errors import FormulaicError
    from formulaic.transforms import TRANSFORMS

    shape = "'w' or 'np.log(w)'" if sides == 1 else "'y ~ w'"
    try:
        parsed: Any = Formula(formula)
        parts = [parsed.lhs, parsed.rhs] if hasattr(parsed, "lhs") else [parsed]
        terms = [[term for term in part if str(term) != "1"] for part in parts]
        if [len(part) for part in terms] != [1] * sides or _has_operator(formula):
            raise ValueError(
                f"The formula {formula!r} must look like {shape}. Wrap arithmetic in I(...)."
            )
        names = {"".join(groups) for groups in _NAME.findall(formula)}
        used = data[[name for name in data.columns if name in names]]
        # Functions such as center() must not see the missing values.
        complete = used.notna().all(axis=1).to_numpy()
        # Plain floats, so that nullable columns are neither refused nor taken for categories.
        numeric = [name for name in used if pd.api.types.is_any_real_numeric_dtype(used[name])]
        plain = data.reset_index(drop=True)
        plain = plain.assign(**{str(name): as_floats(used[name], str(name)) for name in numeric})
        context = {**namespace, **TRANSFORMS, "np": np}
        with np.errstate(all="ignore"):
            matrices: list[Any] = [
                Formula(part).get_model_matrix(plain[complete], context=context, na_action="ignore")
                for part in terms
            ]
    except FormulaicError as error:
        raise ValueError(
            f"Cannot evaluate the formula {formula!r}. It must look like {shape}, with columns "
            f"from {list(data.columns)}. {_COLOUR_CODES.sub('', str(error))}"
        ) from error
    return [
        _column(term.factors[0].expr, matrix).reindex(plain.index).set_axis(data.index)
        for (term,), matrix in zip(terms, matrices, strict=True)
    ]


def _has_operator(formula: str) -> bool:
    """Outside brackets, a formula reads `a - b` as `a` and `w**2` as `w`, which nobody means."""
    replaced = 1
    while replaced:
        formula, replaced = _ENCLOSED.subn(_outer_operators, formula)
    return bool(re.search(r"[-+*/:^|]", formula))


def _outer_operators(part: re.Match[str]) -> str:
    """Parentheses that belong to no call only group terms, so what is in them still counts."""
    called = re.search(r"[\w.]\s*$", part.string[: part.start()])
    return part[0][1:-1] if part[0][0] == "(" and not called else "x"


def _column(term: str, matrix: pd.DataFrame) -> "pd.Series[float]":
    if list(matrix.columns) != [term]:
        raise TypeError(
            f"{term} must give one numeric column, but gives text, categories or several "
            "columns. Convert it with pd.to_numeric."
        )
    column = pd.DataFrame(matrix)[term]
    if undefined := int(column.isna().sum()):
        raise ValueError(
            f"{term} is undefined for {undefined} rows that are not missing. Dropping them would "
            "bias the estimate: remove them yourself, or choose another expression."
        )
    return column

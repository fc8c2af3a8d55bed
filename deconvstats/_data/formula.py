"""Columns from a formula and a data frame."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from deconvstats._data.checks import as_floats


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
        if [[len(term.factors) for term in part] for part in terms] != [[1]] * sides:
            raise ValueError(
                f"The formula {formula!r} must look like {shape}. Wrap arithmetic in I(...)."
            )
        # Plain floats, so that nullable columns are neither refused nor taken for categories.
        used = [name for name in data.columns if name in parsed.required_variables]
        numeric = [name for name in used if pd.api.types.is_any_real_numeric_dtype(data[name])]
        plain = data.reset_index(drop=True)
        plain = plain.assign(**{name: as_floats(plain[name], name) for name in numeric})
        context = {**namespace, **TRANSFORMS, "np": np}
        matrices: list[Any] = [
            Formula(part).get_model_matrix(plain, context=context, na_action="ignore")
            for part in terms
        ]
    except FormulaicError as error:
        raise ValueError(
            f"Cannot evaluate the formula {formula!r}. It must look like {shape}, with columns "
            f"from {list(data.columns)}. {error}"
        ) from error
    for (term,), matrix in zip(terms, matrices, strict=True):
        if list(matrix.columns) != [term.factors[0].expr]:
            raise TypeError(
                f"{term} must give one numeric column, but gives text, categories or several "
                "columns. Convert it with pd.to_numeric."
            )
    return [matrix.iloc[:, 0].set_axis(data.index) for matrix in matrices]

"""What a curve's model may know of its response: its own error, and exact covariates."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from deconvstats._arrays import Floats, read_only
from deconvstats._data.checks import as_floats
from deconvstats._wording import say
from deconvstats.errors.stated_rates.response import NOTE, foretold_sds


@dataclass(frozen=True, eq=False)
class ResponseDetails:
    """As the user gave them."""

    sd: Any = None
    covariates: dict[str, Any] = field(default_factory=dict)

    def columns(self) -> dict[str, Any]:
        """What has one value per row, by the names that messages use."""
        if isinstance(self.sd, str):
            raise ValueError(
                f"endog_sd is the text {self.sd!r}. A column name works only with "
                f"{say('from_formula')}; otherwise pass a number, or the column itself."
            )
        own = {"endog_sd": self.sd} if np.ndim(self.sd) else {}
        return own | {_label(name): column for name, column in self.covariates.items()}

    def mapped(self, change: Callable[[Any, str], Any]) -> "ResponseDetails":
        """With each of `columns` changed. `change` is also given its name."""
        columns = {name: change(column, name) for name, column in self.columns().items()}
        covariates = {name: columns[_label(name)] for name in self.covariates}
        return ResponseDetails(columns.get("endog_sd", self.sd), covariates)

    def fields(self, columns: dict[str, Floats], notes: tuple[str, ...]) -> dict[str, Any]:
        """Of the sample, from the aligned and complete columns."""
        y, sd, matrix = columns["endog"], None, None
        if self.sd is not None:
            sd = columns.get("endog_sd", np.full(len(y), 1.0))
            sd = read_only(sd if np.ndim(self.sd) else sd * as_floats(self.sd, "endog_sd"))
            if (bad := sd[~((sd >= 0) & np.isfinite(sd))]).size:
                raise ValueError(
                    f"endog_sd must be finite and not negative, but one is {bad[0]:g}."
                )
        if self.covariates:
            matrix = read_only(np.column_stack([columns[_label(name)] for name in self.covariates]))
            used = matrix[columns["weights"] > 0] if "weights" in columns else matrix
            if len(used) < len(self.covariates) + 3:
                raise ValueError(
                    f"Too few observations: a curve and {len(self.covariates)} coefficients need "
                    f"at least {len(self.covariates) + 3} rows, but there are {len(used)}."
                )
        known = [columns["exog"], *(columns[_label(name)] for name in self.covariates)]
        own = None if sd is None else foretold_sds(y, sd, columns.get("weights"), known)
        if own is not None:
            sd, notes = own, (*notes, NOTE)
        return {"response_sd": sd, "exact_covariates": matrix, "notes": notes}


def _label(name: str) -> str:
    return f"the covariate {name}"

"""What the engine gives for a regression: plain arrays, from which every answer is read."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from deconvstats._arrays import Floats
from deconvstats._io.storage import Savable, State
from deconvstats._io.withheld import withheld
from deconvstats._likelihood.curve.basis import Basis
from deconvstats._likelihood.curve.beyond import UnseenBends, levelled

_COLUMNS = {"weight": float, "parameters": float, "llf": float, "converged": bool}
#: Where the curve levels off, this share of the change is an sd, so intervals hold the trend too.
_HELD_BACK = 0.6


@dataclass(frozen=True, eq=False, repr=False)
class CurveFit(Savable, saved_as="CurveFit"):
    """X is on the working scale. The predictor is on the link's, in the response's own units."""

    basis: Basis
    link: str
    #: The predictor at the knots, with the covariates at `centres`; and their coefficients.
    values: Floats
    coefficients: Floats
    centres: Floats
    #: R, such that R @ R.T is the covariance of the values and then the coefficients.
    root: Floats
    #: The degrees of freedom of the standard errors.
    freedom: float
    #: The least and the greatest response, without the covariates' effects.
    limits: tuple[float, float]
    #: The values of X between which there is an estimate, and those that hold the bulk of X.
    reach: tuple[float, float]
    bulk: tuple[float, float]
    #: Each row's residual from its mean given its reading, in sds. NaN if it has no weight.
    pearson: Floats
    #: How many wild responses were capped.
    spikes: int
    model_names: Sequence[str]
    #: Models by `_COLUMNS`.
    model_numbers: Floats
    #: The variables that predict some responses exactly.
    separated: Sequence[str] = ()
    #: How far past `limits` the curve levels off, and its doubt far out. Old files lack both.
    room: tuple[float, float] = (0.0, 0.0)
    unseen: UnseenBends | None = None

    def predictor(self, x: Floats, covariates: Floats | None = None) -> Floats:
        curve = levelled(self.basis(x) @ self.values, self.limits, self.room)[0]
        return (
            curve if covariates is None else curve + (covariates - self.centres) @ self.coefficients
        )

    def slope(self, x: Floats) -> Floats:
        rate = levelled(self.basis(x) @ self.values, self.limits, self.room)[1]
        return np.asarray(self.basis.slopes(x) @ self.values * rate)

    def errors(self, x: Floats, covariates: Floats | None = None) -> Floats:
        """Points by independent errors of the predictor."""
        splines = self.basis(x)
        errors = splines @ self.root[: len(self.values)]
        if covariates is not None:
            errors += (covariates - self.centres) @ self.root[len(self.values) :]
        if self.unseen is None:
            return errors
        held_back = splines @ self.values - self.predictor(x)
        return np.column_stack([errors, self.unseen.errors(x), _HELD_BACK * held_back])

    def slope_errors(self, x: Floats) -> Floats:
        slopes = self.basis.slopes(x)
        errors = slopes @ self.root[: len(self.values)]
        if self.unseen is None:
            return errors
        held_back = slopes @ self.values - self.slope(x)
        return np.column_stack([errors, self.unseen.slope_errors(x), _HELD_BACK * held_back])

    def models(self) -> pd.DataFrame:
        frame = pd.DataFrame(self.model_numbers, columns=list(_COLUMNS)).astype(_COLUMNS)
        frame.insert(0, "model", list(self.model_names))
        return frame.sort_values("weight", ascending=False, kind="stable", ignore_index=True)

    def rowless_state(self) -> State:
        return {"pearson": withheld(self.pearson)}

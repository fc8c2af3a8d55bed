"""What the likelihood engine gives: plain arrays, from which every answer is read."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from deconvstats._arrays import Floats
from deconvstats._data.scale import Scale
from deconvstats._io.storage import Savable
from deconvstats._likelihood.masses import Masses
from deconvstats.errors.base import ErrorModel

_COLUMNS = {
    "segment": int,
    "parameters": int,
    "weight": float,
    "interval_weight": float,
    "llf": float,
    "log_evidence": float,
    "converged": bool,
}


@dataclass(frozen=True, eq=False, repr=False)
class LikelihoodFit(Savable, saved_as="LikelihoodFit"):
    #: The estimate, followed by equally likely draws from the posterior.
    masses: Masses
    #: What each draw weighs in the estimate, which leans more on the best models.
    draw_weights: Floats
    #: The sds that divide the strata, and P(stratum | X) on the cells and then the atoms.
    sd_cuts: Floats
    selection: Floats
    #: The least and the greatest value that is not a far outlier.
    bulk: tuple[float, float]
    #: A robust sd of X.
    scale: float
    effective_rows: float
    model_names: tuple[str, ...]
    #: Models by `_COLUMNS`. Log likelihoods are measured from that of the estimate.
    model_numbers: Floats
    #: The `identity` of the fit whose draws these were made from, if any.
    origin: str = ""
    #: The likelihood ratio statistic of the leading model against a constant X.
    heterogeneity: float = 0.0
    #: What has been learnt of an error that was unknown.
    error: ErrorModel | None = None
    #: The mean share of a row's variance that is X's, or one if no floor is to depend on it.
    reliability: float = 1.0

    @cached_property
    def identity(self) -> str:
        """Fits that share it have paired draws, even if they were saved and loaded apart."""
        return (
            self.origin
            or hashlib.sha256(self.masses.cells.tobytes() + self.masses.edges.tobytes()).hexdigest()
        )

    @cached_property
    def estimate(self) -> Masses:
        return self.masses.rows(slice(1))

    @cached_property
    def draws(self) -> Masses:
        return self.masses.rows(slice(1, None))

    @property
    def window(self) -> tuple[float, float]:
        """The values that the support and the variance may cover."""
        low, high = np.clip(self.bulk, *self.masses.edges[[0, -1]]).tolist()
        return low - 6 * self.scale, high + 6 * self.scale

    @property
    def converged(self) -> bool:
        return bool(self.model_numbers[:, -1].all())

    def atoms(self, scale: Scale) -> list[tuple[float, float]]:
        """The places and shares of those that hold a row's worth of mass, in the user's units."""
        held = self.estimate.shares * self.effective_rows > 1
        places = scale.inverse(self.estimate.places[held])
        return sorted(zip(places.tolist(), self.estimate.shares[held].tolist(), strict=True))

    def models(self, llf: float) -> pd.DataFrame:
        return models_frame(self.model_names, self.model_numbers, llf)


def models_frame(names: tuple[str, ...], numbers: Floats, llf: float) -> pd.DataFrame:
    frame = pd.DataFrame(numbers, columns=list(_COLUMNS)).astype(_COLUMNS)
    frame.insert(0, "model", names)
    frame[["llf", "log_evidence"]] += llf
    frame = frame.sort_values(["segment", "weight"], ascending=[True, False], kind="stable")
    kept = frame if frame["segment"].any() else frame.drop(columns="segment")
    return kept.reset_index(drop=True)

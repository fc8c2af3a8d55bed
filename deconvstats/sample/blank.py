"""Rows that say nothing of X: their sd is infinite, or they had no exposure or trials."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from deconvstats._arrays import Floats, Indices
from deconvstats._io.storage import Savable
from deconvstats._io.withheld import PerRow


@dataclass(frozen=True, eq=False, repr=False)
class BlankRows(PerRow, Savable, saved_as="BlankRows"):
    """No estimator sees them. They come back for the posteriors, and get the population's."""

    #: Their places among all the complete rows, and the labels of all of those.
    positions: Indices
    index: "pd.Index[Any] | None"
    #: Their rows of the design, if the model has covariates. They then get their own prior.
    matrix: Floats | None = None

    def inserted(self, column: Floats, value: float | Floats) -> Floats:
        """A column of the other rows, with `value` in these."""
        return np.insert(column, self.positions - np.arange(len(self.positions)), value, axis=0)

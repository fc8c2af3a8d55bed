"""The data of a model, as its engines and its results read them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from deconvstats._arrays import Floats, Indices, read_only
from deconvstats._data.dependence import depends_on_sd
from deconvstats._data.observations import Observations
from deconvstats._data.recording import Censoring, Recording, recognise
from deconvstats._data.row_sds import RowSds
from deconvstats._data.scale import Scale
from deconvstats._io.storage import State
from deconvstats._io.withheld import Absent, PerRow
from deconvstats.errors.base import ErrorModel
from deconvstats.errors.count_base import Counts
from deconvstats.errors.level_mean import LevelMean
from deconvstats.errors.mean_error import MeanError
from deconvstats.errors.stated_rates.counted import CountedRates
from deconvstats.errors.stated_rates.noise import RateNoise
from deconvstats.errors.student import StudentT
from deconvstats.errors.unknown import UnknownError
from deconvstats.sample.blank import BlankRows
from deconvstats.sample.covariates import Covariates
from deconvstats.sample.design_effect import design_effect
from deconvstats.sample.rates import depends_on_size
from deconvstats.sample.survey import SurveyDesign

# Rounding can leave this many readings equal. More of them are likelier to be the wrong column.
_MOST_CONSTANT_ROWS = 10


@dataclass(frozen=True, eq=False, repr=False)
class Sample(PerRow):
    """Complete, finite, aligned rows. Every model holds one, as `model.sample`.

    Attributes
    ----------
    observed : ndarray
        The error-prone observations W, as they were given.
    error : error model
        Its per-row values are aligned with the rows.
    weights : ndarray or None
        Sampling weights.
    response : ndarray or None
        The response, in a regression.
    index : pandas.Index or None
        The rows' labels, if they came with any.
    name, response_name : str or None
        The columns' names, if they came with any.
    scale : Scale
        The map to the working scale, on which the error is additive.
    given_bounds : (float, float)
        The known limits of X, in the units of `observed`.
    censoring : Censoring or None
        The declared detection limits, `lower` and `upper`, in the units of `observed`.
    design : SurveyDesign or None
        A survey's strata and clusters, or its replicate weights.
    blank : BlankRows or None
        The rows that were set aside because their sd is infinite. No other attribute has them.
    covariates : Covariates or None
        Exact covariates of X's distribution: their design `matrix`, with its `names`.
    response_sd, exact_covariates : ndarray or None
        In a regression, the sds of the response's own error, and the other covariates' columns.
    notes : sequence of str
        What was assumed in reading a long table, for the summary.
    kept : ndarray or None
        Each row's number among the subjects of an error from replicates, if some were dropped.
    """

    observed: Floats
    error: ErrorModel
    weights: Floats | None = None
    response: Floats | None = None
    index: "pd.Index[Any] | None" = None
    name: str | None = None
    response_name: str | None = None
    scale: Scale = field(default_factory=Scale)
    given_bounds: tuple[float, float] = (-math.inf, math.inf)
    censoring: Censoring | None = None
    design: SurveyDesign | None = None
    blank: BlankRows | None = None
    covariates: Covariates | None = field(default=None, kw_only=True)
    response_sd: Floats | None = None
    exact_covariates: Floats | None = None
    notes: Sequence[str] = ()
    kept: Indices | None = None

    @cached_property
    def values(self) -> Floats:
        """The observations on the working scale. Censored ones are at their limits.

        For counts they are the raw rates.
        """
        if isinstance(self.error, Counts):
            return read_only(self.error.rates(self.observed))
        given = self.censoring.clipped(self.observed) if self.censoring else self.observed
        return read_only(self.scale.checked_forward(given, "endog"))

    @cached_property
    def bounds(self) -> tuple[float, float]:
        """The limits of X on the working scale."""
        if self.given_bounds == self.error.limits == (-math.inf, math.inf):
            return self.scale.limits
        working = self.to_working(np.clip(self.given_bounds, *self.error.limits))
        lower, upper = np.clip(working, *self.scale.limits).tolist()
        return lower, upper

    @cached_property
    def observations(self) -> Observations:
        """The binned rows and their summaries, from which both engines start."""
        effect = design_effect(self.design, self.values, self.weights) if self.design else 1.0
        error, may_tie = self.error, self._may_be_constant
        return Observations(self.values, error.sd, self.weights, error.mean, effect, may_tie)

    @property
    def _may_be_constant(self) -> bool:
        """Counts often are. So are a few rounded readings, whose spread the error then bounds."""
        if isinstance(self.error, Counts):
            return True
        few = len(self.observed) <= _MOST_CONSTANT_ROWS and self.response is None
        return few and not isinstance(self.error, UnknownError) and bool(np.all(self.error.sd))

    @cached_property
    def recording(self) -> Recording:
        """How the measurements became the values as given: rounded, censored or filled in."""
        if isinstance(self.error, Counts | RateNoise):
            return Recording(self.scale)
        limits = self.censoring.mapped(self.to_working) if self.censoring else None
        # Means of replicates are no ratings: their readings were judged instead.
        error, data = self.error, self.observations
        if isinstance(error, MeanError):
            found = recognise(data, error, self.scale, limits, averaged=error.averaged)
        else:
            found = recognise(data, error, self.scale, limits, self.observed[data.used])
        return error.recorded(found) if isinstance(error, LevelMean) else found

    @cached_property
    def dependent(self) -> bool:
        """Whether the data show that a row's sd says something of its X."""
        data = self.observations
        rows = data.rows.values, data.levels.row_sd, data.rows.multiplier
        if isinstance(self.error, Counts):
            return depends_on_size(self.error, *rows)
        if isinstance(self.error, StudentT):
            df: Any = self.error.df
            return depends_on_sd(*rows, df=df if isinstance(df, float) else df[data.used])
        return depends_on_sd(*rows)

    @cached_property
    def as_readings(self) -> "Sample":
        """These rows for a method that takes no counts, even if their sds have shown some."""
        if not isinstance(self.error, CountedRates):
            return self
        return replace(self, observed=self.values, error=RateNoise(self.error))

    @cached_property
    def sds(self) -> RowSds:
        """A summary of the rows' error sds."""
        return RowSds.of(self.error.sd)

    @property
    def has_rows(self) -> bool:
        """Whether the rows are in memory."""
        return not isinstance(self.observed, Absent)

    def rowless_state(self) -> State:
        return super().rowless_state() | {"recording": self.recording, "sds": self.sds}

    @property
    def unit_index(self) -> "pd.Index[Any] | None":
        """The labels of the rows that have a posterior, which the blank ones do too."""
        return self.index if self.blank is None else self.blank.index

    @property
    def variable(self) -> str:
        """The name of the variable that is measured with error."""
        return self.name or "x"

    @property
    def working_variable(self) -> str:
        """Its name on the working scale."""
        return f"{self.variable} ({self.scale.name} scale)" if self.scale.name else self.variable

    def with_error(self, error: ErrorModel) -> "Sample":
        """The same rows, recorded in the same way, under another error.

        Parameters
        ----------
        error : error model
            Aligned with the rows.

        Returns
        -------
        Sample
        """
        other = replace(self, error=error)
        vars(other)["recording"] = self.recording
        return other

    def taken_as_given(self) -> "Sample":
        """The same rows, whose ties are not to be read as rounding or as limits.

        Returns
        -------
        Sample
        """
        other, extent = replace(self), (float(self.values.min()), float(self.values.max()))
        vars(other)["recording"] = Recording(self.scale, extent=extent)
        return other

    def with_rows(self, observed: Floats, sd: float | Floats) -> "Sample":
        """Other rows, which were recorded in the same way.

        Parameters
        ----------
        observed : ndarray
            In the user's units.
        sd : float or ndarray
            Their error sds. A number stands for the error as it is.

        Returns
        -------
        Sample
        """
        error = self.error if isinstance(sd, float) else self.error.for_rows(sd)
        other = replace(self, observed=observed, error=error, weights=None, blank=None)
        vars(other)["recording"] = self.recording
        return other

    def to_working(self, x: Floats) -> Floats:
        """Map values of X to the working scale.

        Parameters
        ----------
        x : ndarray
            In the units of `observed`.

        Returns
        -------
        ndarray
            Infinite where `x` is, and outside the transform's domain.
        """
        return np.where(np.isinf(x), x, self.scale.forward(x))

    def labelled(self, values: Floats, name: str | None) -> "Floats | pd.Series[float]":
        """Give one value per row the rows' labels.

        Parameters
        ----------
        values : ndarray
            One for each row. Blank rows that have none get NaN.
        name : str or None
            The name of the Series.

        Returns
        -------
        Series or ndarray
            A Series if the rows came with an index.
        """
        if self.blank is not None and len(values) == len(self.observed):
            values = self.blank.inserted(values, math.nan)
        index = self.unit_index
        return values if index is None else pd.Series(values, index, name=name)

    def __repr__(self) -> str:
        return f"<Sample: {len(self.observed):,} observations, {self.error!r}>"

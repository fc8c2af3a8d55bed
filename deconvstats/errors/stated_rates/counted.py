"""The error of rates or shares whose counts were read off their sds."""

import math
from typing import Any, Self

import numpy as np

from deconvstats._arrays import Floats
from deconvstats.errors.count_base import Counts, refuse_rows
from deconvstats.errors.counts import Binomial, Poisson
from deconvstats.errors.stated_rates.formulas import NEAR_TOP, Formula


class CountedRates(Counts, saved_as="CountedRates"):
    """Poisson or binomial counts. The observations stay rates, in the user's unit.

    Parameters
    ----------
    size : ndarray
        Each row's count over its rate.
    formula : Formula
        How the sds were computed.
    typical : (float, float)
        The size that stands for a rate at each limit, if its sd has lost its own.
    largest : float
        The size that stands for any other sd of zero.
    level : float
        The mean rate.
    """

    keyword = "size"

    def __init__(
        self,
        size: Floats,
        formula: Formula,
        typical: tuple[float, float],
        largest: float,
        level: float,
    ) -> None:
        self.formula, self._typical, self._largest, self._level = formula, typical, largest, level
        shares = formula.top < math.inf
        self._law: Counts = Binomial(1) if shares else Poisson()
        self._unit = formula.top if shares else 1.0
        self._set(limits=(0.0, formula.top))
        super().__init__(size)

    def unit_variance(self, x: Floats) -> Floats:
        return self.formula.unit_variance(x)

    def usual_size(self, mean: Floats) -> Floats:
        return self.formula.usual_size(mean)

    def pdf_at(self, w: Floats, x: Floats, sd: float | Floats) -> Floats:
        return self._law.pdf_at(w / self._unit, x / self._unit, sd / math.sqrt(self._unit))

    def at_most(self, count: Floats, x: Floats, size: float | Floats) -> Floats:
        return self._law.at_most(count, x / self._unit, self._trials(size))

    def integral(self, count: Floats, x: Floats, size: float | Floats) -> Floats:
        return self._unit * self._law.integral(count, x / self._unit, self._trials(size))

    def _trials(self, size: float | Floats) -> Floats:
        return self._law.usual_size(np.asarray(size * self._unit))

    def rates(self, counts: Floats) -> Floats:
        """Here `counts` are rates already, which go to the nearest that their sizes allow."""
        # Half an event that was added to a zero comes off again.
        return super().rates(counts.clip(*self.limits) * self.size * (1 - 1e-12)).clip(*self.limits)

    def check(self, observed: Floats, **unsuited: Any) -> None:
        """Any rate within the limits will do."""
        top = self.formula.top
        rule = "The fit is of " + (
            "rates, from 0" if top == math.inf else f"shares, from 0 to {top:g}"
        )
        outside = (observed < 0) | (observed > top * (1 + NEAR_TOP))
        refuse_rows(outside, observed, rule, "Pass new values in the same unit.")

    def _check_sizes(self, counts: Floats) -> None:
        """Counts follow from the sizes."""

    def for_stated(self, rates: Floats, sd: Floats) -> Self:
        """For other rows, whose sds were computed in the same way."""
        rates = rates.clip(*self.limits)
        size = self.formula.sizes(rates, sd)
        size = np.where(np.isnan(size), np.take(self._typical, rates > 0), size)
        return self.with_row_columns({"size": np.where(np.isinf(size), self._largest, size)})

    def as_known(self, rates: Floats) -> Self:
        """For each row on its own, which the size that it was dealt does not describe."""
        size = np.where(self.formula.lost(rates), np.take(self._typical, rates > 0), self.size)
        return self.with_row_columns({"size": size})

    @property
    def level_variance(self) -> float:
        """The variance of one unit at the mean rate."""
        return float(self.unit_variance(np.array(self._level)))

    def with_row_columns(self, columns: dict[str, Floats]) -> Self:
        return self.restored(self.saved_state() | columns)

    def notes(self) -> list[str]:
        what = (
            "shares of whole numbers of trials" if self._law.limits[1] == 1 else "rates of events"
        )
        return [f"The sds are the standard errors of {what}, so the counts were read off them."]

    def saved_state(self) -> dict[str, Any]:
        own = {"typical": self._typical, "largest": self._largest, "level": self._level}
        return {"size": self.size, "formula": self.formula} | own

    def __repr__(self) -> str:
        return f"{type(self._law).__name__} counts, read off the sds"

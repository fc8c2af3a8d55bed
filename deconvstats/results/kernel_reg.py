"""The results of the papers' kernel regression."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from deconvstats._arrays import Floats
from deconvstats._data.requests import at_points
from deconvstats._io.chart import Chart
from deconvstats._wording import say
from deconvstats.bandwidth.base import Selection
from deconvstats.results.bandwidth import BandwidthReport
from deconvstats.results.binned import with_shares
from deconvstats.results.curve import DeconvRegResults, spike_notes
from deconvstats.results.kernel_curve import KernelCurve, naive_curve
from deconvstats.results.prediction import Uncertainty


@dataclass(frozen=True, eq=False, repr=False)
class KernelRegResults(DeconvRegResults):
    """A `DeconvReg` that was fitted with a bandwidth.

    Attributes
    ----------
    fitted : KernelCurve
        The curve and its errors as tables, from which every answer is read.
    selection : Selection
        How the bandwidth was chosen.
    ridge : float
        The density below which the local fit gives way to a steadier one.
    """

    fitted: KernelCurve
    selection: Selection
    ridge: float

    @cached_property
    def _bandwidth(self) -> BandwidthReport:
        return BandwidthReport(self.selection, self.model.kernel, self._sample, self.support)

    @property
    def bw(self) -> float | Floats:
        """The bandwidth h: a number, or its values on `support` if it is local."""
        return self._bandwidth.bw

    @property
    def bw_method(self) -> str:
        """The selector's name, or "fixed" or "function" for a bandwidth that was given."""
        return self.selection.method

    def bw_at(self, x: ArrayLike) -> Floats:
        """The bandwidth used at `x`.

        Parameters
        ----------
        x : array-like
            Values of X.

        Returns
        -------
        ndarray
            Shaped like `x`, in the units in which the error is additive.
        """
        return self._bandwidth.at(x)

    def _columns(self) -> dict[str, Floats]:
        return super()._columns() | {"bw": self.bw_at(self.support)}

    @property
    def support(self) -> Floats:
        """512 increasing points over the bulk of the data, as far as there is an estimate."""
        return self.fitted.support

    def _at_readings(self) -> Floats:
        return self.evaluate(self.model.exog - self.model.error.mean)

    def evaluate(self, x: ArrayLike, raw: bool = False) -> Floats:
        """E[Y | X = x], or NaN beyond the range of X and where fewer than three rows are near.

        Parameters
        ----------
        x : array-like
            Values of X.
        raw : bool
            Give the plain ratio of Delaigle, Fan and Carroll (2009), or for degree 0 of Fan and
            Truong (1993). It has no ridge, bias correction or limits.

        Returns
        -------
        ndarray
            Shaped like `x`.
        """
        return at_points(self.fitted.raw.value if raw else self.fitted, x, (np.nan, np.nan))

    def ridged_ratio(self, x: ArrayLike) -> Floats:
        """Delaigle and Hall's (2008) local constant estimate, whatever the model's degree.

        It is the plain ratio with its denominator floored at `ridge`, as in R's deconvolve.

        Parameters
        ----------
        x : array-like
            Values of X.

        Returns
        -------
        ndarray
            Shaped like `x`.
        """
        ratio = self.fitted.raw.value
        return at_points(lambda x: ratio.ridged(x, self.ridge), x, (np.nan, np.nan))

    def _is_uncertain(self, x: Floats) -> np.ndarray:
        return self.fitted.holds(x)

    def _uncertainty(self, x: Floats) -> Uncertainty:
        return self.fitted.uncertainty(x)

    def _summary_rows(self) -> dict[str, str]:
        own = {"Local fit": ("constant", "linear")[self.model.degree], "Ridge": f"{self.ridge:.4g}"}
        return super()._summary_rows() | self._bandwidth.summary_rows() | own | self._range_row()

    def _notes(self) -> list[str]:
        raw = f" {say('raw=True')} uses them as they are."
        spikes = [note + raw for note in spike_notes(self.fitted.spikes)]
        return super()._notes() + spikes + self._bandwidth.notes()

    def _estimate_chart(self) -> Chart:
        sample, y = self._sample, np.asarray(self._sample.response)
        y = np.where(y == y.clip(*self.fitted.limits), y, np.nan)
        chart = self._curve_chart(sample.observed, y, naive_curve(sample, self.support), "Observed")
        return with_shares(chart, sample.observed, np.asarray(sample.response), sample.weights)

    def _charts(self) -> dict[str, Callable[[], Chart]]:
        charts = self._bandwidth.charts()
        label = "Root mean squared error of prediction"
        criterion = {"criterion": lambda: replace(charts["criterion"](), ylabel=label)}
        return super()._charts() | charts | criterion

"""The results of the kernel estimators of a distribution."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from deconvstats._arrays import Floats, read_only
from deconvstats._data.requests import at_points
from deconvstats._fourier.bounded import FAR
from deconvstats._io.chart import Chart
from deconvstats._wording import say
from deconvstats.bandwidth.base import Selection
from deconvstats.results import description
from deconvstats.results.bandwidth import BandwidthReport
from deconvstats.results.distribution import DistributionResults
from deconvstats.results.handover import GIVEN
from deconvstats.results.prediction import Uncertainty

# With more negative mass than this, the estimate is mostly noise.
_NOISY_MASS = 0.2


@dataclass(frozen=True, eq=False, repr=False)
class KernelResults(DistributionResults):
    """A distribution that was estimated with a kernel and a bandwidth.

    Attributes
    ----------
    selection : Selection
        How the bandwidth was chosen.
    by_likelihood : str or None
        Why the estimate is the likelihood engine's, if the kernel formula does not suit the data.
    """

    selection: Selection
    by_likelihood: str | None = field(default=None, kw_only=True)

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

    def _summary_rows(self) -> dict[str, str]:
        return super()._summary_rows() | self._bandwidth.summary_rows()

    def _leading_rows(self) -> dict[str, str]:
        # A summary should not cost a likelihood fit that the estimate had no need of.
        return (
            super()._leading_rows() if self.by_likelihood else description.moment_rows(self._sample)
        )

    @property
    def _atoms(self) -> list[tuple[float, float]]:
        return super()._atoms if self.by_likelihood else []

    def _notes(self) -> list[str]:
        if not self.by_likelihood:
            return super()._notes() + self._bandwidth.notes()
        note = (
            f"The estimate is by likelihood, because {self.by_likelihood}. {say('raw=True')} "
            "gives the kernel formula on the values as given."
        )
        return [*super()._notes(), note]

    def _charts(self) -> dict[str, Callable[[], Chart]]:
        # A bandwidth that was given smooths the likelihood's fit, and a selector's does not.
        unused = bool(self.by_likelihood) and self.bw_method not in GIVEN
        return super()._charts() | self._bandwidth.charts(unused)


@dataclass(frozen=True, eq=False, repr=False)
class DeconvKDEResults(KernelResults):
    """A fitted `DeconvKDE`.

    Its probabilities and quantiles are those of the default `DeconvCDF` on the same data, which
    has a kernel and a bandwidth that suit them.

    Attributes
    ----------
    negative_mass : float
        The area of the raw formula below zero.
    """

    negative_mass: float
    title = "Deconvolution kernel density estimate"

    def _summary_rows(self) -> dict[str, str]:
        rows, mass = super()._summary_rows() | self._variance_rows(), self.negative_mass
        if not self.by_likelihood:
            rows["Negative mass removed"] = f"{mass:.4f}" if mass < 10 else f"{mass:.3g}"
        return rows

    def _notes(self) -> list[str]:
        noisy = (
            "Much of the formula is negative: the bandwidth is too small or the error too large."
        )
        return super()._notes() + [noisy] * (
            self.negative_mass > _NOISY_MASS and not self.by_likelihood
        )


@dataclass(frozen=True, eq=False, repr=False)
class DeconvCDFResults(KernelResults):
    """A fitted `DeconvCDF`.

    Its `density` and posteriors are those of the default `DeconvKDE` on the same data.
    """

    title = "Deconvolution estimate of the CDF"
    _quantity = "cdf"

    @cached_property
    def support(self) -> Floats:
        """512 increasing points over which the CDF rises, apart from far outliers."""
        return read_only(self._sample.scale.inverse(self.fitted.cdf.value.support()))

    def evaluate(self, x: ArrayLike, raw: bool = False) -> Floats:  # type: ignore[override]
        """P(X <= x): increasing, and within [0, 1].

        Parameters
        ----------
        x : array-like
            Values of X.
        raw : bool
            Give the integral of Stefanski and Carroll's (1990) formula, which need not increase
            or stay within [0, 1], and ignores any bounds.

        Returns
        -------
        ndarray
            Shaped like `x`.
        """

        def cdf(x: Floats) -> Floats:
            z = np.clip(self._sample.to_working(x), -FAR, FAR)
            return self.fitted.raw.value(z, -1) if raw else self.fitted.cdf.value(z)

        return at_points(cdf, x, (0.0, 1.0))

    def _is_uncertain(self, x: Floats) -> np.ndarray:
        z, (lower, upper) = self._sample.to_working(x), self._sample.bounds
        return np.isfinite(z) & (z >= lower) & (z < upper)

    def _uncertainty(self, x: Floats) -> Uncertainty:
        return self.fitted.cdf.value.uncertainty(None, self._sample.to_working(x))

    def _draws(self, uniform: Floats) -> Floats:
        return self.fitted.cdf.value.quantile(uniform)

    def _summary_rows(self) -> dict[str, str]:
        return super()._summary_rows() | self._quartile_rows()

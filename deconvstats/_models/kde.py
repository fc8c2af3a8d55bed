"""The deconvolution kernel density estimator."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from deconvstats._arrays import Floats, Seed, read_only
from deconvstats._bandwidth import Bandwidth, as_selector
from deconvstats._bandwidth.base import VaryingSelection
from deconvstats._bandwidth.plug_in import plug_in_bandwidth
from deconvstats._bandwidth.problem import Problem
from deconvstats._data.checks import look_up, whole
from deconvstats._data.errors import ErrorModel, Normal, Shape
from deconvstats._data.kernels import KERNELS, TRIWEIGHT
from deconvstats._data.sample import checked_sample
from deconvstats._models.base import Model
from deconvstats._models.results import MAX_POINTS, at_points
from deconvstats._models.smoothing import SmoothingResults, choose
from deconvstats._output.chart import GREY, Chart, Layer
from deconvstats._spectral.core import Core
from deconvstats._spectral.curves import Curve
from deconvstats._spectral.estimate import LocalEstimate, kernel_estimate
from deconvstats._spectral.proper import ProperDensity, region_around


class DeconvKDE(Model, saved_as="DeconvKDE"):
    """The density of X, from observations W = X + U.

    Parameters
    ----------
    endog : array-like
        The observations W.
    error : error model
        The distribution of U, such as ``Normal(sd=6.5)``.
    kernel : {"fourier-triweight", "gaussian", "sinc", "flat-top"}
    weights : array-like, optional
        Sampling weights. Only their ratios matter.
    missing : {"raise", "drop"}
        What to do with rows in which the observation, its sd or its weight is missing.

    Examples
    --------
    >>> data = ds.simulate.sample("normal", n=500, rng=0)
    >>> res = ds.DeconvKDE(data.w, data.error).fit()
    >>> res.evaluate([-1, 0, 1]).shape
    (3,)
    """

    def __init__(
        self,
        endog: ArrayLike,
        error: ErrorModel,
        *,
        kernel: str = "fourier-triweight",
        weights: ArrayLike | None = None,
        missing: str = "raise",
    ) -> None:
        self._kernel = look_up(kernel, "kernel", KERNELS)
        super().__init__(checked_sample(endog, error, weights=weights, missing=missing))

    @property
    def kernel(self) -> str:
        return self._kernel.name

    def fit(self, bw: Bandwidth = "pi", rng: Seed = None) -> "DeconvKDEResults":
        """Choose a bandwidth and estimate the density.

        Parameters
        ----------
        bw : float, str, callable or selector
            A bandwidth h, a function h(x), a selector, or a selector's name.
        rng : int or numpy.random.Generator, optional
            The source of randomness for selectors that simulate.
        """
        selection = choose(as_selector(bw), Problem(self._core, self._kernel, rng))
        results = DeconvKDEResults(self, selection)
        results._proper  # noqa: B018 - a bandwidth that cannot work is refused here, not later
        return results

    def _state(self) -> dict[str, Any]:
        return super()._state() | {"kernel": self.kernel}


@dataclass(frozen=True, eq=False, repr=False)
class DeconvKDEResults(SmoothingResults, saved_as="DeconvKDEResults"):
    """A fitted `DeconvKDE`."""

    model: DeconvKDE
    _title = "Deconvolution kernel density estimate"
    _quantity = "density"

    @cached_property
    def _proper(self) -> ProperDensity:
        core, kernel = self.model._core, self.model._kernel
        raw: Curve
        if isinstance(self.selection, VaryingSelection):
            h = self.selection.bw_at(np.append(core.landmarks, np.linspace(*core.bulk, 200)))
            bulk = self.selection.bw_at(np.linspace(*core.bulk, 200))
            low, high = float(h.min()), float(bulk.max())
            core.top_frequency(kernel, low)
            raw = LocalEstimate(core, kernel, self.selection.bw_at, low)
        else:
            low = high = float(self.selection.bw)
            raw = kernel_estimate(core, kernel, low)
        return ProperDensity(raw, region_around(core, low, high))

    @cached_property
    def _window(self) -> tuple[float, float]:
        """The bulk of the data, and as far beyond as the estimate carries its mass."""
        low, high = self.model._core.bulk
        margin = 20 * self.selection.bw_at(np.array([low, high]))
        return low - margin[0], high + margin[1]

    @cached_property
    def support(self) -> Floats:
        """512 increasing points that cover the estimate, apart from far outliers."""
        return read_only(self._proper.support(*self._window))

    @cached_property
    def density(self) -> Floats:
        """The density on `support`."""
        return read_only(self._proper(self.support))

    def evaluate(self, x: ArrayLike, raw: bool = False, deriv: int = 0) -> Floats:
        """The density at `x`: non-negative, with mass one.

        Parameters
        ----------
        raw : bool
            Give the papers' formula untouched, which can be negative.
        deriv : int
            The order of the derivative, up to 4. A local bandwidth is held at its value at `x`.
        """
        order = whole(deriv, "deriv", 0, 4)
        curve = self._proper.raw if raw else self._proper
        return at_points(lambda points: curve(points, order), x)

    def rvs(self, size: Shape = 1, rng: Seed = None) -> Floats:
        """Random draws from the estimated density."""
        shape = [whole(length, "size", 0, MAX_POINTS) for length in np.ravel(size)]
        whole(np.prod(shape, dtype=float), "size", 0, MAX_POINTS)
        return self._proper.draw(np.random.default_rng(rng).random(shape))

    def _summary_rows(self) -> dict[str, str]:
        return super()._summary_rows() | {
            "Negative mass removed": f"{self._proper.negative_mass:.4f}",
            "Fitted variance": f"{self._proper.variance(*self._window):.4g}",
            "var(W) - var(U)": f"{self.model._spread.variance:.4g}",
        }

    def _estimate_chart(self) -> Chart:
        core = Core(self.model.endog, Normal(sd=0), self.model.weights)
        naive = kernel_estimate(core, TRIWEIGHT, plug_in_bandwidth(Problem(core, TRIWEIGHT)))
        layers = [
            Layer("line", self.support, self.density, "Deconvolved"),
            Layer("dashed", self.support, np.maximum(naive(self.support), 0), "Naive", GREY),
        ]
        return Chart(self.model._variable, "Density", layers)

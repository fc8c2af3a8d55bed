"""A raw estimate made non-negative, with mass one."""

import numpy as np

from deconvstats._arrays import Floats
from deconvstats._spectral.core import Core
from deconvstats._spectral.curves import Curve

SUPPORT_SIZE = 512


class Region:
    """Even nodes over the stretches of the line that lie within `margin` of the data."""

    def __init__(self, landmarks: Floats, margin: float, step: float) -> None:
        breaks = np.flatnonzero(landmarks[1:] - landmarks[:-1] > 2 * margin + step)
        starts = np.concatenate([landmarks[:1], landmarks[breaks + 1]]) - margin
        stops = np.concatenate([landmarks[breaks], landmarks[-1:]]) + margin
        counts = np.maximum(np.ceil((stops - starts) / step - 1e-6), 1).astype(np.intp)
        #: The width of the cell around each node.
        self.widths = np.repeat((stops - starts) / counts, counts)
        number = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
        self.nodes = np.repeat(starts, counts) + (number + 0.5) * self.widths
        self._starts, self._stops = starts, stops

    def holds(self, x: Floats) -> Floats:
        inside = self._starts.searchsorted(x, side="right") > self._stops.searchsorted(x)
        return inside.astype(np.float64)


def region_around(core: Core, low: float, high: float) -> Region:
    """Where an estimate with bandwidths from `low` to `high` can hold any mass."""
    margin = 30 * high + 3 * np.sqrt(core.spread.error_variance)
    return Region(core.landmarks, margin, low / 4)


class ProperDensity:
    """max(raw - shift, 0), with the shift that leaves mass one.

    That is the projection onto the set of densities, so it never increases the integrated squared
    error. Clipping and rescaling can, and is used only for what a shift cannot mend.
    """

    def __init__(self, raw: Curve, region: Region) -> None:
        self.raw, self.region = raw, region
        values, widths = raw(region.nodes), region.widths
        self.negative_mass = float(-np.minimum(values, 0.0) @ widths)
        order = np.argsort(-values)
        shifts = ((values * widths)[order].cumsum() - 1) / widths[order].cumsum()
        # In a wildly noisy estimate, the full shift would leave a spike narrower than the nodes.
        self.shift = min(max(float(shifts.max()), 0.0), float(values.max()) / 2)
        values = np.maximum(values - self.shift, 0.0)
        self.factor = 1 / float(values @ widths)
        #: The density at the region's nodes.
        self.values = values * self.factor

    def __call__(self, x: Floats, deriv: int = 0) -> Floats:
        values = np.maximum(self.raw(x) - self.shift, 0.0) * self.region.holds(x)
        return (self.raw(x, deriv) * (values > 0) if deriv else values) * self.factor

    def support(self, low: float, high: float) -> Floats:
        """Points across the mass between `low` and `high`: even, but for gaps in the data."""
        nodes = self.region.nodes
        visible = (self.values > 1e-5 * self.values.max()) & (nodes >= low) & (nodes <= high)
        first, last = np.flatnonzero(visible)[[0, -1]]
        first, last = max(first - 2, 0), min(last + 2, len(nodes) - 1)
        places = first + np.arange(SUPPORT_SIZE) * ((last - first) / (SUPPORT_SIZE - 1))
        # A point that fell between two stretches would be no use, so it moves to the first.
        whole = places.astype(np.intp)
        return np.asarray(nodes[whole] + (places - whole) * self.region.widths[whole])

    def variance(self, low: float, high: float) -> float:
        """The variance of the mass between `low` and `high`."""
        inside = (self.region.nodes >= low) & (self.region.nodes <= high)
        mass = (self.values * self.region.widths)[inside]
        return float(np.cov(self.region.nodes[inside], aweights=mass, ddof=0))

    def draw(self, uniform: Floats) -> Floats:
        """Quantiles at these probabilities, treating the density as flat within each cell."""
        mass = self.values * self.region.widths
        after = mass.cumsum()
        cell = after.searchsorted(uniform * after[-1], side="right")
        within = (uniform * after[-1] - after[cell]) / mass[cell] + 0.5
        return np.asarray(self.region.nodes[cell] + within * self.region.widths[cell])

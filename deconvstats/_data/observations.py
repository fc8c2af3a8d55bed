"""The rows that a model is fitted to, and the summaries that both engines start from."""

import math
from functools import cached_property

import numpy as np

from deconvstats._arrays import Floats
from deconvstats._data.binning import FEW_ROWS, Layout, Rows
from deconvstats._data.blocks import thinned
from deconvstats._data.levels import Levels
from deconvstats._data.spread import Spread, measure_spread, quantiles, rounding_step


class Observations:
    """Values with weights and precisions. They know nothing of the error's distribution."""

    def __init__(
        self,
        values: Floats,
        sd: float | Floats,
        weights: Floats | None = None,
        bias: float = 0.0,
        design_effect: float = 1.0,
        may_be_constant: bool = False,
    ) -> None:
        """`sd` is the rows' precision, and `bias` what their values exceed X by on average."""
        #: The rows that carry weight.
        self.used: slice | np.ndarray = slice(None)
        share: float | Floats = 1 / len(values)
        if weights is not None:
            self.used = slice(None) if weights.all() else weights > 0
            values, share = values[self.used], weights[self.used] / np.float64(weights.max())
            share = share / share.sum()
            sd = sd if isinstance(sd, float) else sd[self.used]
        if len(values) <= FEW_ROWS:  # Each is then its own point, so they must be in memory.
            values = thinned(values)
            share, sd = (x if isinstance(x, float) else thinned(x) for x in (share, sd))
        #: Kish's effective sample size, over the design effect of any clusters.
        kish = len(values) if isinstance(share, float) else float(1 / (share @ share))
        self.effective_rows = kish / design_effect
        self.levels = Levels(sd)
        self.layout = Layout(values, may_be_constant)
        #: The value of X that position zero stands for.
        self.origin = self.layout.centre - bias
        self.rows = Rows(values, share, self.levels, self.layout)

    @cached_property
    def spread(self) -> Spread:
        return measure_spread(
            self.rows.points(), self.levels.sd, self.effective_rows, self.layout.centre
        )

    def quantiles(self, probabilities: Floats) -> Floats:
        """Of the values, as positions."""
        points = self.rows.points()
        return quantiles(
            points.position, points.weight.sum(axis=0), probabilities, self.layout.centre
        )

    @cached_property
    def locations(self) -> Floats:
        """Sorted values of X near which an estimate can have mass: not those of very noisy rows."""
        points = self.rows.points()
        if self.levels.shared:
            return points.position + self.origin
        limit = 10 * math.hypot(self.spread.scale, math.sqrt(self.spread.error_variance))
        return np.asarray(points.position[self.levels.sd[points.stratum, 0] <= limit] + self.origin)

    @cached_property
    def bulk(self) -> tuple[float, float]:
        """The smallest and largest locations that are not far outliers."""
        low, high = self.locations.searchsorted(np.add(self.spread.fences, self.origin))
        return float(self.locations[low]), float(self.locations[high - 1])

    @cached_property
    def rounding(self) -> float:
        return rounding_step(self.layout.subsample)

    @cached_property
    def squared_rows(self) -> tuple[Rows, float]:
        """Rows with squared weights, up to a factor. Equal weights need no second reading."""
        share = self.rows.multiplier
        return (self.rows, share) if isinstance(share, float) else (self.rows.times(share), 1.0)

    @cached_property
    def level_mass(self) -> tuple[Floats, Floats]:
        """The sums of weights and of squared weights at each level, strata by nodes."""
        if self.levels.shared:
            return np.ones((1, 1)), np.full((1, 1), 1 / self.effective_rows)
        rows, factor = self.squared_rows
        strata = len(self.levels.sd)
        return self.rows.points().level_sums(strata), rows.points().level_sums(strata) * factor

"""What is known of each unit's true value: the results of `get_posterior`."""

import math
import numbers
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from deconvstats._arrays import Floats, read_only
from deconvstats._data.checks import positive
from deconvstats._io.chart import Chart
from deconvstats._wording import say
from deconvstats.results import probability
from deconvstats.results.caterpillar import caterpillar
from deconvstats.results.cells import Cells
from deconvstats.results.null import Null
from deconvstats.results.posterior import Kept, Posterior
from deconvstats.results.units import StandIns, Units
from deconvstats.results.unresolved import Unresolved, unresolved
from deconvstats.sample import Sample

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class UnitPosteriors:
    """Each unit's true value X, given its reading and the fitted distribution.

    The uncertainty of that distribution is included. `get_posterior` makes this object.

    Parameters
    ----------
    posterior, units, sample
        The fitted prior, the readings, and the model's sample.
    own : bool
        Whether the fit has seen these units.
    index : pandas.Index or None
        Their labels.
    null : Null or None
        The model's spike.
    """

    def __init__(
        self,
        posterior: Posterior,
        units: Units,
        sample: Sample,
        own: bool,
        index: "pd.Index[Any] | None",
        null: Null | None,
    ) -> None:
        self._posterior, self._units, self._sample = posterior, units, sample
        self._own, self._index, self._null = own, index, null
        self._zero = float(sample.to_working(np.zeros(1))[0])

    @property
    def mean(self) -> "Floats | pd.Series[float]":
        """The posterior means, with the units' labels if they have any."""
        return self._labelled(self._moments[:, 0], "mean")

    @property
    def sd(self) -> "Floats | pd.Series[float]":
        """The posterior sds."""
        return self._labelled(self._moments[:, 1], "sd")

    def prob(
        self, lower: float | None = -math.inf, upper: float | None = math.inf
    ) -> "Floats | pd.Series[float]":
        """P(lower < X <= upper) for each unit.

        Parameters
        ----------
        lower, upper : float or None
            The ends, which all units share. None is an open end.

        Returns
        -------
        Series or ndarray
            One probability per unit.
        """
        if any(not isinstance(end, numbers.Real | None) or end != end for end in (lower, upper)):
            raise ValueError(
                f"lower and upper must each be one number, or {say('None')} for an open end."
            )
        low, high = map(float, probability.working_range(self._sample, lower, upper))

        def between(cells: Cells, _: Units) -> Floats:
            return cells.total(cells.beyond(low, 1) - cells.beyond(high, 1))[:, None]

        shares = self._posterior.summarise(between, self._units, self._own, marks=(low, high))
        return self._labelled(shares[:, 0].clip(0.0, 1.0), "prob")

    def conf_int(self, alpha: float = 0.05) -> Floats:
        """Credible intervals with equal tails.

        Around a spike that the fit has inferred, they also hold the values that no sample of this
        size could tell from it.

        Parameters
        ----------
        alpha : float
            One minus their probability.

        Returns
        -------
        ndarray
            The lower and the upper limit, one row per unit.
        """
        alpha = positive(alpha, "alpha", below=1)
        return self._columns(lambda cells, units: self._limits(cells, units, alpha))

    def summary_frame(self, alpha: float = 0.05) -> pd.DataFrame:
        """The whole table.

        Parameters
        ----------
        alpha : float
            One minus the probability of the intervals.

        Returns
        -------
        DataFrame
            One row per unit: `mean`, `sd`, `ci_lower`, `ci_upper`, `prob_positive`, `lfsr` and
            `rank`, and with a spike `lfdr`. The local false sign rate `lfsr` is the chance that X
            is not on its likelier side of zero, or of the spike if there is one. The local false
            discovery rate `lfdr` is the chance that X is the spike or cannot be told from it.
            `rank` is the expected rank among these units, from 1 for the smallest.
        """
        alpha, inverse = positive(alpha, "alpha", below=1), self._sample.scale.inverse
        kept = self._posterior.kept(self._stand_ins.units, self._own)
        knots, below = self._posterior.counted_below(self._stand_ins, self._own, kept)

        def row(cells: Cells, units: Units) -> list[Floats]:
            sign, *null = self._false_rates(cells, units)
            return [
                *cells.mean_and_sd(inverse),
                *self._limits(cells, units, alpha),
                cells.total(cells.beyond(self._zero, 1)).clip(0.0, 1.0),
                sign,
                # Each unit counts half of itself as below it.
                cells.mean(lambda x: np.interp(x, knots, below)) + 0.5,
                *null,
            ]

        names = ["mean", "sd", "ci_lower", "ci_upper", "prob_positive", "lfsr", "rank"]
        names += ["lfdr"] * (self._null is not None)
        table = self._columns(row, kept).reshape(-1, len(names))
        return pd.DataFrame(table, self._index, names, copy=False)

    def plot(self, ax: "Axes | None" = None, alpha: float = 0.05) -> "Axes":
        """Draw a caterpillar plot: the units in order, with their intervals and readings.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. The default is a new figure.
        alpha : float
            One minus the probability of the intervals.

        Returns
        -------
        matplotlib.axes.Axes
            The axes that were drawn on.
        """
        return self.chart(alpha).draw(ax)

    def chart(self, alpha: float = 0.05) -> Chart:
        """What `plot` draws, as plain data for any other plotting system.

        Parameters
        ----------
        alpha : float
            As for `plot`.

        Returns
        -------
        Chart
        """
        if not len(self._units):
            raise ValueError("There are no units to plot. Pass at least one value as w.")
        readings = self._sample.scale.inverse(self._posterior.readings(self._units))
        readings[self._units.blank] = np.nan
        means, limits = self._moments[:, 0], self.conf_int(alpha)
        return caterpillar(self._sample.variable, means, limits, readings, self._index, alpha)

    def __repr__(self) -> str:
        return f"<UnitPosteriors: {len(self._units):,} units>"

    @cached_property
    def _stand_ins(self) -> StandIns:
        return self._posterior.stand_ins(self._units, (self._zero,))

    @cached_property
    def _moments(self) -> Floats:
        inverse = self._sample.scale.inverse
        moments = self._columns(lambda cells, _: list(cells.mean_and_sd(inverse)))
        return read_only(moments)

    def _columns(
        self, statistics: Callable[[Cells, Units], list[Floats]], kept: Kept = ()
    ) -> Floats:
        values = self._posterior.each(
            lambda *both: np.column_stack(statistics(*both)), self._stand_ins.units, self._own, kept
        )
        return self._stand_ins.spread(values)

    @cached_property
    def _unresolved(self) -> list[Unresolved]:
        fit = self._posterior.fit
        return [] if fit is None else unresolved(fit, self._sample, self._null)

    def _limits(self, cells: Cells, units: Units, alpha: float) -> list[Floats]:
        low, high = cells.quantiles((alpha / 2, 1 - alpha / 2))
        for spike in self._unresolved:
            ends = spike.limits(cells, self._sd_at(spike.null.place, units), alpha)
            least, most = np.clip(ends, *self._sample.bounds)
            low, high = np.fmin(low, least), np.fmax(high, most)
        return [self._sample.scale.inverse(z) for z in (low, high)]

    def _sd_at(self, place: float, units: Units) -> Floats:
        return self._sample.error.sd_at(np.full(len(units), place), units.sd)

    def _false_rates(self, cells: Cells, units: Units) -> list[Floats]:
        """The rate for the sign, and with a spike that for a discovery."""
        null = self._null
        sides = [cells.beyond(null.place if null else self._zero, side) for side in (-1, 1)]
        if null is None:
            return [np.minimum(*(cells.total(1 - side) for side in sides)).clip(0.0, 1.0)]
        nullness = null.nullness(cells.centres, self._sd_at(null.place, units)[:, None])
        wrong = np.minimum(*(cells.total(1 - side + side * nullness) for side in sides))
        return [wrong.clip(0.0, 1.0), cells.total(nullness).clip(0.0, 1.0)]

    def _labelled(self, values: Floats, name: str) -> "Floats | pd.Series[float]":
        return values if self._index is None else pd.Series(values, self._index, name=name)

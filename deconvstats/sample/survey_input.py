"""The arguments `strata`, `clusters` and `replicate_weights`, checked and made into a design."""

from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from deconvstats._arrays import Floats, read_only
from deconvstats._data.checks import as_floats, as_labels, index_of
from deconvstats._wording import say, shown
from deconvstats.sample.survey import Clusters, ReplicateWeights, SurveyDesign

Replicated: TypeAlias = ArrayLike | tuple[ArrayLike, ArrayLike] | None

_REPLICATES = "replicate_weights"
#: A row's mean over the replicates may differ from its weight by this many standard errors.
_STANDARD_ERRORS = 3.0
#: Scales that differ by less than this factor are one scale, and noise.
_SAME_SCALE = 1.02


class SurveyInput:
    """`columns` go through the input layer with all the others, and come back to `design`."""

    def __init__(self, strata: Any, clusters: Any, replicate_weights: Any) -> None:
        labels = {"strata": strata, "clusters": clusters}
        self.columns: dict[str, Any] = {
            name: _labelled(as_labels(given, name)[0], given)
            for name, given in labels.items()
            if given is not None
        }
        if strata is not None and clusters is None:
            self.columns["clusters"] = _labelled(np.arange(len(self.columns["strata"])), strata)
        if replicate_weights is None:
            return
        if self.columns:
            raise ValueError(
                "replicate_weights already hold the strata and the clusters. Give either those "
                "weights, or strata= and clusters=."
            )
        table, self._scales = with_scale(replicate_weights)
        self._table = _checked_table(table)
        complete = ~np.isnan(self._table).any(axis=1)
        self.columns[_REPLICATES] = _labelled(
            np.where(complete, np.arange(len(self._table)), np.nan), table
        )

    def design(self, every: dict[str, Floats], kept: dict[str, Floats]) -> SurveyDesign | None:
        """From the aligned columns of every row, and those of the rows that are used."""
        if _REPLICATES in self.columns:
            table = self._table[kept[_REPLICATES].astype(np.intp)]
            return _replicate_weights(table, kept.get("weights"), self._scales)
        if not self.columns:
            return None
        # Labels may repeat between strata, and a cluster whose rows are all dropped still counts.
        span = np.nanmax(every["clusters"]) + 1
        drawn, own = (each.get("strata", 0.0) * span + each["clusters"] for each in (every, kept))
        drawn = np.unique(drawn[~np.isnan(drawn)])
        if not np.ptp(own):
            raise ValueError(
                "All the rows are in one cluster, which leaves no way to tell the sampling error. "
                "clusters= takes each row's primary sampling unit."
            )
        return Clusters(drawn.searchsorted(own), np.unique(drawn // span, return_inverse=True)[1])


def with_scale(replicate_weights: Any) -> tuple[Any, Any]:
    """The weights, and their scale if it came with them."""
    paired = isinstance(replicate_weights, tuple) and len(replicate_weights) == 2
    if paired and not isinstance(replicate_weights[1], str):
        return replicate_weights[0], replicate_weights[1]
    return replicate_weights, None


def _labelled(column: np.ndarray, like: Any) -> Any:
    return column if (index := index_of(like)) is None else pd.Series(column, index)


def _checked_table(given: Any) -> Floats:
    table = as_floats(given, _REPLICATES)
    if table.ndim != 2 or table.shape[1] < 2:
        raise ValueError(
            "replicate_weights must have one row per observation and a column for each of two or "
            f"more replicates, but has shape {shown(table.shape)}."
        )
    if np.isinf(table).any():
        raise ValueError("There are infinite values in replicate_weights. Remove those rows.")
    return table


def _replicate_weights(table: Floats, weights: Floats | None, scales: Any) -> ReplicateWeights:
    shifts, count = _shifts(table, weights), table.shape[1]
    if scales is None:
        return ReplicateWeights(read_only(shifts), _inferred_scales(shifts), True)
    scales = as_floats(scales, "The scale of replicate_weights")
    if scales.shape not in ((), (count,)) or not (np.isfinite(scales) & (scales > 0)).all():
        raise ValueError(
            f"In {say('replicate_weights=(weights, scale)')}, the scale must be a positive "
            f"number, or one for each of the {count} replicates."
        )
    return ReplicateWeights(read_only(shifts), np.full(count, scales), False)


def _shifts(table: Floats, weights: Floats | None) -> Floats:
    """Replicates may be whole weights, or factors for the weights. Their row means tell which."""
    used = np.ones(len(table), bool) if weights is None else weights > 0
    factors = table[used]
    readings = [factors] if weights is None else [factors / weights[used, None], factors]
    ratios = min(readings, key=lambda r: r.mean(axis=1).std() / (abs(r.mean()) or 1.0))
    if ratios.mean() <= 0 or np.ptp(ratios, axis=1).max() <= 1e-9 * ratios.mean():
        raise ValueError("replicate_weights must be positive on average, and differ by column.")
    ratios = ratios / ratios.mean() - 1
    # A paired jackknife moves a row in one replicate, and its mean by that one's share.
    noise = np.sqrt(ratios.var(axis=1).mean() / (table.shape[1] - 1))
    if ratios.mean(axis=1).std() > _STANDARD_ERRORS * noise:
        raise ValueError(
            "replicate_weights are, on average, neither the weights nor factors for them. Pass "
            "the full sample's weights= that they were made from, with the rows in the same order."
        )
    shifts = np.zeros(table.shape)
    shifts[used] = ratios
    return shifts


def _inferred_scales(shifts: Floats) -> Floats:
    """Those at which a row's own squared shifts sum to one, as in every convention.

    That is (R - 1) / R for a jackknife, 1 / R for half samples and bootstraps, 1 / R (1 - k)^2 for
    Fay's, and 4 / R for successive differences. Only a jackknife's differ, by stratum.
    """
    squares = shifts[shifts.any(axis=1)] ** 2
    own = squares.sum(axis=1)
    common = np.full(shifts.shape[1], 1 / own.mean())
    # In a jackknife each row is left out once, and that shift is most of its own sum.
    if np.median(squares.max(axis=1) / own) < 0.4:
        return common
    moved = squares.sum(axis=0)
    scales = np.divide(moved, own @ squares, out=common.copy(), where=moved > 1e-6 * moved.max())
    return common if scales.max() < _SAME_SCALE * scales.min() else scales

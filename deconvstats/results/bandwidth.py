"""A kernel fit's bandwidth, and how it was chosen: warnings, summary rows and charts."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from deconvstats._arrays import Floats, read_only
from deconvstats._data.requests import at_points
from deconvstats._io.chart import BLUE, GREY, ORANGE, Chart, Layer
from deconvstats._wording import say
from deconvstats.bandwidth import Kernel
from deconvstats.bandwidth.base import Selection, Selector, VaryingSelection, selected
from deconvstats.bandwidth.local import LocalSelection
from deconvstats.bandwidth.problem import Problem
from deconvstats.sample import Sample


def _at_boundary(method: str, bw: float) -> str:
    plot = say("plot(kind='criterion')")
    return (
        f"The selector {method!r} found no minimum inside the bandwidths that these data allow, "
        f"and took {bw:.4g}. See {plot}."
    )


def choose(selector: Selector, problem: Problem, quietly: bool = False) -> Selection:
    selection = selected(selector, problem)
    if selection.at_boundary and not quietly and not _held_by_rounding(selection, problem):
        from deconvstats._io.statsmodels import ConvergenceWarning

        if isinstance(selection.bw, float):
            message = _at_boundary(selection.method, selection.bw)
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
    return selection


def _held_by_rounding(selection: Selection, problem: Problem) -> bool:
    return bool(problem.fourier.data.rounding and np.min(selection.bw) < 1.01 * problem.smallest)


@dataclass(frozen=True, eq=False, repr=False)
class BandwidthReport:
    selection: Selection
    kernel: str | Kernel
    sample: Sample
    support: Floats

    @cached_property
    def bw(self) -> float | Floats:
        """The bandwidth h: a number, or its values on `support` if it is local."""
        if isinstance(self.selection, VaryingSelection):
            return read_only(self.at(self.support))
        return self.selection.bw

    def at(self, x: ArrayLike) -> Floats:
        """The bandwidth used at `x`. It is in the units in which the error is additive."""
        ends = np.ravel(self.selection.bw)
        working = at_points(self.sample.to_working, x, (-np.inf, np.inf))
        return at_points(self.selection.bw_at, working, (ends[0], ends[-1]))

    def summary_rows(self) -> dict[str, str]:
        low, high = np.min(self.bw), np.max(self.bw)
        rows = {
            "Kernel": str(self.kernel),
            "Bandwidth": f"{low:.4g}" if low == high else f"{low:.4g} to {high:.4g}",
            "Bandwidth method": self.selection.method,
        }
        if self.selection.safeguard is not None:
            rows["Safeguard"] = "on" if self.selection.safeguard else "off"
        return rows

    def notes(self) -> list[str]:
        notes = []
        if self.selection.at_boundary and isinstance(self.bw, float):
            notes.append(_at_boundary(self.selection.method, self.bw))
            if step := self.sample.observations.rounding:
                notes.append(f"The data are rounded to {step:.3g}, which limits the bandwidth.")
        return notes

    def charts(self, unused: bool = False) -> dict[str, Callable[[], Chart]]:
        def noted(chart: Chart) -> Chart:
            notes = [Layer.note("Unused by this fit", GREY)] * unused
            return replace(chart, layers=chart.layers + notes)

        return {
            "criterion": lambda: noted(self._criterion_chart()),
            "bandwidth": lambda: noted(self._bandwidth_chart()),
        }

    @property
    def _label(self) -> str:
        return f"Method: {self.selection.method}"

    def _bandwidth_chart(self) -> Chart:
        """On the scale on which the error is additive, as the bandwidth itself is."""
        selection, x = self.selection, self.sample.to_working(self.support)
        layers = [Layer("line", x, self.at(self.support), self._label)]
        if isinstance(selection, LocalSelection):
            shown = (selection.grid >= x[0]) & (selection.grid <= x[-1])
            layers += [
                Layer("points", selection.grid[shown], selection.raw_bw[shown], "Before smoothing"),
                Layer("dashed", x[[0, -1]], np.full(2, selection.pilot_bw), "Plug-in", GREY),
            ]
        top = 1.3 * max(layer.y.max(initial=0.0) for layer in layers)
        return Chart(self.sample.working_variable, "Bandwidth", layers, ylim=(0.0, top))

    def _criterion_chart(self) -> Chart:
        selection = self.selection
        h, values = selection.candidates, selection.criterion
        if not len(h):
            raise ValueError(
                "The bandwidth came with no criterion. Fit with a selector that records one."
            )
        if isinstance(selection, LocalSelection):
            return _local_criterion_chart(selection, self.sample.working_variable)
        chosen = np.array([self.bw])
        level = np.interp(chosen, h, values)
        layers = [
            Layer("line", h, values, self._label),
            Layer("points", chosen, level, f"Chosen: {chosen[0]:.4g}", ORANGE),
        ]
        return Chart("Bandwidth", "Criterion", layers, log_x=True, ylim=_valley(values, level))


def _local_criterion_chart(selection: LocalSelection, variable: str) -> Chart:
    """The criterion at three points of the grid, each marked at the choice before smoothing."""
    h, grid = selection.candidates, selection.grid
    columns = np.unique(np.arange(1, 4) * len(grid) // 4)
    curves = selection.criterion[:, columns].T
    sizes = np.median(np.abs(curves), axis=1, keepdims=True)
    curves = curves / np.where(sizes > 0, sizes, 1.0)
    layers, levels = [], []
    for column, curve, colour in zip(columns, curves, (BLUE, ORANGE, GREY), strict=False):
        chosen = selection.raw_bw[[column]]
        levels.append(np.interp(chosen, h, curve))
        layers += [
            Layer("line", h, curve, f"{variable} = {grid[column]:.4g}", colour),
            Layer("points", chosen, levels[-1], colour=colour),
        ]
    ylim = _valley(curves, np.array(levels))
    return Chart("Bandwidth", "Criterion over its median size", layers, log_x=True, ylim=ylim)


def _valley(values: Floats, levels: Floats) -> tuple[float, float]:
    """Limits around the chosen levels. Criteria explode at one end, which would flatten them."""
    rise = float(np.quantile(np.abs(values - levels), 0.7)) or 1.0
    return max(values.min(), levels.min() - rise) - rise / 10, levels.max() + rise

"""A plot as plain data, so that Python and R draw the same picture."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal
from weakref import WeakKeyDictionary

import numpy as np

from deconvstats._arrays import Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.lines import Line2D

BLUE, GREY, ORANGE = "#1f63a8", "#707070", "#d9730d"
#: For labelled fits on one axes, in turn. They stay distinct under colour blindness.
PALETTE = (BLUE, ORANGE, "#009e73", "#b5489a", "#56b4e9", "#8c5a2b", "#222222")
#: Up to this many points are drawn large, and up to this many opaque.
FEW_POINTS, DISTINCT_POINTS = 40, 100
# The ticks within each decade of a log axis, by the most decades at which their labels stay apart.
_LOG_TICKS = {1.0: (1, 1.5, 2, 3, 4, 5, 7), 1.5: (1, 2, 3, 5), 2.5: (1, 2, 5), 4.0: (1, 3)}
# The `log_x` of each line's chart. An axis' scale cannot tell in which unit a density was drawn.
_DRAWN: "WeakKeyDictionary[Line2D, bool]" = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Layer:
    #: A "stem" rises from zero. "intervals" are horizontal. A "note" has no points, only a label.
    kind: Literal["line", "dashed", "points", "band", "stem", "intervals", "note"]
    #: For intervals, their lower ends.
    x: Floats
    #: For a band, its lower edge.
    y: Floats
    label: str = ""
    colour: str = BLUE
    upper: Floats | None = None

    @classmethod
    def note(cls, text: str, colour: str = BLUE) -> "Layer":
        return cls("note", np.empty(0), np.empty(0), text, colour)

    def draw(self, ax: "Axes") -> None:
        x, y, colour, label = self.x, self.y, self.colour, self.label
        few = len(x) <= FEW_POINTS
        if self.kind == "note":
            ax.plot(x, y, " ", color=colour, label=label)
        elif self.kind == "stem":
            ax.vlines(x, 0, y, colour, lw=2)
            ax.scatter(x, y, 36, color=colour, label=label, lw=0, zorder=3)
        elif self.kind == "points":
            size, alpha = 36 if few else 9, 1.0 if len(x) <= DISTINCT_POINTS else 0.45
            ax.scatter(x, y, size, color=colour, label=label, alpha=alpha, lw=0, zorder=1.9)
        elif self.upper is None:
            ax.plot(x, y, "-" if self.kind == "line" else "--", color=colour, label=label)
        elif self.kind == "band":
            ax.fill_between(x, y, self.upper, color=colour, label=label, alpha=0.2, lw=0)
        else:
            # One broken line, because a legend keeps clear of lines but not of `hlines`.
            ends, width = np.column_stack([x, self.upper, x * np.nan]).ravel(), 2 if few else 1
            (line,) = ax.plot(ends, y.repeat(3), "-", color=colour, label=label, alpha=0.35)
            line.set(lw=width, zorder=1, solid_capstyle="butt")


@dataclass(frozen=True, eq=False)
class Chart:
    xlabel: str
    ylabel: str
    layers: list[Layer]
    log_x: bool = False
    ylim: tuple[float, float] | None = None
    xlim: tuple[float, float] | None = None
    #: Text for the heights 1, 2, 3 and so on, in place of numbers.
    row_names: list[str] | None = None
    log_y: bool = False

    def styled(self, color: str | None = None, label: str | None = None, turn: int = 0) -> "Chart":
        """With a label, only the estimate is kept, by default in the colour whose `turn` it is."""
        colour = color or (BLUE if label is None else PALETTE[turn % len(PALETTE)])
        layers = [
            replace(layer, colour=colour) if layer.colour == BLUE else layer
            for layer in self.layers
            if label is None or layer.colour == BLUE
        ]
        if label is not None:
            names = {"line": label}
            layers = [
                replace(
                    one,
                    label=f"{label}: {one.label}"
                    if one.kind in ("stem", "note")
                    else names.get(one.kind, ""),
                )
                for one in layers
            ]
        return replace(self, layers=layers)

    def draw(self, ax: "Axes | None") -> "Axes":
        if ax is None:
            import matplotlib.pyplot as plt

            height = max(plt.rcParams["figure.figsize"][1], 1 + 0.18 * len(self.row_names or ()))
            figure, ax = plt.subplots(layout="constrained")
            figure.set_figheight(height)
        # What is on the axes already stays in view.
        x_before, y_before = (ax.get_xlim(), ax.get_ylim()) if ax.has_data() else ((), ())
        if self.log_x:
            ax.set_xscale("log")
        if self.log_y:
            ax.set_yscale("log")
        ax.autoscale()
        earlier = len(ax.lines)
        for layer in self.layers:
            layer.draw(ax)
        _DRAWN.update(dict.fromkeys(ax.lines[earlier:], self.log_x))
        # Column names are text, even if they hold dollar signs.
        ax.set_xlabel(self.xlabel, parse_math=False)
        ax.set_ylabel(self.ylabel, parse_math=False)
        if self.row_names:
            ax.set_yticks(np.arange(len(self.row_names)) + 1, self.row_names, parse_math=False)
        if self.xlim:
            ends = [end for end in self.xlim + x_before if end > 0 or ax.get_xscale() != "log"]
            ax.set_xlim(min(ends, default=None), max(ends, default=None))
        if self.ylim:
            ax.set_ylim(min(self.ylim + y_before), max(self.ylim + y_before))
        if self.log_x:
            _plain_log_ticks(ax.xaxis)
        if self.log_y:
            _plain_log_ticks(ax.yaxis)
        for text in ax.legend(frameon=False).get_texts():
            text.set_parse_math(False)
        return ax


def log_x_for(ax: "Axes", wanted: bool | None) -> bool | None:
    """The `log_x` that agrees with what is on these axes, and on those that share their x axis.

    None leaves the choice to the chart. The user's own densities are taken to be per unit of x.
    """
    shared = ax.get_shared_x_axes().get_siblings(ax)
    held = {_DRAWN[line] for each in shared for line in each.lines if line in _DRAWN}
    if wanted is not None:
        if held and wanted not in held:
            raise ValueError(
                f"The axes hold a plot with log_x={not wanted}. Give both plots the same log_x."
            )
        return wanted
    if any(each.has_data() for each in shared):
        return True in held
    return ax.get_xscale() == "log" or None


def _plain_log_ticks(axis: "Axis") -> None:
    from matplotlib.ticker import LogLocator, NullFormatter

    decades = np.ptp(np.log10(axis.get_view_interval()))
    within = next((ticks for most, ticks in _LOG_TICKS.items() if decades <= most), None)
    # On small axes, the default `numticks` would drop every tick within a decade.
    axis.set_major_locator(LogLocator(subs=within, numticks=99) if within else LogLocator())
    axis.set_major_formatter("{x:,.10g}")
    axis.set_minor_formatter(NullFormatter())

"""A random monotone map from the measurement W to the value in the file."""

import math
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from deconvstats._arrays import Floats, Mask
from deconvstats._data.recording import words
from deconvstats._data.recording.censoring import Censoring
from deconvstats._data.recording.lattice import Rounding
from deconvstats._data.recording.limits import TAIL_SDS, Limit, Pile, normal_tail, with_open_end
from deconvstats._data.scale import Scale, as_scale
from deconvstats._data.tally import Sketch
from deconvstats._io.storage import Savable
from deconvstats._io.withheld import withheld

# A pile of no known cause gets one bin that reaches this many error sds, as a spike of X would.
_SPIKE_SDS = 3.0
# A step of this many error sds, times a pile's share, can give it at most a third of its rows.
_FINE_STEP = 0.5


@dataclass(frozen=True, eq=False)
class Recording(Savable, saved_as="Recording"):
    """W is rounded, then censored, and some rows are filled in. Methods use the working scale."""

    scale: Scale = field(default_factory=Scale)
    rounding: Rounding = field(default_factory=Rounding)
    #: The limits that were recognised, from the innermost.
    floors: tuple[Limit, ...] = ()
    ceilings: tuple[Limit, ...] = ()
    #: Rows that say nothing of W.
    imputed: tuple[Pile, ...] = ()
    zeros: Pile | None = None
    #: Piles of no known cause.
    spikes: tuple[Pile, ...] = ()
    #: The user's lower and upper limit for each class, and each row's class if there are several.
    declared: tuple[tuple[float, float], ...] = ((-math.inf, math.inf),)
    classes: NDArray[np.int8] | None = None
    #: With several classes, each row's own limits.
    row_limits: Censoring | None = None
    #: The shares of the rows that are at or past those limits.
    censored: tuple[float, float] = (0.0, 0.0)
    #: The smallest and the largest value that is in no pile and not censored.
    extent: tuple[float, float] = (-math.inf, math.inf)
    #: The error's typical sd, and a distance that clears the float noise around a pile.
    sd: float = 0.0
    margin: float = 0.0
    #: Whether the error model is the rounding itself, so that W is X.
    is_the_error: bool = False
    #: Whether the kernel formula on the values as given would be noticeably wrong.
    material: bool = False
    #: Whether the error itself gives zeros, so that those at the lower end need no limit.
    own_zeros: bool = False
    #: How far inside the lower and the upper limit values still share the censored ones' bin.
    pooled: tuple[float, float] = (0.0, 0.0)

    @property
    def exact(self) -> float | None:
        """The value at which a pile means that X is exactly that."""
        return None if self.zeros is None else self.zeros.value

    @property
    def zeros_in_doubt(self) -> bool:
        """Whether a limit or the rounding may have given all of the pile of zeros."""
        return self.zeros is not None and (not self._inner_zeros or self._rounds_to_zero)

    def only_exact(self, values: Floats) -> Mask:
        """The values that show X to be exactly that. An error's own zeros come from any low X."""
        return np.asarray((values == self.exact) & (not self.own_zeros))

    @property
    def piles(self) -> set[Pile]:
        """All that were recognised."""
        return {*self._isolated, *self.spikes}

    def of_class(self, k: int) -> "Recording":
        return replace(self, declared=(self.declared[k],), classes=None, row_limits=None)

    def cuts(self, wanted: Floats) -> Floats:
        """Boundaries of bins near these, clear of recordable values, and around each pile."""
        cuts = wanted
        if self.rounding.lattices:
            cuts = self.scale.forward(self.rounding.cuts(self.scale.inverse(wanted)))
        for spike in self.spikes:
            cuts = cuts[np.abs(cuts - spike.value) > _SPIKE_SDS * self.sd]
        for pile in self._isolated:
            cuts = cuts[np.abs(cuts - pile.value) > self.margin]
        (low, high), cuts = self.ends, np.union1d(cuts, self._pile_cuts)
        return np.asarray(cuts[np.isfinite(cuts) & (cuts >= low) & (cuts <= high)])

    def kept(self, cuts: Floats) -> Mask:
        """The cuts that must stay when bins are merged."""
        return np.isin(cuts, self._pile_cuts)

    def thresholds(self, cuts: Floats) -> list[tuple[float, Floats]]:
        """Shares and values of W: P(recorded <= cut) is the sum of share * P(W <= value)."""
        measured = 1 - sum(pile.share for pile in self.imputed) / self._inexact
        parts = [
            (pile.share / self._inexact, np.where(cuts < pile.value, -np.inf, np.inf))
            for pile in self.imputed
        ]
        for floor, ceiling in product(
            with_open_end(self.floors, -1), with_open_end(self.ceilings, 1)
        ):
            inside = np.clip(cuts, self._beside(floor.at, 1), self._beside(ceiling.at, -1))
            for share, values in self._unrounded(inside):
                values = np.where(cuts < floor.pile.value, -np.inf, values)
                values = np.where(cuts >= ceiling.pile.value, np.inf, values)
                parts.append((measured * floor.share * ceiling.share * share, values))
        return parts

    def width(self, at: float) -> float:
        """The width of the interval that most values here stand for."""
        z = np.array([at])
        return float((self.rounding.usual(self.scale.inverse(z)) / self.scale.slope(z))[0])

    def intervals(self, values: Floats) -> tuple[Floats, Floats]:
        """Where each row's W lies. With `row_limits`, the values are the model's own rows."""
        low, high = np.array([values, values], np.float64)
        if self.rounding.lattices:
            ends = self.rounding.cells(self.scale.inverse(low))
            low, high = np.where(ends[0] < ends[1], self.scale.forward(ends), low)
        lowers, uppers = zip(*self.declared, strict=True)
        given = self.row_limits or Censoring(min(lowers), max(uppers))
        for side, limits, own in ((-1, self.floors, given.lower), (1, self.ceilings, given.upper)):
            end = with_open_end(limits, side)[-1].at
            at = np.where(side * (values - end) >= -self.margin, end, np.nan)
            for limit in limits:
                at[self._in(limit.pile, values)] = limit.at
            at = np.where(side * (values - own) >= -self.margin, own, at)
            rows = np.flatnonzero(np.isfinite(at))
            # A value at its limit stands for its own step too.
            usual = max(self._unrounded(self._beside(at[rows], -side)), key=lambda part: part[0])
            near, far = (high, low) if side < 0 else (low, high)
            near[rows], far[rows] = usual[1], side * math.inf
        for pile in self.imputed:
            low[self._in(pile, values)], high[self._in(pile, values)] = -math.inf, math.inf
        return low, high

    def spread_out(self, sketch: Sketch) -> Sketch:
        """The values as they might have been measured, for laying out a grid."""
        below, above = self.censored_shares
        if not (below or above or self._isolated):
            return sketch
        z, weights = sketch.values, sketch.weights.copy()
        for pile in self._isolated:
            weights[z.searchsorted(pile.value - self.margin) % len(z)] -= pile.share * sketch.total
        first, last = self.extent
        left = (weights > 1e-9 * sketch.weights) & (z >= first - self.margin)
        left &= z <= last + self.margin
        # The sketch may have kept none of the few values that are in no pile.
        z, weights = (z[left], weights[left]) if left.any() else (np.array(self.extent), np.ones(2))
        total = self._inexact - sum(pile.share for pile in self.imputed)
        inside = max(total - below - above, 0.5 / sketch.total)
        parts = [Sketch(z, weights * (inside * sketch.total / weights.sum()))]
        middle = float(parts[0].quantile(np.array([0.5]))[0])
        lowers, uppers = zip(*self.declared, strict=True)
        low, high = (
            max([*lowers, *(k.at for k in self.floors)]),
            min([*uppers, *(k.at for k in self.ceilings)]),
        )
        for side, share, end, limit in ((-1, below, first, low), (1, above, last, high)):
            if share:
                # A tail from the last value might not span a wide gap before the limit.
                end = limit if side * (limit - end) > abs(middle - end) / 2 else end
                rows = share * sketch.total
                depth, part = normal_tail(
                    share / total, inside / total, abs(middle - end), rows, self.sd
                )
                parts.append(Sketch(end + side * depth, part * rows))
        return Sketch.merged(parts)

    def visible(self, sd: float) -> Floats:
        """The range of X that can give values inside the limits, under an error with this sd."""
        reach = np.where(self.censored_shares, TAIL_SDS * sd, math.inf)
        return np.asarray(self.extent + reach * [-1, 1])

    def summary_rows(self, own: bool = True) -> dict[str, str]:
        """What was recognised, in the user's units. Declared limits may be the user's `own`."""
        lowers, uppers = zip(*self.declared, strict=True)
        below, above = self.censored
        zeros = "Excess zeros" if self._rounds_to_zero else "Exact zeros"
        zeros = zeros if self._inner_zeros else "Zeros, exact or censored"
        zeros = "Zero in every reading" if self.own_zeros else zeros
        rows = {
            "Rounding": words.rounding(self.rounding) + ", which is the error" * self.is_the_error,
            "Censored below": words.limits(self.floors, lowers, below, self.scale, own),
            "Censored above": words.limits(self.ceilings, uppers, above, self.scale, own),
            zeros: words.percent(self.zeros.share) if self.zeros else "",
            "Filled in, so ignored": words.piles(self.imputed, self.scale),
            "Other piles": words.piles(self.spikes, self.scale),
        }
        return {name: text for name, text in rows.items() if text}

    def rowless_state(self) -> dict[str, Any]:
        return {"classes": withheld(self.classes)}

    def saved_state(self) -> dict[str, Any]:
        return super().saved_state() | {
            "scale": self.scale.saved(),
            "around": self.scale.inverse(np.array(self.extent)),
        }

    @classmethod
    def restored(cls, state: dict[str, Any]) -> Self:
        state["scale"] = as_scale(state["scale"], state.pop("around"))
        return cls(**state)

    @property
    def _inner_zeros(self) -> tuple[Pile, ...]:
        """Zeros at the lower end are a floor's pile as well."""
        return (self.zeros,) if self.zeros and self.zeros.value > self.extent[0] else ()

    @property
    def _rounds_to_zero(self) -> bool:
        share = self.zeros.share if self.zeros else 0.0
        return bool(self.rounding.catchment(np.zeros(1))[0] > _FINE_STEP * share * self.sd)

    @property
    def _inexact(self) -> float:
        return 1 - sum(pile.share for pile in self._inner_zeros)

    @property
    def _isolated(self) -> tuple[Pile, ...]:
        limits = (*self.floors, *self.ceilings)
        zeros = (self.zeros,) if self.zeros and self.own_zeros else self._inner_zeros
        return (*self.imputed, *zeros, *(limit.pile for limit in limits))

    @property
    def censored_shares(self) -> list[float]:
        sides = zip(self.censored, (self.floors, self.ceilings), strict=True)
        return [given + sum(limit.pile.share for limit in limits) for given, limits in sides]

    @property
    def ends(self) -> tuple[float, float]:
        """The outermost cuts. Past a limit that every row has, all values share a bin."""
        lower, upper = zip(*self.declared, strict=True)
        low = max(min(lower), with_open_end(self.floors, -1)[-1].at)
        high = min(max(upper), with_open_end(self.ceilings, 1)[-1].at)
        low, high = low + self.pooled[0], high - self.pooled[1]
        return self._beside(low, 1).item(), self._beside(high, -1).item()

    @property
    def _pile_cuts(self) -> Floats:
        cuts = [self._beside(pile.value, side) for pile in self._isolated for side in (-1, 1)]
        for spike, side in product(self.spikes, (-1, 1)):
            cuts.append(self._beside(spike.value + side * _SPIKE_SDS * self.sd, side))
        return np.concatenate([*cuts, self.ends])

    def _beside(self, values: float | Floats, side: int) -> Floats:
        """Cuts just to this side of these values."""
        z = np.array(values, np.float64, ndmin=1)
        finite = np.isfinite(z)
        near = z[finite] + side * np.maximum(1e-14 * np.abs(z[finite]), max(self.margin, 1e-300))
        x = self.scale.inverse(near)
        cleared = self.rounding.cleared(x, side)
        z[finite] = np.where(cleared == x, near, self.scale.forward(cleared))
        return z

    def _in(self, pile: Pile, values: Floats) -> Mask:
        return np.asarray(np.abs(values - pile.value) <= self.margin)

    def _unrounded(self, cuts: Floats) -> list[tuple[float, Floats]]:
        if not self.rounding.lattices:
            return [(1.0, cuts)]
        parts = self.rounding.boundaries(self.scale.inverse(cuts))
        return [(share, self.scale.forward(x)) for share, x in parts]

"""Readings that are to be corrected, and a few that can stand for very many."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from deconvstats._arrays import Floats, Indices, Mask, chunks

# Up to this many units are each worked out on their own.
_FEW = 3000
# Others are interpolated between readings about this share of their sd apart, and sds in this
# ratio. A corrected value is then good to about a thousandth of the sd.
_STEP, _SD_RATIO = 1 / 8, 1.06
# More distinct degrees of freedom than this are rounded in the log, which is about as good.
_FEW_DFS, _DF_STEP = 64, 0.03


@dataclass(frozen=True, eq=False)
class Units:
    """On the working scale. The measurement lies from `low` to `high`, which are equal if exact."""

    low: Floats
    high: Floats
    #: It is infinite for a blank unit, whose reading says nothing.
    sd: Floats
    #: The degrees of freedom of a Student error, if the units have their own.
    df: Floats | None = None

    def __len__(self) -> int:
        return len(self.sd)

    def select(self, rows: slice | Mask | Indices) -> "Units":
        df = None if self.df is None else self.df[rows]
        return Units(self.low[rows], self.high[rows], self.sd[rows], df)

    @property
    def blank(self) -> Mask:
        return np.isinf(self.sd)

    @property
    def middle(self) -> Floats:
        """The value, the middle of its interval, or the limit that it lies past."""
        low = np.where(np.isinf(self.low), self.high, self.low)
        high = np.where(np.isinf(self.high), low, self.high)
        return np.where(np.isinf(low), 0.0, low / 2 + high / 2)

    def stand_ins(self, width: Floats, closer: float = 1.0, always: bool = False) -> "StandIns":
        """For any function that is smooth in the reading over each unit's `width`.

        They lie this many times `closer` together than usual. Few units get them only `always`.
        """
        if len(self) <= (0 if always else _FEW):
            return StandIns(self)
        width = np.where(self.blank, 0.0, width)
        width = np.where((self.low == self.high) & (width > 1e-13 * np.abs(self.low)), width, 0.0)
        step = _ladder(width * _STEP / closer, 2.0)[0]
        start = np.where(
            step > 0,
            np.floor(np.where(step > 0, self.low, 0.0) / np.where(step > 0, step, 1.0)) * step,
            self.low,
        )
        least, sd_share = _ladder(self.sd, ratio := _SD_RATIO ** (1 / closer))
        columns = start, np.where(step > 0, step, self.high), np.sign(step), least
        dfs = [] if self.df is None else [_fewer(self.df)]
        box, first = _distinct(*columns, *dfs)
        if 2 * len(first) > len(self):
            return StandIns(self)
        # The four corners of each box that holds a unit.
        right, noisier = np.array([[0, 1, 0, 1], [0, 0, 1, 1]])[..., None]
        low = (start[first] + right * step[first]).ravel()
        high = np.where(np.tile(step[first], 4) > 0, low, np.tile(self.high[first], 4))
        sd = (least[first] * (ratio if sd_share.any() else 1.0) ** noisier).ravel()
        dfs = [np.tile(df[first], 4) for df in dfs]
        corner, distinct = _distinct(low, high, sd, *dfs)
        along = np.subtract(self.low, start, out=np.zeros(len(self)), where=step > 0)
        boxes = _Boxes(corner.reshape(4, -1), box, along / (step + 1e-300), sd_share)
        return StandIns(Units(low, high, sd, *dfs).select(distinct), boxes)


@dataclass(frozen=True, eq=False)
class _Boxes:
    #: The numbers of the stand-ins at the four corners of each box.
    corners: Indices
    #: Each unit's box, and how far across it the unit lies in its reading and in its sd.
    box: Indices
    along: Floats
    up: Floats


@dataclass(frozen=True, eq=False)
class StandIns:
    """Units between which many others are interpolated. Without `boxes` they are those others."""

    units: Units
    boxes: _Boxes | None = None

    def spread(self, values: Floats) -> Floats:
        """From one row per stand-in to one per unit."""
        if (boxes := self.boxes) is None:
            return values
        corners = values.T[:, boxes.corners]
        corners[:, 1::2] -= corners[:, ::2]
        result = np.empty((values.shape[1], len(boxes.box)))
        for part in chunks(len(boxes.box), 4):
            box, along, up = boxes.box[part], boxes.along[part], boxes.up[part]
            for column, own in zip(result, corners, strict=True):
                quiet, quiet_rise, noisy, noisy_rise = own.take(box, axis=1)
                quiet += along * quiet_rise
                column[part] = quiet + up * (noisy + along * noisy_rise - quiet)
        return result.T

    def weights(self) -> Floats:
        """How many units each stands for."""
        if (boxes := self.boxes) is None:
            return np.ones(len(self.units))
        count, along, up, both = (
            np.bincount(boxes.box, share)
            for share in (None, boxes.along, boxes.up, boxes.along * boxes.up)
        )
        shares = np.array([count - along - up + both, along - both, up - both, both])
        return np.asarray(np.bincount(boxes.corners.ravel(), shares.ravel()), np.float64)


def _ladder(values: Floats, ratio: float) -> tuple[Floats, Floats]:
    """The rung below each value, on a ladder down from the largest, and the way on to the next."""
    on = (values > 0) & (values < np.inf)
    top = values.max(where=on, initial=0.0)
    if top <= values.min(where=on, initial=np.inf):
        return values, np.zeros(len(values))
    position = np.log(np.where(on, values, top) / top) / np.log(ratio)
    rung = np.floor(position + 1e-9)
    return np.where(on, top * ratio**rung, values), position - rung


def _fewer(df: Floats) -> Floats:
    if len(pd.unique(df)) <= _FEW_DFS:
        return df
    return np.exp(np.rint(np.log(df) / _DF_STEP) * _DF_STEP)


def _distinct(*columns: Floats) -> tuple[Indices, Indices]:
    """The number of each row among the distinct ones, and a row for each number."""
    number = np.zeros(len(columns[0]), np.intp)
    for column in columns:
        codes, labels = pd.factorize(column)
        number = pd.factorize(number * len(labels) + codes)[0] if len(labels) > 1 else number
    example = np.empty(number.max() + 1, np.intp)
    example[number] = np.arange(len(number))
    return number, example

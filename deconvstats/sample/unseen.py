"""Readings that lie past a detection limit, or that say nothing since their sd is infinite."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from deconvstats._arrays import Floats, Mask
from deconvstats._data.recording import Censoring
from deconvstats._data.recording.lattice import Lattice
from deconvstats._wording import say
from deconvstats.errors import ErrorModel
from deconvstats.sample.sample import Sample


@dataclass(frozen=True, eq=False)
class Unseen:
    """One covariate's rows whose measurement is not known."""

    #: For every row: -1 if it lies below its entry of `readings`, 1 if above, and otherwise 0.
    side: Floats
    blank: Mask
    #: The readings, with a limit in place of whatever was filled in past it.
    readings: Floats
    declared: Censoring | None = None

    @classmethod
    def of(
        cls, sample: Sample, blank: Mask | None, recognised: bool, exact: Floats | None
    ) -> Self | None:
        """From declared limits and, if they are to be `recognised`, from the pile-ups of others.

        Rows that may be `exact` zeros are at no limit.
        """
        w = sample.values
        blank = np.zeros(len(w), bool) if blank is None else blank
        if not (recognised or sample.censoring):
            return cls(np.zeros(len(w)), blank, w) if blank.any() else None
        low, high = sample.recording.intervals(w)
        below, above = np.isinf(low), np.isinf(high)
        if exact is not None:
            below &= exact == 0
        if not (below | above | blank).any():
            return None
        blank = blank | (below & above)
        side = (1.0 * above - below) * ~blank
        return cls(side, blank, np.select([side < 0, side > 0], [high, low], w), sample.censoring)

    @property
    def rows(self) -> Mask:
        return np.asarray(self.blank | (self.side != 0))

    def limits(self, side: int) -> Floats:
        """Every row's on this side. One that was only recognised is shared by all the rows.

        Rounding moves a limit to the edge of its step, for the rows inside it too. A limit that
        differed between those and the censored ones would say which rows are which.
        """
        own, declared = self.side == side, self.declared or Censoring()
        given = np.broadcast_to(declared.lower if side < 0 else declared.upper, own.shape)
        levels, level = np.unique(given, return_inverse=True)
        inmost = np.full(len(levels), np.inf)
        np.minimum.at(inmost, level[own], side * self.readings[own])
        shared = np.where(np.isinf(inmost), levels, side * inmost)[level]
        return np.where(own, self.readings, shared)

    def widened(self, coarse: Lattice) -> Self:
        """With each limit moved to the edge of its `coarse` step, and the finer readings there.

        Under mixed precision, a censored reading's edge depends on how it was rounded. At the
        coarse edge, all the precisions agree.
        """
        sides, readings = self.side.copy(), self.readings.copy()
        for side in (-1, 1):
            rows = np.flatnonzero(np.isfinite(limits := self.limits(side)) & ~self.blank)
            limit, w = side * limits[rows], side * self.readings[rows]
            edge = np.minimum(side * coarse.boundary(limits[rows]), limit)
            past = (self.side[rows] == side) | ((w > edge + coarse.slack) & (w < limit))
            sides[rows[past]], readings[rows[past]] = side, side * edge[past]
        return replace(self, side=sides, readings=readings)


def limits_by_name(censored: Any, error: Any) -> dict[str, Any]:
    """The `censored` argument as a pair for each covariate that has limits."""
    names = list(error) if isinstance(error, Mapping) else []
    if censored is None or not names:
        return {}
    if not isinstance(censored, Mapping):
        if len(names) > 1:
            raise ValueError(
                "With several mismeasured covariates, censored must name those that have limits: "
                f"{say('{name: (lower, upper)}')}."
            )
        return {names[0]: censored}
    if unknown := [name for name in censored if name not in names]:
        raise ValueError(f"censored names {unknown[0]!r}, but error has only {names}.")
    return dict(censored)


def without_infinities(given: Floats, error: ErrorModel) -> tuple[Floats, Floats, ErrorModel, Mask]:
    """Placeholders for blank rows: a typical reading for a formula, and others' for the engine.

    Those rows get no weight wherever a reading is used, so the values only have to look ordinary.
    """
    blank = np.broadcast_to(np.isinf(error.sd), given.shape) & ~np.isnan(given)
    seen = np.flatnonzero(np.isfinite(error.sd + given))
    if not len(seen):
        raise ValueError("Too few observations: every sd is infinite, so no reading says anything.")
    like = np.where(np.isinf(error.sd), np.resize(seen, len(given)), np.arange(len(given)))
    error = error.with_row_columns({k: np.asarray(v)[like] for k, v in error.row_columns().items()})
    typical = np.where(blank, np.median(given[seen]), given)
    return typical, np.where(blank, given[like], given), error, blank

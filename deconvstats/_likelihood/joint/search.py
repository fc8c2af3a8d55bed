"""Which mixtures are fitted: each family in turn, grown while the evidence rises."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from deconvstats._arrays import Floats
from deconvstats._likelihood.candidate import REACH
from deconvstats._likelihood.joint import constants as tuned
from deconvstats._likelihood.joint import proposals
from deconvstats._likelihood.joint.copula import marginal_llf
from deconvstats._likelihood.joint.families import Chain, Clusters, Family, Frame, Shells, Single
from deconvstats._likelihood.joint.mixtures import Mixtures
from deconvstats._likelihood.joint.objective import Objective
from deconvstats._likelihood.joint.rows import Rows
from deconvstats._optimiser import Mode, maximise


@dataclass(frozen=True, eq=False)
class Candidate:
    family: Family
    mode: Mode
    #: The part of its log likelihood that it owes to the marginals of any normal scores.
    credit: float

    @property
    def score(self) -> float:
        return self.mode.log_evidence + self.family.log_weight

    @property
    def merit(self) -> float:
        """What it is averaged by. Shapes are sought by `score`, since a marginal may come first."""
        return self.score - self.credit

    @cached_property
    def mixture(self) -> Mixtures:
        return self.family.mixtures(self.mode.theta[None])[0]


class Search:
    """The fits to one set of rows."""

    def __init__(self, rows: Rows, progress: Iterator[int], scored: Sequence[int] = ()) -> None:
        self.rows, self.progress, self.scored, self.best = rows, progress, scored, -math.inf
        self.fits: list[Candidate] = []

    def fit(self, family: Family, start: Floats) -> Candidate:
        hopeless = -math.inf if self.scored else self.best - REACH - family.log_weight
        tolerance = tuned.TOLERANCE * len(start)
        mode = maximise(Objective(family, self.rows), start, hopeless, tolerance)
        credit = marginal_llf(family.mixtures(mode.theta[None])[0], self.rows, self.scored)
        found = Candidate(family, mode, credit)
        next(self.progress)
        self.fits.append(found)
        self.best = max(self.best, found.score)
        return found

    def explore(self) -> None:
        d = len(self.rows.values)
        vague = Single(Frame(np.zeros(d), np.eye(d), np.zeros(d)), tuned.VAGUE)
        first = (
            Search(self.rows, self.progress)
            .fit(vague, vague.start(proposals.by_moments(self.rows)))
            .mixture
        )
        frame = proposals.frame_of(first, self.rows)
        single = Single(frame, 1.0)
        normal = self.fit(single, single.start(first))
        if self._has_room(normal):
            chain, shells = Chain(frame), Shells(frame)
            self.fit(chain, chain.start(*proposals.curve(first, frame, self.rows)))
            self.fit(shells, shells.start())
        for equal in (False, True):
            self.grow(normal, equal)

    def grow(self, parent: Candidate, equal: bool) -> None:
        while self._has_room(parent):
            family = Clusters(parent.family.frame, parent.family.components + 1, equal)
            child = self.fit(
                family, family.start(proposals.grown(parent.mixture, self.rows, equal))
            )
            gain = child.score - parent.score
            # Free covariances can follow any shape in the end, and more rows may call for them.
            if gain < 0 or (equal and child.score + tuned.PATIENCE * gain < self.best - REACH):
                break
            parent = child

    def _has_room(self, parent: Candidate) -> bool:
        count, d = parent.mixture.means.shape
        rows_needed = (count + 1) * (tuned.ROWS_PER_VARIABLE * d + 1)
        small = count < tuned.MOST_COMPONENTS and len(parent.mode.theta) < tuned.MOST_PARAMETERS
        return small and self.rows.total > rows_needed - 0.5

    def go_on_from(self, earlier: "Search", growing: bool) -> None:
        """Refit to more rows what may still win, the closest fit first."""
        kept = earlier.leaders(max(tuned.HOPE_PER_ROW * earlier.rows.total * growing, REACH))
        # Only free covariances can follow any shape, so their best always goes on.
        if growing and (free := earlier.clusters(equal=False)):
            kept = list(dict.fromkeys([*kept, max(free, key=lambda fit: fit.score)]))
        for fit in sorted(kept, key=lambda fit: -fit.mode.llf):
            self.fit(fit.family.for_more_rows(self.rows.total / earlier.rows.total), fit.mode.theta)
        for equal in (False, True) if growing else ():
            own = self.clusters(equal)
            if any(not equal or fit.score > self.best - REACH for fit in own):
                self.grow(max(own, key=lambda fit: fit.family.components), equal)

    def leaders(self, reach: float) -> list[Candidate]:
        best = max(fit.merit for fit in self.fits)
        return [fit for fit in self.fits if fit.merit > best - reach]

    def clusters(self, equal: bool) -> list[Candidate]:
        return [f for f in self.fits if isinstance(f.family, Clusters) and f.family.equal == equal]

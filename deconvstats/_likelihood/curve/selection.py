"""The doubt about X's distribution among rows of like sd, where a row's sd says something of its X.

Such groups differ in their responses. If their distributions were taken as known, the curve would
bend to explain whatever part of that difference they miss.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from deconvstats._arrays import Floats, Indices
from deconvstats._likelihood.curve.response import FARTHEST, Block, bumps


@dataclass(frozen=True, eq=False)
class Selection:
    #: The group of each row of the sample.
    group: Indices
    #: Groups by nodes by independent errors of the log masses.
    changes: Floats

    @classmethod
    def of(cls, group: Indices, position: Floats, pilot: Block, rows: float) -> Self:
        """From what the readings leave open. `pilot` stands for so many `rows`."""
        shapes = np.column_stack([position.clip(-FARTHEST, FARTHEST), bumps(position)])
        seen, weights = pilot.posterior @ shapes, pilot.weights * (rows / pilot.weights.sum())
        changes = []
        for number in range(group.max() + 1):
            own = weights * (group[pilot.rows] == number)
            scores = seen - own @ seen / (own.sum() or 1.0)
            precision = scores.T * own @ scores + np.eye(len(shapes.T))
            changes.append(shapes @ np.linalg.inv(np.linalg.cholesky(precision)).T)
        return cls(group, np.array(changes))

    def effects(self, block: Block, loads: Floats, tilts: Floats) -> Floats:
        """Parameters by independent errors of the gradient. `loads` are parameters by rows."""
        group = self.group[block.rows]
        return np.hstack(
            [
                loads[:, group == number] @ (tilts[group == number] @ changes)
                for number, changes in enumerate(self.changes)
            ]
        )

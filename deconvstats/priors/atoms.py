"""Values that X takes exactly: spikes beside any smooth shape."""

import numpy as np

from deconvstats._arrays import Floats
from deconvstats.priors.base import Cells, softmax
from deconvstats.priors.layer import Layer

#: The prior sd of a spike's log odds against the rest. Shares of 1% and of 99% are plausible.
LOG_ODDS_SD = 2.5
#: The prior mean of a declared spike's log odds. Where tiny effects would fit as well, it wins.
NULL_LEAN = 2.0
#: A peak may be a spike if it holds this much more mass than its flanks, each half an error sd
#: wide. A normal X does only if the error is nearly as wide as it is.
LEAST_EXCESS = 0.045
_MOST_SPIKES = 6


class Atoms(Layer):
    """Masses for the known atoms, which follow the cells, and for spikes at unknown places.

    The likelihood sees a spike at an unknown place as shared among three cells. The parameters
    are the log odds of the known atoms and of those spikes, and then the spikes' places.
    """

    def __init__(
        self,
        cells: Cells,
        atoms: int,
        known: dict[int, float],
        free: dict[float, float],
        null: int | None = None,
    ) -> None:
        """Of the `atoms` known places, those in `known` have mass. The values are first guesses.

        The prior leans towards the one whose number is `null`.
        """
        self.cells, self.known, self.places = cells, list(known), np.array(list(free))
        self._states, shares = (
            len(cells.widths) + atoms,
            np.array([*known.values(), *free.values()]),
        )
        self.count, self.name = len(shares), "spike" * bool(len(shares))
        odds = shares / max(1 - shares.sum(), 0.01)
        self._lean = NULL_LEAN * np.array([k == null for k in known] + [False] * len(free))
        self.start = np.append((np.log(odds) - self._lean) / LOG_ODDS_SD, np.zeros(len(free)))

    def shares(self, theta: Floats) -> Floats:
        """Of the known atoms, of the other spikes, and last of the smooth part."""
        log_odds = np.zeros((len(theta), self.count + 1))
        log_odds[:, :-1] = self._lean + LOG_ODDS_SD * theta[:, : self.count]
        return softmax(log_odds)

    def free(self, theta: Floats) -> tuple[Floats, Floats, Floats]:
        """The places and shares of the spikes at unknown places, and their masses on the cells."""
        places, centres = self.places + theta[:, self.count :], self.cells.centres
        shares, cell = self.shares(theta)[:, len(self.known) : -1], np.arange(len(centres))
        # The quadratic B-spline keeps the mean, and is smooth in the place.
        distance = np.abs(np.interp(places, centres[1:-1], cell[1:-1])[..., None] - cell)
        spline = np.maximum(1.5 - distance, 0) ** 2 / 2 - 1.5 * np.maximum(0.5 - distance, 0) ** 2
        return places, shares, (shares[:, None] @ spline)[:, 0]

    def apply(self, theta: Floats, masses: Floats) -> Floats:
        shares, size = self.shares(theta), masses.shape[1]
        spikes = np.zeros((len(theta), self._states))
        spikes[:, size:][:, self.known] = shares[:, : len(self.known)]
        if len(self.places):
            spikes[:, :size] = self.free(theta)[2]
        result = spikes * masses.sum(axis=1, keepdims=True)
        result[:, :size] += shares[:, -1:] * masses
        return np.asarray(result)


def sharp_peaks(cells: Cells, mass: Floats, sd: Floats) -> dict[float, float]:
    """Places and masses of the peaks that are narrow beside the error, whose `sd` is per cell."""
    x, below = cells.centres, np.append(0.0, mass.cumsum())
    marks = np.interp(x + np.array([-1, -0.5, 0.5, 1])[:, None] * sd, cells.edges, below)
    # Where the cells are wider than the error, they are the limit of what can be resolved.
    excess = (2 * (marks[2] - marks[1]) - (marks[3] - marks[0])) * (sd > 1.5 * cells.widths)
    peaks: dict[float, float] = {}
    while len(peaks) < _MOST_SPIKES and excess.max() > LEAST_EXCESS:
        top = int(np.argmax(excess > excess.max() - 1e-6))
        near = np.abs(x - x[top]) < 0.51 * sd[top]
        peaks[float(np.average(x[near], weights=mass[near] ** 2))] = float(excess[top])
        excess[np.abs(x - x[top]) < 1.51 * sd[top]] = 0.0
    return peaks


def sharpness(cells: Cells, mass: Floats, sd: Floats, place: float) -> float:
    """One less the ratio of the mass in a peak's flanks to that in its middle."""
    steps = np.array([-1, -0.5, 0.5, 1]) * np.interp(place, cells.centres, sd)
    left, middle, right = np.diff(
        np.interp(place + steps, cells.edges, np.append(0, mass.cumsum()))
    )
    # A flank that a bound cuts off says nothing.
    return float(1 - 2 * max(left, right) / (middle + 1e-300))

"""A normal X whose sd may be anything down to zero: where few rows or little signal start from."""

import math
from collections.abc import Iterator

import numpy as np

from deconvstats._arrays import Floats
from deconvstats.priors.base import Cells, Fitted, Prior, PriorFamily, Search

#: The prior sd of the mean, in sds of the observations: flat beside what three rows say.
_MEAN_SD = 3.0
#: The sd's scale is the error's sd, or this many rough sds of X, which few rows can understate.
_LEAST_SCALE = 1.3
#: The half-Cauchy is raised to this power. More weight near zero lets the posterior median match
#: REML where X is constant, and more far out lets five rows' intervals cover a wide X.
_POWER = 1.27
#: Other priors are centred on the sample, which flatters their evidence when it is small. So the
#: log weight is this over the rows' worth of signal, up to a most that two clear peaks overcome.
_FEW_ROWS, _MOST_LOG_WEIGHT = 110.0, 14.0
#: The weight of a shape with a given mean, times the root of the rows. It then leads shapes with a
#: free mean for as long as theirs is within about two standard errors of that one.
_CENTRED_WEIGHT = 400.0
#: What has a lower bound is more often skewed than not. So a gamma has these odds against the
#: normal, until this many rows' worth of signal let richer shapes show a skew.
_GAMMA_ODDS, _GAMMA_ROWS = 2.0, 150.0
#: The gamma's largest ratio of sd to mean. Past it, the cube root is far from normal.
_MOST_VARIATION = 1.5


class VagueShape(Prior):
    """The parameters are the sd and, unless it is given, the mean."""

    def __init__(self, noise: float, weight: float, mean: float | None = None) -> None:
        self.noise, self.weight, self.mean = noise, weight, mean
        self.size, self.skewed = 1 + (mean is None), mean is not None or weight > math.e
        self.name = "normal" + " at zero" * (mean is not None) + ", half-Cauchy sd"

    def centred(self, mean: float, rows: float) -> "VagueShape":
        return VagueShape(self.noise, _CENTRED_WEIGHT / math.sqrt(rows), mean)

    def mass(self, theta: Floats, cells: Cells) -> Floats:
        from scipy.special import ndtr

        mean = self._mean(theta[:, 1:], cells) if self.mean is None else self.mean
        sd = max(self.noise, _LEAST_SCALE) * np.tan(np.pi / 2 * ndtr(theta[:, :1])) ** _POWER
        # Narrower than its cell, a curve could not move smoothly.
        sd = np.hypot(sd, np.interp(mean, cells.centres, cells.widths) / 2)
        below = ndtr(self._scores(mean, sd, cells))
        # What lies past an end of the grid is lost, unless that is a known bound.
        low = below[:, :1] if cells.bounded[0] else 0.0
        high = below[:, -1:] if cells.bounded[1] else 1.0
        return np.asarray((np.diff(below) + 1e-30) / (high - low + 1e-30 * len(cells.widths)))

    def _scores(self, mean: float | Floats, sd: Floats, cells: Cells) -> Floats:
        """The cells' edges, on the scale of a standard normal."""
        return (cells.edges - mean) / sd

    def _mean(self, theta: Floats, cells: Cells) -> Floats:
        """Within any bounds. Past one, most of the prior would squeeze X against it."""
        from scipy.special import ndtr, ndtri

        scale = _MEAN_SD * max(self.noise, 1.0)
        if not any(cells.bounded):
            return scale * theta
        low, high = np.where(cells.bounded, ndtr(cells.edges[[0, -1]] / scale), (0, 1))
        return np.asarray(scale * ndtri(low + (high - low) * ndtr(theta.clip(-7, 7))))


class VagueGamma(VagueShape):
    """The same prior on the mean and the sd, for a gamma that starts at the lower bound."""

    def __init__(self, noise: float, weight: float) -> None:
        super().__init__(noise, weight)
        self.name = "gamma, half-Cauchy sd"

    def _scores(self, mean: float | Floats, sd: Floats, cells: Cells) -> Floats:
        """Wilson and Hilferty's cube root, which makes a gamma nearly normal."""
        above = mean - cells.edges[0] + 1e-9
        spread = np.minimum(sd / above, _MOST_VARIATION) / 3
        return np.asarray((np.cbrt((cells.edges - cells.edges[0]) / above) - 1) / spread + spread)


class VagueNormal(PriorFamily):
    """A normal X, with a prior on its sd that is nearly half-Cauchy, at the scale of the errors.

    With few rows or little signal it outweighs every richer shape that the data do not demand.
    Where X then has a lower bound, a gamma from that bound is fitted too.

    References
    ----------
    Gelman, A. (2006). Prior distributions for variance parameters in hierarchical models.
    Bayesian Analysis 1(3), 515-534.
    """

    beside_spikes = True

    def search(self, search: Search) -> Iterator[Fitted]:
        """Fit the members.

        Parameters
        ----------
        search : Search

        Returns
        -------
        iterator
            Their fits.
        """
        noise = search.cells.noise
        signal = search.nobs / (1 + noise**2)
        prior = VagueShape(noise, math.exp(min(_FEW_ROWS / signal, _MOST_LOG_WEIGHT)))
        if search.cells.bounded[0] and signal < _GAMMA_ROWS:
            yield from VagueGamma(noise, _GAMMA_ODDS * prior.weight).search(search)
        yield from prior.search(search)

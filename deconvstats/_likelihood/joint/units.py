"""Between the user's units and those of the mixtures, in which some variables are logs."""

from dataclasses import dataclass

import numpy as np

from deconvstats._arrays import Floats, Mask
from deconvstats._data.scale import Log
from deconvstats._likelihood.joint.mixtures import Mixtures


@dataclass(frozen=True, eq=False)
class Units:
    """A mixture is that of (X - centre) / unit, or in the variables of `logs` that of a log's.

    Those logs are of X plus its `offset`.
    """

    centre: Floats
    unit: Floats
    logs: Mask
    #: For each of those, about the largest of its rows, in standard units.
    tops: Floats
    offset: float | Floats = 0.0

    def standard(self, x: Floats) -> Floats:
        return (np.where(self.logs, Log().forward(x + self.offset), x) - self.centre) / self.unit

    def original(self, z: Floats) -> Floats:
        x = self.centre + self.unit * z
        return np.where(self.logs, Log().inverse(x) - self.offset, x)

    def volume(self, x: Floats) -> Floats:
        """What a standard cube at these points measures in the user's units."""
        x = x + self.offset
        return np.asarray(self.unit.prod() * np.where(self.logs & (x > 0), x, 1.0).prod(axis=-1))

    @property
    def plain(self) -> "Units":
        """Those in which `moments` are: linear, and near the size of the values."""
        unit = np.where(self.logs, Log().inverse(self.centre), self.unit)
        centre = np.where(self.logs, -self.offset, self.centre)
        return Units(centre, unit, np.zeros(len(unit), bool), unit[:0])

    def moments(self, means: Floats, covs: Floats) -> tuple[Floats, Floats]:
        """Of normals, once their logs are undone."""
        if not self.logs.any():
            return means, covs
        slope = np.where(self.logs, self.unit, 1.0)
        covs = covs * np.outer(slope, slope)
        size = np.exp(self.logs * (means * slope + covs.diagonal(axis1=-2, axis2=-1) / 2))
        both = np.outer(self.logs, self.logs)
        covs = np.where(both, np.expm1(both * covs), covs) * size[..., None] * size[..., None, :]
        return np.where(self.logs, size, means), covs

    def mean(self, mixtures: Mixtures) -> Floats:
        """Here and in `cov`, in `plain` units."""
        return self._undone(mixtures).mean()

    def cov(self, mixtures: Mixtures) -> Floats:
        return self._undone(mixtures).cov()

    def _undone(self, mixtures: Mixtures) -> Mixtures:
        """A wide component that fits a long lower tail would rule the moments by its upper one.

        So each becomes the lognormal with the moments that it has once it is cut off at `tops`.
        """
        if not self.logs.any():
            return mixtures
        from scipy.special import log_ndtr

        unit, top = self.unit[self.logs], self.tops * self.unit[self.logs]
        m = mixtures.means[..., self.logs] * unit
        s = np.sqrt(mixtures.covs.diagonal(axis1=-2, axis2=-1)[..., self.logs]) * unit
        first, second = (
            np.logaddexp(
                k * m + (k * s) ** 2 / 2 + log_ndtr((top - m) / s - k * s),
                k * top + log_ndtr((m - top) / s),
            )
            for k in (1, 2)
        )
        variance = (second - 2 * first).clip(0.0)
        means, shrunk = mixtures.means.copy(), np.ones(mixtures.means.shape)
        means[..., self.logs] = (first - variance / 2) / unit
        shrunk[..., self.logs] = np.sqrt(variance) / s
        covs = mixtures.covs * shrunk[..., None] * shrunk[..., None, :]
        return Mixtures(mixtures.weights, *self.moments(means, covs))

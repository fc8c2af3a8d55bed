"""The error of a mean of readings, each of which has a known error."""

from typing import Any, Self

import numpy as np

from deconvstats._arrays import Floats, Numbers, read_only
from deconvstats._data.scale import Scale
from deconvstats.errors.base import ErrorModel
from deconvstats.errors.families import Normal
from deconvstats.errors.parameters import parameter_text


class AveragedError(ErrorModel, saved_as="AveragedError"):
    """A row's sd tells its number of readings, and so how much nearer to normal its error is.

    Parameters
    ----------
    single : ErrorModel
        The error of one reading.
    sd : float or ndarray
        The sd of each mean, at a typical level.
    typical : float, optional
        The sd of a typical reading. The default is the median of those of `single`.
    """

    def __init__(self, single: ErrorModel, sd: float | Floats, typical: float = 0.0) -> None:
        self._single = single
        self._typical = typical or float(np.median(single.sd) or np.max(single.sd))
        self._set(_sd=sd, mean=single.mean, additive=single.additive, limits=single.limits)

    def _count(self, sd: float | Floats) -> tuple[Floats, Floats]:
        """The nearest number of typical readings, and the sd over that of their mean."""
        count = np.rint((self._typical / np.maximum(sd, 1e-4 * self._typical)) ** 2).clip(1)
        return count, sd * np.sqrt(count) / self._typical

    def cf_given(self, t: Floats, sd: float | Floats) -> Numbers:
        count, stretch = self._count(sd)
        return np.asarray(self._single.cf_given(t * stretch / count, self._typical) ** count)

    def pdf_given(self, u: Floats, sd: float | Floats) -> Floats:
        count, stretch = self._count(sd)
        return super().pdf_given(u / stretch, self._typical / np.sqrt(count)) / stretch

    def cdf_given(self, u: Floats, sd: float | Floats) -> Floats:
        count, stretch = self._count(sd)
        return super().cdf_given(u / stretch, self._typical / np.sqrt(count))

    def rvs_given(self, sd: Floats, rng: np.random.Generator) -> Floats:
        count, stretch = self._count(sd)
        return super().rvs_given(self._typical / np.sqrt(count), rng) * stretch

    def perturbations(self, t: Floats, sd: Floats) -> Numbers:
        count, stretch = self._count(sd)
        return self._single.perturbations(t * stretch / count, np.array(self._typical)) * count

    def _growth(self, x: Floats) -> Floats:
        return self._single.sd_at(x, self._typical) / self._typical

    def sd_at(self, x: Floats, sd: float | Floats) -> Floats:
        return self._growth(x) * sd

    def cdf_at(self, w: Floats, x: Floats, sd: float | Floats) -> Floats:
        return self.cdf_given((w - x - self.mean) / self._growth(x), sd)

    def pdf_at(self, w: Floats, x: Floats, sd: float | Floats) -> Floats:
        return self.pdf_given((w - x - self.mean) / self._growth(x), sd) / self._growth(x)

    def for_values(self, observed: Floats, scale: Scale) -> Self:
        if self.additive:
            return self
        return self._replaced(_single=self._single.for_values(observed, scale))

    def notes(self) -> list[str]:
        return self._single.notes()

    def saved_state(self) -> dict[str, Any]:
        return {"single": self._single, "sd": self.sd, "typical": self._typical}

    def __repr__(self) -> str:
        return f"means of {self._single!r}, sd {parameter_text(self._sd)}"


def averaged_error(single: ErrorModel, sds: Floats) -> ErrorModel:
    """For means with these sds. NaN stands for a subject with no reading."""
    sd = read_only(sds) if np.nanmax(sds) > np.nanmin(sds) else float(np.nanmax(sds))
    if type(single) is Normal or not np.nanmax(sds):
        return Normal(sd=sd).shifted(single.mean)
    return AveragedError(single, sd)

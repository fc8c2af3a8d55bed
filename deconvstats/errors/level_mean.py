"""The error of a subject's mean reading, where it is skewed or changes with the level."""

import math
from dataclasses import replace
from typing import Any, Self

import numpy as np

from deconvstats._arrays import Floats, Numbers, even, read_only
from deconvstats._data.recording import Recording, words
from deconvstats._data.recording.lattice import Lattice, Rounding
from deconvstats._data.scale import Scale
from deconvstats._io.chart import ORANGE, Layer
from deconvstats._io.withheld import Withheld
from deconvstats.errors.mean_error import MeanError
from deconvstats.errors.reading_laws.law import ReadingLaw

#: A pooled sd more than this many times that of the middle subject is not typical of the subjects.
_MOST_POOLED = 1.5
#: Means whose lattice divides the readings' step more finely than this count as unrounded.
_MOST_PARTS = 100
#: Means within this many error sds of a limit hang on the readings that were filled in. With this
#: many censored means, their counts would show the faults of that as detail of X.
_POOLED, _MANY_CENSORED = 0.5, 2000


class LevelMean(MeanError, saved_as="LevelMean"):
    """The arithmetic mean of a subject's readings, given their long-run mean.

    Parameters
    ----------
    constant : MeanError
        The additive error that these readings would give. It has the characteristic
        function, and by its sd each subject's number of readings.
    law : ReadingLaw
        The distribution of the readings, in their own units.
    shrunk : float
        The typical sd over that of `constant`.
    """

    additive = False

    def __init__(self, constant: MeanError, law: ReadingLaw, shrunk: float) -> None:
        self._set(readings=constant.readings, family=constant.family, index=constant.index)
        self._set(repairs=constant.repairs, limits=constant.limits, averaged=constant.averaged)
        self._constant, self._law, self._shrunk, self._scale = constant, law, shrunk, Scale()
        sd: Any = constant.sd if isinstance(constant.sd, Withheld) else constant.sd * shrunk
        self._sd = read_only(sd) if isinstance(sd, np.ndarray) else sd

    @classmethod
    def of(cls, constant: MeanError, law: ReadingLaw, scale: Scale) -> Self:
        """The error whose typical sd is the pooled one, unless a few subjects drive that.

        Parameters
        ----------
        constant, law
            As for the class.
        scale : Scale
            The map to the working scale.

        Returns
        -------
        LevelMean
        """
        readings = constant.readings
        middle = np.median(readings.mean[readings.repeated], keepdims=True)
        typical = law.sd(scale.inverse(middle)) / scale.slope(middle)
        return cls(constant, law, min(1.0, _MOST_POOLED * float(typical[0]) / readings.sd) or 1.0)

    @property
    def reading_sd(self) -> float:
        """The sd of the error of a single reading, at a typical level."""
        return self._constant.reading_sd * self._shrunk

    @property
    def law(self) -> ReadingLaw:
        """The distribution of a single reading, given the level."""
        return self._law

    @property
    def power(self) -> Floats | None:
        """A Box-Cox power that makes the readings normal, with its standard error; or None."""
        return self._law.power

    @property
    def multiplies(self) -> bool:
        """Whether X is positive, and its error is mostly a factor."""
        return self._law.positive

    def for_values(self, observed: Floats, scale: Scale) -> Self:
        return self._replaced(_scale=scale)

    def recorded(self, found: Recording) -> Recording:
        """What the means' ties show, less what the readings' own distribution explains.

        Parameters
        ----------
        found : Recording
            As it was recognised in the means.

        Returns
        -------
        Recording
        """
        law = self._law
        if law.mirrored and (top := [c for c in found.ceilings if not c.pile.value]):
            others = tuple(ceiling for ceiling in found.ceilings if ceiling.pile.value)
            found = replace(found, zeros=top[0].pile, ceilings=others)
        zeros = found.zeros
        many = np.array(found.censored) * len(self.readings.count) > _MANY_CENSORED
        if many.any() and found.classes is None:
            ends = np.where(many, found.declared[0], found.extent)
            width = _POOLED * self.sd_at(ends, float(np.min(self.sd)))
            lower, upper = many * np.minimum(width, np.ptp(found.extent) / 4)
            found = replace(found, pooled=(float(lower), float(upper)))
        if has_zeros := zeros is not None and law.gives_zeros:
            # Other piles are fees or prices. Limits were sought in the readings themselves.
            found = replace(found, floors=(), ceilings=(), imputed=(), own_zeros=True)
        if law.grain is None:
            return found
        if not (has_zeros or (self.readings.exact_zeros and not law.positive)):
            zeros = None
        # Every mean is a whole number of these steps.
        step = law.grain.step / math.lcm(*np.unique(self._counts()).tolist())
        lattice = Lattice(step, law.grain.origin, 1e-6 * step)
        fine = step < law.grain.step / _MOST_PARTS
        values = [*found.extent, *(pile.value for pile in found.piles if pile != zeros)]
        return replace(
            found,
            rounding=Rounding() if fine else Rounding((lattice,), (1.0,), 0.0),
            floors=tuple(floor for floor in found.floors if floor.pile == zeros),
            ceilings=(),
            imputed=(),
            spikes=(),
            zeros=zeros,
            extent=(min(values), max(values)),
        )

    def cf_given(self, t: Floats, sd: float | Floats) -> Numbers:
        return self._constant.cf_given(t * self._shrunk, sd / self._shrunk)

    def perturbations(self, t: Floats, sd: Floats) -> Numbers:
        return self._constant.perturbations(t * self._shrunk, sd / self._shrunk)

    def cdf_at(self, w: Floats, x: Floats, sd: float | Floats) -> Floats:
        return self._law.cdf(self._scale.inverse(w), self._scale.inverse(x), self._count(sd))

    def pdf_at(self, w: Floats, x: Floats, sd: float | Floats) -> Floats:
        density = self._law.pdf(self._scale.inverse(w), self._scale.inverse(x), self._count(sd))
        return density * self._scale.slope(w)

    def sd_at(self, x: Floats, sd: float | Floats) -> Floats:
        return self._reading_sd_at(x) * (sd / self.reading_sd)

    def variants(self) -> list[Any]:
        changes = self._law.changes * self._constant.widening
        return [self._replaced(_law=self._law.moved(change)) for change in changes]

    def widened(self, factor: float) -> Self:
        return self._replaced(_constant=self._constant.widened(factor))

    def _squares(self) -> Floats:
        r = self.readings
        variances = self._reading_sd_at(r.of_repeated(r.mean)) ** 2
        return np.asarray(r.squares / np.where(variances > 0, variances, np.inf))

    def _count(self, sd: float | Floats) -> float | Floats:
        return (self.reading_sd / sd) ** 2

    def _reading_sd_at(self, x: Floats) -> Floats:
        return self._law.sd(self._scale.inverse(x)) / self._scale.slope(x)

    def summary_rows(self) -> dict[str, str]:
        r = self.readings
        if not self._law.sized:
            return {k: v for k, v in super().summary_rows().items() if "Error sd" not in k}
        levels = np.quantile(r.mean[r.repeated], [0.1, 0.9])
        (low, high), (first, last) = self._reading_sd_at(levels), self._scale.inverse(levels)
        rows = super().summary_rows() | {
            "Error sd of one reading": f"{self.reading_sd:.4g} (typical)",
            "Error sd, low to high level": f"{low:.3g} at {first:.3g} to {high:.3g} at {last:.3g}",
        }
        if grain := self._law.grain:
            rows["Rounding of a reading"] = words.rounding(grain.rounding)
        return rows if self.power is None else rows | {"Box-Cox power": f"{self.power[0]:.2f}"}

    def notes(self) -> list[str]:
        return [*self.repairs, self._law.note]

    def _assumed(self, level: Floats) -> Layer:
        x = even(float(level.min()), float(level.max()), 200)
        return Layer("dashed", x, self._reading_sd_at(x), "Fitted, at the true level", ORANGE)

    def __repr__(self) -> str:
        return f"{self._law.label} from replicates"

    def saved_state(self) -> dict[str, Any]:
        return {"constant": self._constant, "law": self._law, "shrunk": self._shrunk, "sd": self.sd}

    @classmethod
    def restored(cls, state: dict[str, Any]) -> Self:
        error = cls(state["constant"], state["law"], state["shrunk"])
        return error._replaced(_sd=state["sd"])

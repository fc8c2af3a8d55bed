"""A user's own error model as tables, which is how it is saved."""

from functools import cache, cached_property
from typing import Any, Self

import numpy as np

from deconvstats._arrays import Floats, Numbers, even
from deconvstats._io.withheld import Withheld
from deconvstats._wording import say
from deconvstats.errors.base import ErrorModel
from deconvstats.errors.custom import TabulatedCF
from deconvstats.errors.parameters import span

# Frequencies times the sd: close together near zero, and reaching far beyond where estimators work.
_FREQUENCIES = np.sinh(np.arange(8193) / 512)
# Where the tables are checked, which is between their nodes.
_PROBES = np.sinh(even(-4.01, 4.02, 101))
_TOLERANCE = 1e-6


@cache
def _errors() -> Floats:
    """Errors, in sds. The even ones are the nodes of a density that was found by inversion."""
    return np.union1d(np.sinh(even(-7.6, 7.6, 32_769)), even(-16.0, 16.0, 16_385))


class SavedError(ErrorModel, saved_as="SavedError"):
    """The characteristic function and the density at one sd, which are scaled to any other."""

    _state: dict[str, Any]

    def __init__(self, error: ErrorModel) -> None:
        """Refuses an error whose behaviour the tables would not keep."""
        sds = np.unique(span(error.sd) if isinstance(error.sd, Withheld) else error.sd)
        sds = sds[sds > 0] if sds[-1] else np.ones(1)
        sd = float(sds[len(sds) // 2])
        state = {
            "cf": error.cf_given(_FREQUENCIES / sd, sd),
            "pdf": error.pdf_given(_errors() * sd, sd) * sd,
            "cdf": error.cdf_given(_errors() * sd, sd),
            "mean": error.mean,
            "limits": error.limits,
            "first_zero": error.frequency_limit * sds[-1],
            "text": repr(error),
            "only_sd": None,
        }
        self._set(_state=state, _sd=error.sd, mean=error.mean, limits=error.limits)
        estimated = len(error.perturbations(np.ones(1), sds[:1])) or error.variants()
        at_level = ("additive", "cdf_at", "pdf_at", "sd_at")
        additive = all(getattr(type(error), at) is getattr(ErrorModel, at) for at in at_level)
        faithful = all(self._matches(error, float(one)) for one in {sds[0], sd, sds[-1]})
        if estimated or not (faithful and additive) or set(error.row_columns()) - {"sd"}:
            raise TypeError(
                f"A fit with the error model {type(error).__name__} cannot be saved: a file holds "
                "no code, and a table at one sd does not describe this error. Use "
                f"{say('pickle')}, or express the error as ds.CustomError or ds.EmpiricalError."
            )
        if not self._matches(error, 2 * sd):
            state["only_sd"] = sd

    def _matches(self, error: ErrorModel, sd: float) -> bool:
        t, u = _PROBES / sd, _PROBES * sd
        cf = np.abs(self.cf_given(t, sd) - error.cf_given(t, sd))
        pdf = np.abs(self.pdf_given(u, sd) - error.pdf_given(u, sd)) * sd
        # A probe may fall right beside a jump in the density.
        peak = self._state["pdf"].max()
        return bool(cf.max() < _TOLERANCE and np.quantile(pdf, 0.95) < _TOLERANCE * peak)

    @cached_property
    def frequency_limit(self) -> float:
        return float(self._state["first_zero"] / (span(self.sd)[1] or 1.0))

    @cached_property
    def _cf(self) -> TabulatedCF:
        return TabulatedCF(_FREQUENCIES, self._state["cf"], 0.0)

    def cf_given(self, t: Floats, sd: float | Floats) -> Numbers:
        return self._cf(t * sd)

    def pdf_given(self, u: Floats, sd: float | Floats) -> Floats:
        if (only := self._state["only_sd"]) and not np.allclose(sd, only, _TOLERANCE, 0):
            raise ValueError(
                f"This error was saved as a table that holds only for sd={only:g}. For another "
                "sd, fit again with the original error model."
            )
        return np.asarray(np.interp(u / sd, _errors(), self._state["pdf"], 0.0, 0.0) / sd)

    def cdf_given(self, u: Floats, sd: float | Floats) -> Floats:
        return np.asarray(np.interp(u / sd, _errors(), self._state["cdf"], 0.0, 1.0))

    def rvs_given(self, sd: Floats, rng: np.random.Generator) -> Floats:
        return sd * np.interp(rng.random(sd.shape), self._state["cdf"], _errors())

    def rowless_state(self) -> dict[str, Any]:
        return super().rowless_state() | {"_state": self._state | {"sd": None}}

    def saved_state(self) -> dict[str, Any]:
        return self._state | {"sd": self.sd, "mean": self.mean}

    @classmethod
    def restored(cls, state: dict[str, Any]) -> Self:
        error = object.__new__(cls)
        vars(error).update(
            _state=state, _sd=state["sd"], mean=state["mean"], limits=state["limits"]
        )
        return error

    def __repr__(self) -> str:
        return str(self._state["text"])

"""The error of a subject's mean reading, estimated from the spread of repeated readings."""

import math
from typing import Any, Self, cast

import numpy as np
import pandas as pd

from deconvstats._arrays import Floats, Indices, Numbers, read_only
from deconvstats._data.checks import look_up
from deconvstats._data.recording.series import Averaged
from deconvstats._data.scale import Scale
from deconvstats._io.chart import GREY, ORANGE, Chart, Layer
from deconvstats._io.withheld import Withheld
from deconvstats.errors.base import ErrorModel
from deconvstats.errors.empirical import MIN_ERRORS
from deconvstats.errors.families import Normal
from deconvstats.errors.parameters import parameter_text
from deconvstats.errors.readings import Readings
from deconvstats.errors.stable_cf import StableCF

_LEARNT = ("repairs", "limits", "mean", "averaged")
#: The limits of an X that may have any value, and of one that is not negative.
ANY, AMOUNT = (-math.inf, math.inf), (0.0, math.inf)


class MeanError(ErrorModel, saved_as="MeanError"):
    """The error of the mean of m readings: its cf is that of one reading at t / m, to the m.

    Parameters
    ----------
    readings : Readings
        The readings that the error is estimated from.
    index : Index, optional
        The subjects' labels.

    References
    ----------
    .. [1] Delaigle, A., Hall, P. and Meister, A. (2008). On deconvolution with repeated
       measurements. The Annals of Statistics 36, 665-685.
    .. [2] Delaigle, A. and Meister, A. (2008). Density estimation with heteroscedastic error.
       Bernoulli 14, 562-579.
    """

    family: str | None
    readings: Readings
    #: What was done to the readings, as sentences.
    repairs: tuple[str, ...] = ()
    #: Where the means lie, if the readings come from a series of dilutions.
    averaged: Averaged | None = None
    _mean_se = 0.0
    #: Its standard errors under a survey's design, over those from independent subjects.
    widening = 1.0
    #: The subject of each line of the readings, if some have several.
    _owner: Indices | None = None

    def __init__(self, readings: Readings, index: "pd.Index[Any] | None" = None) -> None:
        count, most = readings.count, readings.count.max()
        sd: float | Floats = readings.sd / math.sqrt(most)
        if ((count > 0) & (count < most)).any():
            sd = read_only(readings.sd / np.sqrt(np.maximum(count, 1)))
        self._set(readings=readings, _sd=sd, index=index)

    def described(
        self, notes: tuple[str, ...], limits: tuple[float, float], averaged: Averaged | None = None
    ) -> Self:
        """The same error, with what was learnt in preparing its readings.

        Parameters
        ----------
        notes : tuple of str
            Sentences for the summary.
        limits : (float, float)
            Those of X, in the readings' units.
        averaged : Averaged, optional
            Where the means lie, if the readings come from dilutions.

        Returns
        -------
        MeanError
            A copy.
        """
        return self._replaced(repairs=notes, limits=limits, averaged=averaged)

    def biased(self, mean: float, se: float) -> Self:
        """The same error with an estimated mean.

        Parameters
        ----------
        mean, se : float
            The mean, and its standard error.

        Returns
        -------
        MeanError
            A copy.
        """
        return self._replaced(mean=mean, _mean_se=se)

    def for_subjects(self, sd: Floats, owner: Indices) -> Self:
        """The same error for subjects who may have several lines of the readings each.

        Parameters
        ----------
        sd : ndarray
            Each subject's.
        owner : ndarray
            Each line's subject.

        Returns
        -------
        MeanError
            A copy.
        """
        return self._replaced(_sd=read_only(sd), index=None, _owner=owner)

    def widened(self, factor: float) -> Self:
        """The same error, less surely known.

        Parameters
        ----------
        factor : float
            Its standard errors over those from independent subjects.

        Returns
        -------
        MeanError
            A copy.
        """
        return self._replaced(widening=factor)

    def scores(self) -> Floats:
        """Each subject's part in the sampling error of the log of the pooled variance.

        Returns
        -------
        ndarray
            Zero for a subject who says nothing of the error.
        """
        r, scores = self.readings, np.zeros(len(self.readings.count))
        if pooled := r.weights @ (squares := self._squares()) / r.total_freedom:
            scores[r.repeated] = r.weights * (squares / pooled - r.freedom) / r.total_freedom
        return (
            scores if self._owner is None else np.asarray(np.bincount(self._owner, scores), float)
        )

    def _squares(self) -> Floats:
        """The repeated subjects' sums of squares, in a unit in which they are alike."""
        return np.asarray(self.readings.squares)

    def for_values(self, observed: Floats, scale: Scale) -> Self:
        return self

    @property
    def reading_sd(self) -> float:
        """The sd of the error of a single reading."""
        return self.readings.sd

    def perturbations(self, t: Floats, sd: Floats) -> Numbers:
        changes = self._shape_changes(t, sd)
        if self._mean_se:
            changes = np.concatenate(
                [changes, [1j * self._mean_se * np.broadcast_arrays(t, sd)[0]]]
            )
        return changes * self.widening

    def _shape_changes(self, t: Floats, sd: Floats) -> Numbers:
        """For a parametric family, only the sd is uncertain."""
        r = self.readings
        if not r.sd:
            return super().perturbations(t, sd)
        influence = r.weights * (r.squares / r.sd**2 - r.freedom)
        relative_error = np.linalg.norm(influence) / r.total_freedom / 2
        before, after = (np.abs(self.cf_given(t * k, sd)) + 1e-300 for k in (0.999, 1.001))
        return np.asarray(np.log(after / before)[None] * (relative_error / 0.002))

    def _counts(self) -> Indices:
        """Read off the sds, since a subject with very many readings has several lines."""
        if not self.reading_sd:
            return np.asarray(self.readings.count[self.readings.count > 0])
        return np.array(np.rint((self.reading_sd / self.sd) ** 2), np.intp, ndmin=1)

    def summary_rows(self) -> dict[str, str]:
        r, counts = self.readings, self._counts()
        fewest, most = counts.min(), counts.max()
        low, _, high = r.by_level(3)[1]
        return super().summary_rows() | {
            "Readings per subject": f"{most}" if fewest == most else f"{fewest} to {most}",
            "Error sd of one reading": f"{r.sd:.4g}",
            "Error sd, low to high level": f"{low:.3g} to {high:.3g} (p = {r.trend[1]:.2g})",
        }

    def notes(self) -> list[str]:
        blunders = (
            f"{self.readings.blunders} subjects with wildly different readings do not count "
            "towards the error's distribution."
        )
        return [*self.repairs, *[blunders] * bool(self.readings.blunders)]

    def level_chart(self, name: str) -> Chart:
        r = self.readings
        level, spread = r.mean[r.repeated], np.sqrt(r.squares / r.freedom)
        shown = slice(None, None, len(level) // 5000 + 1)
        middles, sds = r.by_level(int(np.clip(len(level) // 40, 2, 12)))
        layers = [
            Layer("points", level[shown], spread[shown], "Subjects", GREY),
            Layer("line", middles, sds, "Pooled, by level"),
            self._assumed(level),
        ]
        return Chart(f"Mean of readings: {name}", "Sd of readings", layers)

    def _assumed(self, level: Floats) -> Layer:
        ends = np.array([level.min(), level.max()])
        return Layer("dashed", ends, np.full(2, self.reading_sd), "Assumed", ORANGE)

    def __repr__(self) -> str:
        return f"{self.family or 'nonparametric'} from replicates, sd {parameter_text(self._sd)}"

    def rowless_state(self) -> dict[str, Any]:
        readings = self.readings
        facts = {name: getattr(readings, name) for name in ("sd", "blunders", "exact_zeros")}
        facts["sampling_weights"] = None
        table = Withheld(readings.table.shape, facts)
        return super().rowless_state() | {
            "readings": Withheld(table.shape, facts | {"table": table}),
            "_owner": None,
        }

    def saved_state(self) -> dict[str, Any]:
        kept = {name: getattr(self, name) for name in ("family", "sd", *_LEARNT)}
        table = {"readings": self.readings.table, "exact_zeros": self.readings.exact_zeros}
        doubts = {"mean_se": self._mean_se, "widening": self.widening}
        return kept | table | doubts | {"weights": self.readings.sampling_weights}

    @classmethod
    def restored(cls, state: dict[str, Any]) -> Self:
        readings: Any = state["readings"]
        if gone := isinstance(readings, Withheld):
            readings = Withheld(readings.shape, {**readings.facts, "table": readings})
        else:
            readings = Readings(readings, state.get("exact_zeros", False), state.get("weights"))
        shape = {f"_{name}": state[name] for name in ("difference", "own") if name in state}
        if shape or gone:
            error: Any = object.__new__(cls if shape else _FAMILIES[state["family"]])
            vars(error).update(shape, readings=readings)
        else:
            error = mean_error(readings, state["family"])
        # Rows may have been dropped since. Format 1 holds none of the other fields.
        vars(error).update(_sd=state["sd"], _mean_se=state.get("mean_se", 0.0))
        vars(error).update(widening=state.get("widening", 1.0))
        vars(error).update({k: state[k] for k in _LEARNT if k in state})
        return cast(Self, error)


class NormalMean(MeanError, Normal):
    family = "normal"


class LaplaceMean(MeanError):
    family = "laplace"
    frequency_limit = math.inf

    def cf_given(self, t: Floats, sd: float | Floats) -> Numbers:
        count = (self.reading_sd / sd) ** 2
        return np.asarray((1 + 0.5 * (self.reading_sd * t / count) ** 2) ** -count)


class NonparametricMean(MeanError, saved_as="NonparametricMean"):
    """Delaigle, Hall and Meister (2008): a symmetric error's cf is the root of a difference's."""

    family = None
    _difference: StableCF

    def __init__(self, readings: Readings, index: "pd.Index[Any] | None" = None) -> None:
        super().__init__(readings, index)
        pairs, weights = readings.differences()
        cf = StableCF(pairs, readings.total_freedom, symmetric=True, weights=weights)
        self._set(_difference=cf)

    def cf_given(self, t: Floats, sd: float | Floats) -> Numbers:
        count = (self.reading_sd / sd) ** 2
        return np.asarray(np.exp(self._difference.log(t / count) * (count / 2)))

    def _shape_changes(self, t: Floats, sd: Floats) -> Numbers:
        count = (self.reading_sd / sd) ** 2
        return np.asarray(self._difference.perturbations(t / count) * (count / 2))

    def saved_state(self) -> dict[str, Any]:
        return super().saved_state() | {"difference": self._difference}


_FAMILIES: dict[str, type[MeanError]] = {"normal": NormalMean, "laplace": LaplaceMean}


def mean_error(
    readings: Readings, family: str | None, index: "pd.Index[Any] | None" = None
) -> MeanError:
    kind = NonparametricMean if family is None else look_up(family, "family", _FAMILIES)
    # Readings that always agree have no error, and so no shape. Nor do very few show one.
    shapeless = not readings.sd or (family is None and readings.total_freedom < MIN_ERRORS)
    return NormalMean(readings, index) if shapeless else kind(readings, index)

"""What the results of every estimator of a distribution offer."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from deconvstats._arrays import Floats, chunks
from deconvstats._data.checks import point_labels
from deconvstats._data.requests import check_size, requested, size_of
from deconvstats.results import description, handover
from deconvstats.results.first_release import FIRST_RELEASE, FirstPosterior
from deconvstats.results.likelihood import LikelihoodDensity
from deconvstats.results.null import Null
from deconvstats.results.population import PopulationResults
from deconvstats.results.posterior import Posterior
from deconvstats.results.readings import fitted_units, new_units, own_units
from deconvstats.results.unit_table import UnitPosteriors
from deconvstats.results.units import Units

# Those of the units' summary frame.
_TABLE_COLUMNS = 8


@dataclass(frozen=True, eq=False, repr=False)
class DistributionResults(PopulationResults):
    """An estimated distribution of X, with the posteriors that it gives to units, and a summary."""

    if not TYPE_CHECKING:  # Otherwise a type checker would accept any name.

        def __getattr__(self, name: str) -> Any:
            if name in ("by_group", "among", "given"):
                raise AttributeError(
                    f"{name} needs the whole of a fit with covariates, as from "
                    "DeconvMLE.from_formula('w ~ sex', data, error) or "
                    "DeconvMLE.from_replicates(data[['w1', 'w2']], exog=data[['sex']])."
                )
            return object.__getattribute__(self, name)

    def posterior(
        self,
        w: ArrayLike,
        x: ArrayLike | None = None,
        sd: ArrayLike | None = None,
        raw: bool = False,
        **parameters: ArrayLike,
    ) -> Floats:
        """The density of X given the observation W = w.

        Parameters
        ----------
        w : float or array-like
            One observation, or several.
        x : array-like, optional
            Where to evaluate the density. The default is `support`.
        sd : float or array-like, optional
            The error sd of `w`. It is needed when the model has one sd per observation.
        raw : bool
            For a kernel model, take its own density as the prior, not the likelihood's.
        **parameters
            In place of `sd`: the `exposure` or `trials` of new counts, or the `scale` and `df` of
            a `StudentT`.

        Returns
        -------
        ndarray
            Observations by points: the shape of `w`, and then that of `x`.
        """
        points, scale = self.support if x is None else requested(x, "x"), self._sample.scale
        check_size(size_of(w), "w, at each point of x,", max(points.size, 1))
        units, shape = new_units(self._sample, w, sd, parameters)
        if ((units.sd == 0) & (units.low == units.high)).any():
            raise ValueError("With an error sd of 0, X equals w and has no posterior density.")
        at = scale.forward(points.ravel())
        values, valid = np.zeros((len(units), len(at))), np.isfinite(at)
        posterior, slope = self._posterior(raw), scale.slope(at[valid])
        for part in chunks(len(units), len(at) / 32):
            values[part, valid] = posterior.density(at[valid], units.select(part)) / slope
        values[:, np.isnan(at)] = np.nan
        return values.reshape(shape + points.shape)[()]

    def posterior_mean(
        self,
        w: ArrayLike | None = None,
        sd: ArrayLike | None = None,
        raw: bool = False,
        **parameters: ArrayLike,
    ) -> "Floats | pd.Series[float]":
        """E[X | W]: each subject's corrected value.

        Parameters
        ----------
        w : float or array-like, optional
            New observations to correct. The default is the model's own.
        sd : float or array-like, optional
            The error sd of `w`. It is needed when the model has one sd per observation.
        raw : bool
            For a kernel model, take its own density as the prior, not the likelihood's.
        **parameters
            In place of `sd`: the `exposure` or `trials` of new counts, or the `scale` and `df` of
            a `StudentT`.

        Returns
        -------
        Series or ndarray
            One value per observation, with their index if they had one.
        """
        sample, inverse = self._sample, self._sample.scale.inverse
        _only_with_w(w, sd, parameters)
        if w is None:
            means = self._posterior(raw).mean(inverse, self._own_units(), own=True)
            return sample.labelled(means, "posterior_mean")
        units, shape = new_units(sample, w, sd, parameters)
        means = self._posterior(raw).mean(inverse, units).reshape(shape)[()]
        index = point_labels(w) if len(shape) == 1 else None
        return means if index is None else pd.Series(means, index, name="posterior_mean")

    def get_posterior(
        self, w: ArrayLike | None = None, sd: ArrayLike | None = None, **parameters: ArrayLike
    ) -> UnitPosteriors:
        """Each unit's corrected value, with its sd, interval, probabilities and rank.

        Parameters
        ----------
        w : float or array-like, optional
            New observations. The default is the model's own.
        sd : float or array-like, optional
            The error sd of `w`. It is needed when the model has one sd per observation.
        **parameters
            In place of `sd`: the `exposure` or `trials` of new counts, or the `scale` and `df` of
            a `StudentT`.

        Returns
        -------
        UnitPosteriors
            One row per observation, with their index if they had one.
        """
        sample, own = self._sample, w is None
        _only_with_w(w, sd, parameters)
        check_size(size_of(w), "w", _TABLE_COLUMNS)
        if np.ndim(w) > 1:  # type: ignore[arg-type]
            raise ValueError("w must have one value per unit. Pass a single column.")
        units = self._own_units() if w is None else new_units(sample, w, sd, parameters)[0]
        index = sample.unit_index if own else point_labels(w)
        return UnitPosteriors(self._posterior(), units, sample, own, index, self._null)

    @property
    def _null(self) -> Null | None:
        return None

    def _own_units(self, blank: bool = True) -> Units:
        """With or without the blank rows."""
        return (own_units if blank else fitted_units)(self._sample)

    def _posterior(self, raw: bool = False) -> Posterior:
        prior = (self.fitted.raw_prior if raw else self.fitted.prior).value
        fit = prior.fit if isinstance(prior, LikelihoodDensity) else None
        sample = self._sample
        if self.version == FIRST_RELEASE:
            return FirstPosterior(prior, sample.error, sample.bounds)
        return Posterior(prior, sample.error, sample.bounds, fit, sample.recording.exact)

    def _summary_rows(self) -> dict[str, str]:
        return {"Variable": self._sample.variable} | self._leading_rows() | super()._summary_rows()

    def _leading_rows(self) -> dict[str, str]:
        low, high = self.quantile([0.025, 0.975])
        rows = {
            "Mean (95% interval)": description.with_interval(self.get_mean()),
            **self._spread_rows(),
            "95% range for a new unit": f"{low:.4g} to {high:.4g}",
        }
        atoms = [f"{share:.1%} at {place:.4g}" for place, share in self._atoms]
        return rows | ({"Atoms, not in the density": ", ".join(atoms)} if atoms else {})

    def _spread_rows(self) -> dict[str, str]:
        return {"Sd (95% interval)": description.with_interval(self.get_std())}

    def _variance_rows(self) -> dict[str, str]:
        rows = {}
        # A kernel's smoothing widens its estimate. The likelihood's has the sd that is shown.
        if not isinstance(density := self.fitted.density.value, LikelihoodDensity):
            rows["Fitted variance"] = f"{density.variance():.4g}"
        if handover.broken_assumption(self._sample):
            return rows
        return rows | {"var(W) - var(U)": f"{self._sample.observations.spread.variance:.4g}"}

    def _quartile_rows(self) -> dict[str, str]:
        return {"Quartiles": ", ".join(f"{x:.4g}" for x in self.quantile([0.25, 0.5, 0.75]))}


def _only_with_w(
    w: ArrayLike | None, sd: ArrayLike | None, parameters: dict[str, ArrayLike]
) -> None:
    if w is None and (given := [*["sd"] * (sd is not None), *parameters]):
        name = given[0]
        raise ValueError(f"{name} is for new observations. Pass them as w, or leave {name} out.")

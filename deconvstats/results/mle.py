"""The results of the likelihood estimator of a distribution."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from deconvstats._data.partitioned import Partitioned
from deconvstats._wording import say
from deconvstats.results import description, modes
from deconvstats.results.distribution import DistributionResults
from deconvstats.results.log_likelihood import log_terms, mean_over_partitions
from deconvstats.results.null import Null
from deconvstats.results.prediction import Prediction


@dataclass(frozen=True, eq=False, repr=False)
class DeconvMLEResults(DistributionResults):
    """A fitted `DeconvMLE`. Its intervals are quantiles of the posterior, over all the models."""

    title = "Deconvolution density estimate by likelihood"

    @cached_property
    def llf(self) -> float:
        """The log likelihood of the estimate, given the rows' sds, on the scale of `endog`.

        A censored or coarsely rounded row counts by the probability of its interval. Weights are
        scaled to sum to the effective sample size.
        """
        if "llf" in self.kept:
            return float(self.kept["llf"])
        if isinstance((sample := self._sample).observed, Partitioned):
            return mean_over_partitions(self._fit, sample) * self._fit.effective_rows
        terms = log_terms(self._posterior(), self._own_units(blank=False), sample.scale)
        return float(np.average(terms, weights=sample.weights) * self._fit.effective_rows)

    def _to_keep(self) -> dict[str, Any]:
        return {"llf": self.llf}

    @property
    def converged(self) -> bool:
        """Whether the optimiser reached the mode of every model that was averaged."""
        return self._fit.converged

    @property
    def models(self) -> pd.DataFrame:
        """What was averaged, one row per model, the weightiest first.

        `weight` is for the estimate and `interval_weight` for the intervals. `llf` is at the
        model's mode, and `log_evidence` is its log marginal likelihood. Where wide gaps split the
        data, each `segment` has its own models, whose figures hold the other segments fixed.
        """
        return self._fit.models(self.llf)

    def get_spike(self) -> Prediction:
        """The share of units that are null, with its standard error and interval.

        It errs on the high side: effects too small to be told from the `spike` count as null.
        The interval's lower limit counts only those that equal it.

        Returns
        -------
        Prediction
            It has one row.
        """
        if self._null is None:
            raise ValueError(
                f"The model has no spike. Give it one, as in {say('DeconvMLE(..., spike=0)')}."
            )
        return self._null.share(self._fit)

    def modes(self) -> pd.DataFrame:
        """The peaks of the estimate, atoms included, and the probability that each is real.

        A peak is real in a posterior draw if dips part it from all higher peaks, and it rises
        above them by three rows' worth of mass. The highest peak always is.

        Returns
        -------
        DataFrame
            From left to right: each peak's `place`, its `mass` between the dips on either side,
            and its `probability` of being real.
        """
        return modes.modes(self._fit, self._sample.scale)

    @cached_property
    def _null(self) -> Null | None:
        spike = self.model.options.get("spike")
        return None if spike is None else Null.of(self._sample, spike, self._fit.effective_rows)

    def _leading_rows(self) -> dict[str, str]:
        rows = super()._leading_rows()
        if self._null is not None:
            rows["Null share (95% interval)"] = description.with_interval(self.get_spike())
        return rows

    @property
    def _shows_llf(self) -> bool:
        return True

    def _summary_rows(self) -> dict[str, str]:
        rows = super()._summary_rows() | self._quartile_rows() | self._variance_rows()
        if not self._fit.model_names:
            return rows
        models = self._fit.models(0.0)
        if self._shows_llf:
            rows["Log likelihood"] = f"{self.llf:.2f}"
        return rows | {
            "Models averaged": str(len(models)),
            "Leading model": f"{models['model'][0]} ({models['weight'][0]:.0%})",
            "Converged": "yes" if self.converged else "no",
        }

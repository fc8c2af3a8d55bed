"""The results of a likelihood fit with covariates, and of a part of its population."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from deconvstats._arrays import Floats, Indices, Mask
from deconvstats._data.frames import as_pandas
from deconvstats._data.requests import WITH_INTERVAL, requested
from deconvstats._io.chart import Layer
from deconvstats._likelihood.covariates.fit import ConditionalFit
from deconvstats._likelihood.covariates.mixture import mixture, over_rows
from deconvstats._likelihood.covariates.terms import described
from deconvstats._likelihood.fit import LikelihoodFit
from deconvstats._wording import argument, shown
from deconvstats.results import description, moments, subgroups
from deconvstats.results.coefficients import Coefficients, WithCoefficients
from deconvstats.results.distribution import DistributionResults
from deconvstats.results.likelihood import fitted_distribution
from deconvstats.results.mle import DeconvMLEResults
from deconvstats.results.posterior import Posterior
from deconvstats.results.prediction import Prediction
from deconvstats.results.residual_spread import residual_spread
from deconvstats.results.unit_priors import ConditionalPosterior, OwnUnits
from deconvstats.results.units import Units
from deconvstats.sample.covariates import Covariates

if TYPE_CHECKING:
    from deconvstats._likelihood.covariates.departures import Departures

# The log likelihood takes an integral for each row, which a summary of more would wait for.
_QUICK_ROWS = 10_000


@dataclass(frozen=True, eq=False, repr=False)
class SubgroupResults(DistributionResults):
    """The distribution of X at given covariates, or among some of the rows.

    Attributes
    ----------
    condition : str
        Which covariates or rows.
    """

    condition: str
    title = "Conditional density estimate by likelihood"

    def _own_units(self, blank: bool = True) -> Units:
        raise ValueError(
            "This distribution has no rows of its own. Pass new readings as w, or ask the whole "
            "fit, in which each row has its own covariates."
        )

    def _summary_rows(self) -> dict[str, str]:
        rows = {"Variable": self._sample.variable, "Where": self.condition}
        return rows | self._leading_rows() | self._quartile_rows()

    def _notes(self) -> list[str]:
        return []

    @property
    def _label(self) -> str:
        return self.condition

    def _naive(self, x: Floats, log_x: bool) -> list[Layer]:
        return []


@dataclass(frozen=True, eq=False, repr=False)
class ConditionalResults(DeconvMLEResults, WithCoefficients):
    """A fitted `DeconvMLE` with covariates. Its own distribution is the whole population's.

    `params` describe the mean of X, and are log ratios where X reaches a bound. Their intervals are
    in `params_table`, since `conf_int` is the density's. They are those of the formula as written.
    The distributions also follow any curves and interactions that it lacks.

    Attributes
    ----------
    conditional : ConditionalFit
        The coefficients and the shapes that they move, with their draws.
    """

    conditional: ConditionalFit

    @property
    def _covariates(self) -> Covariates:
        assert self._sample.covariates is not None
        return self._sample.covariates

    @cached_property
    def _coefficients(self) -> Coefficients:
        fit = self.conditional
        return Coefficients(self._covariates.names, fit.params, fit.covariance, fit.freedom)

    @property
    def converged(self) -> bool:
        """Whether the coefficients were solved for, and every averaged model reached its mode."""
        return self.conditional.converged and super().converged

    def residual_std(self) -> float:
        """The sd of X that the covariates leave. In a meta-regression it is tau.

        It is the root of the variance of X at given covariates, averaged over the rows with their
        weights. Like `std`, it is in the units of the observations and free of their error.

        Returns
        -------
        float
            The posterior median.
        """
        return float(self.get_residual_std().predicted_mean[0])

    def get_residual_std(self) -> Prediction:
        """`residual_std`, with its standard error and interval.

        The interval reaches zero if the covariates may explain all of X.

        Returns
        -------
        Prediction
            It has one row.
        """
        return moments.std_of(self._residual_spread, self._fit)

    @cached_property
    def _residual_spread(self) -> moments.Spread:
        if "residual_spread" in self.kept:
            return moments.Spread(*self.kept["residual_spread"])
        return residual_spread(self.conditional, self._sample)

    def _to_keep(self) -> dict[str, Any]:
        return super()._to_keep() | {"residual_spread": tuple(self._residual_spread)}

    def given(self, values: Any = None, /, **named: Any) -> SubgroupResults:
        """The distribution of X at one value of every covariate.

        Parameters
        ----------
        values : dict or Series, optional
            The covariates by name, for names that cannot be keywords.
        **named
            Or as keywords: ``given(age=50, sex="f")``.

        Returns
        -------
        SubgroupResults
            Its predictions are joint with those of this fit, and of its other parts.
        """
        values = _by_name(values, named)
        fit = mixture(self.conditional, self._covariates.row(values))
        return self._part(fit, values)

    def among(self, values: Any = None, /, **named: Any) -> SubgroupResults:
        """The distribution of X among some of the rows, with their other covariates as they are.

        Their own readings set its level and its spread, so it holds where the formula does not.
        The fewer they are, the more it leans on the model.

        Parameters
        ----------
        values : dict or Series, optional
            The covariates by name, for names that cannot be keywords.
        **named
            Or as keywords: ``among(sex="f", age=(40, 60))``. Each is a value, a list of
            categories, or a range that holds its lower end but not its upper. None is an open end.

        Returns
        -------
        SubgroupResults
            Its predictions are joint with those of this fit, and of its other parts.
        """
        values = _by_name(values, named)
        return self._among(subgroups.members(self._covariates.variables, values), values)

    def by_group(
        self,
        by: str | Sequence[str] | Mapping[str, ArrayLike | None],
        lower: ArrayLike | None = None,
        upper: ArrayLike | None = None,
        q: ArrayLike | None = None,
        alpha: float = 0.05,
    ) -> pd.DataFrame:
        """A table of shares or quantiles `among` each group, or of means if neither is asked for.

        Parameters
        ----------
        by : str, list of str, or dict
            The covariates that form the groups. A dict cuts continuous ones into bands:
            ``{"sex": None, "age": [20, 40, 60, 80]}``.
        lower, upper : float or array-like, optional
            The table then holds P(lower < X <= upper).
        q : float or array-like, optional
            It then holds these quantiles.
        alpha : float
            One minus the confidence level.

        Returns
        -------
        DataFrame
            A row for each group and question. After the groups and the question come `nobs`,
            `estimate`, `se`, `ci_lower` and `ci_upper`. A covariate with such a name gets "_group".
        """
        ends = {"lower": lower, "upper": upper, "q": q}
        asked = {
            name: requested(end, argument(name), WITH_INTERVAL).ravel()
            for name, end in ends.items()
            if end is not None
        }
        if "q" in asked and len(asked) > 1:
            raise ValueError(
                f"Give either {argument('q')}, for quantiles, or lower and upper, for shares."
            )
        weights, tables = self._sample.weights, []
        for labels, rows in subgroups.subgroups(self._covariates.variables, by):
            if weights is not None and not weights[rows].any():
                continue
            part = self._among(rows, labels)
            ask: Any = (
                part.get_quantile if "q" in asked else part.get_prob if asked else part.get_mean
            )
            table = ask(**asked).summary_frame(alpha)
            table.columns = ["estimate", "se", "ci_lower", "ci_upper"]
            own = {k: np.broadcast_to(v, len(table)) for k, v in asked.items()}
            taken = {*own, "nobs", *table.columns}
            groups = {name + "_group" * (name in taken): label for name, label in labels.items()}
            left = pd.DataFrame(groups | own | {"nobs": len(rows)}, table.index)
            tables.append(pd.concat([left, table], axis=1))
        return pd.DataFrame(pd.concat(tables, ignore_index=True))

    def _among(self, rows: Mask | Indices, values: Mapping[str, Any]) -> SubgroupResults:
        weights = self._sample.weights
        if not (np.ones(self.nobs) if weights is None else weights)[rows].any():
            raise ValueError(
                f"No row that carries weight has {shown(dict(values))}. Widen the group."
            )
        departure = self._departures.of(rows) if self._departures else None
        return self._part(over_rows(self.conditional, self._sample, rows, departure), values)

    @cached_property
    def _departures(self) -> "Departures | None":
        from deconvstats._likelihood.covariates.departures import Departures  # It loads scipy.

        return Departures(self.conditional, self._sample) if self.conditional.solution else None

    def _part(self, fit: LikelihoodFit, values: Mapping[str, Any]) -> SubgroupResults:
        condition = ", ".join(f"{name} = {value}" for name, value in values.items())
        return SubgroupResults(self.model, fitted_distribution(fit), condition or "all rows")

    def _own_units(self, blank: bool = True) -> Units:
        units, matrix, aside = (
            super()._own_units(blank),
            self._covariates.matrix,
            self._sample.blank,
        )
        if blank and aside is not None and aside.matrix is not None:
            matrix = aside.inserted(matrix, aside.matrix)
        return OwnUnits(**vars(units), matrix=matrix)

    def _posterior(self, raw: bool = False) -> Posterior:
        return ConditionalPosterior(self._fit, self._sample, self.conditional)

    @property
    def _shows_llf(self) -> bool:
        return self.nobs <= _QUICK_ROWS

    def _summary_table(self) -> list[list[str]]:
        return self._coefficients.printed()

    def _spread_rows(self) -> dict[str, str]:
        residual = description.with_interval(self.get_residual_std())
        return super()._spread_rows() | {"Residual sd (95% interval)": residual}

    def _summary_rows(self) -> dict[str, str]:
        rows, fit = super()._summary_rows(), self.conditional
        if self._covariates.aliased:
            rows["Left out for lack of rows"] = ", ".join(self._covariates.aliased)
        if added := described(fit.basis.added, self._covariates.terms):
            rows["Added to the formula"] = ", ".join(added)
        names = [self._covariates.names[k] for k in fit.groups.columns.tolist()]
        if names := names + ["bands of the fitted mean"] * bool(fit.groups.cuts.size):
            rows["Separate shapes by"] = ", ".join(names)
        return rows

    def _notes(self) -> list[str]:
        meaning = self.conditional.form.meaning(self._sample.working_variable)
        whole = (
            "The residual sd (tau) is that of the true values at given covariates. The rest of the "
            "first table describes the whole population. See given(...) and by_group(...)."
        )
        added = (
            "The rows do not follow the formula. The coefficients are the formula's. The residual "
            "sd, given(...) and the other distributions are those of the fuller model, with the "
            "added terms."
        )
        return [meaning, whole, *[added] * bool(self.conditional.basis.added), *super()._notes()]


def _by_name(values: Any, named: dict[str, Any]) -> dict[str, Any]:
    values = as_pandas(values)
    if isinstance(values, pd.DataFrame) and len(values) == 1:
        values = {name: column.iloc[0] for name, column in values.items()}
    if not isinstance(values, Mapping | pd.Series | None):
        raise TypeError("Name each covariate, as in given(age=50), or pass one dict of them.")
    return ({} if values is None else {str(k): v for k, v in values.items()}) | named

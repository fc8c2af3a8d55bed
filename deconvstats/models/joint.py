"""The joint distribution of several variables that are measured with error."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from deconvstats._arrays import Floats
from deconvstats._data.checks import as_floats, index_of
from deconvstats._data.formula import formula_columns, formula_data
from deconvstats._data.frames import column_labels
from deconvstats._data.parsing import has_operator, parsed_sides
from deconvstats._data.scale import Bounds
from deconvstats._data.variables import callers_names
from deconvstats._likelihood.joint.plausible import PlausibleValues
from deconvstats._wording import say, shown
from deconvstats.errors.families import Normal
from deconvstats.errors.multivariate import MultivariateNormal, check_variables
from deconvstats.models.base import Model, with_columns
from deconvstats.models.mle import DeconvMLE
from deconvstats.results.joint import DeconvJointResults
from deconvstats.results.joint_law import JointLaw
from deconvstats.results.joint_margin import Margin
from deconvstats.results.joint_scores import Scores
from deconvstats.sample import Replicated
from deconvstats.sample.columns import align
from deconvstats.sample.joint import JointSample, default_names
from deconvstats.sample.joint_replicates import from_tables
from deconvstats.sample.limits import Censored
from deconvstats.sample.long_joint import checked_joint_sample
from deconvstats.sample.stray_columns import check_columns


class DeconvJoint:
    """The joint distribution of 2 to 10 variables, from rows W = X + U. It needs no tuning.

    Normal mixtures of several kinds and sizes are each fitted under a prior, and averaged by
    tempered marginal likelihoods. A variable with limits, zeros, coarse rounding or an error that
    changes with the level is fitted as `DeconvMLE` would, and takes only its ranks from them.

    Parameters
    ----------
    endog : array-like or DataFrame
        Rows by variables. A row may lack some of its values, as NaN.
    error : MultivariateNormal or Normal, optional
        The distribution of U. A `Normal` has independent errors: its sd is one number, one per
        variable, or a table shaped like `endog`. An sd of zero makes a variable exact.
    subject : array-like, optional
        For a long table: rows with the same label are one subject's readings. `error` is then that
        of one row, and is learnt from them if it is left out. Results are by subject.
    occasion : array-like, optional
        Each row's visit, day or instrument. Shifts between occasions are removed.
    weights : array-like, optional
        Sampling weights. Only their ratios matter.
    strata, clusters : array-like, optional
        Each row's stratum and primary sampling unit in a survey. Clusters are nested in strata.
    replicate_weights : array-like or (array-like, scale), optional
        Instead of those, a column of weights for each replicate: of a jackknife, half samples or
        a bootstrap. The scale of their variance is read off the weights, unless it is given.
    bounds : dict, optional
        For some variables by name, a pair (lower, upper) of known limits of the true values.
    censored : dict, optional
        Likewise for detection limits, which may have a value for each row. Piles at a limit are
        recognised without it.
    missing : {"raise", "drop"}
        What to do with rows that lack their weight or a label, or the error of a value that they
        have. "drop" also leaves out rows that have no values.

    Attributes
    ----------
    sample : JointSample
        The checked rows: `observed`, `error`, `weights`, `design`, `index` and `names`.

    References
    ----------
    Bovy, J., Hogg, D. W. and Roweis, S. T. (2011). Extreme deconvolution: inferring complete
    distribution functions from noisy, heterogeneous and incomplete observations. Annals of
    Applied Statistics, 5, 1657-1677.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> w = rng.normal(rng.multivariate_normal([0, 0], [[1, 0.8], [0.8, 1]], 2000), 0.7)
    >>> res = ds.DeconvJoint(w, ds.Normal(sd=0.7)).fit()
    >>> round(float(res.corr()[0, 1]), 1)
    0.8
    """

    def __init__(
        self,
        endog: ArrayLike,
        error: MultivariateNormal | Normal | None = None,
        *,
        subject: ArrayLike | None = None,
        occasion: ArrayLike | None = None,
        weights: ArrayLike | None = None,
        strata: ArrayLike | None = None,
        clusters: ArrayLike | None = None,
        replicate_weights: Replicated = None,
        bounds: Mapping[str, Bounds] | None = None,
        censored: Mapping[str, Censored] | None = None,
        missing: str = "raise",
    ) -> None:
        self.sample: JointSample = checked_joint_sample(
            endog,
            error,
            subject=subject,
            occasion=occasion,
            weights=weights,
            strata=strata,
            clusters=clusters,
            replicate_weights=replicate_weights,
            bounds=bounds,
            censored=censored,
            missing=missing,
        )

    @classmethod
    def from_formula(
        cls,
        formula: str,
        data: Any,
        error: MultivariateNormal | Normal | None = None,
        *,
        weights: ArrayLike | str | None = None,
        missing: str = "drop",
        **options: Any,
    ) -> Self:
        """Make the model from columns of a data frame.

        Parameters
        ----------
        formula : str
            A sum of columns or expressions, such as "speed + np.log(mass)".
        data : DataFrame
            The columns.
        error : MultivariateNormal or Normal, optional
            A `Normal` may name a column for each variable, in the formula's order, as in
            ``Normal(sd=["speed_se", 0.1])``.
        weights : array-like or str, optional
            Weights, or the name of a column.
        missing : {"drop", "raise"}
            As for the model.
        **options
            The model's other arguments, which may be names of columns.

        Returns
        -------
        DeconvJoint
            Ready to fit.
        """
        sides = parsed_sides(formula)
        terms = [term.factors for term in sides[0] if str(term) != "1"]
        if len(sides) > 1 or has_operator(formula.replace("+", ",")):
            raise ValueError(
                f"The formula {formula!r} must look like 'a + log(b)'. Wrap arithmetic in I(...)."
            )
        check_variables(len(terms), "the formula")
        namespace = callers_names()
        options = {"weights": weights, "missing": missing} | options
        data = formula_data(formula, data, namespace, error, options)
        columns = [formula_columns(factor.expr, data, 1, namespace)[0] for (factor,) in terms]
        options = with_columns(options, data)
        error = error.for_frame(data) if isinstance(error, Normal) else error
        return cls(pd.concat(columns, axis=1), error, **options)

    @classmethod
    def from_replicates(
        cls, readings: Mapping[str, ArrayLike] | Sequence[ArrayLike], **options: Any
    ) -> Self:
        """Make the model from repeated readings, which also give the errors' covariance.

        X is a subject's long-run mean reading of each variable.

        Parameters
        ----------
        readings : dict or list of tables
            A table for each variable, with one row per subject and one column per occasion. Cells
            may be missing. Errors in the same column of different tables may be correlated. A
            single column is an exact variable.
        **options
            The model's other arguments.

        Returns
        -------
        DeconvJoint
            Ready to fit.
        """
        if not isinstance(readings, Mapping | list | tuple):
            raise TypeError(
                "readings must hold a table of subjects by occasions for each variable, as in "
                "{'sys': data[['sys1', 'sys2']], 'dia': data[['dia1', 'dia2']]}."
            )
        check_variables(len(readings), "readings")
        if not (named := isinstance(readings, Mapping)):
            readings = dict(zip(default_names(len(readings)), readings, strict=True))
        given = {str(name): table for name, table in dict(readings).items()}
        tables = {name: _as_table(table, name) for name, table in given.items()}
        index = align(tables, {name: index_of(table) for name, table in given.items()})
        if named and index is None:
            index = pd.RangeIndex(len(next(iter(tables.values()))))
        model = object.__new__(cls)
        model.sample = from_tables(tables, index, {"missing": "drop"} | options)
        return model

    @property
    def endog(self) -> Floats:
        """The rows that are used."""
        return self.sample.observed

    @property
    def error(self) -> MultivariateNormal:
        """The error, aligned to those rows."""
        return self.sample.error

    @property
    def weights(self) -> Floats | None:
        """Their sampling weights, if there are any."""
        return self.sample.weights

    @property
    def nobs(self) -> int:
        """The number of rows that are used."""
        return len(self.sample.observed)

    def marginal(self, name: str | int) -> DeconvMLE:
        """The model of one variable alone.

        Parameters
        ----------
        name : str or int
            The variable's name, or its position.

        Returns
        -------
        DeconvMLE
            For the rows that have that variable.
        """
        model = object.__new__(DeconvMLE)  # The rows have been checked.
        Model.__init__(model, self.sample.column(self.sample.position(name)))
        return model

    def fit(self) -> DeconvJointResults:
        """Estimate the distribution. The same data always give the same result.

        Returns
        -------
        DeconvJointResults
            The estimate, with its intervals.
        """
        from deconvstats._likelihood.engine import fit_distribution
        from deconvstats._likelihood.joint.coupling import coupled
        from deconvstats._likelihood.joint.engine import fit_joint

        sample, seen = self.sample, ~np.isnan(self.sample.observed)
        alone = {
            k: Margin(fit_distribution(column, for_shares=True), column)
            for k, column in sample.margins.items()
        }
        rows = {k: own.own_rows(seen[:, k]) for k, own in alone.items() if k not in sample.exact}
        scores = Scores(sample, rows)
        fit = fit_joint(scores.to_fit)
        if not alone:
            return DeconvJointResults(self, fit)
        margins = {k: coupled(own.fit, fit, scores.whole, k) for k, own in alone.items()}
        law = JointLaw(fit, {k: Margin(own, sample.margins[k]) for k, own in margins.items()})
        check = scores.learnt.checked if scores.learnt else None
        shift = law.shift_by(PlausibleValues.of(fit, scores.to_fit), check)
        return DeconvJointResults(self, fit, margins, scores.to_fit if rows else None, shift)

    def rowless_state(self) -> dict[str, Any]:
        return {}  # Only its sample holds rows.

    def __repr__(self) -> str:
        return f"<DeconvJoint: {self.nobs:,} observations, {self.error!r}>"


def _as_table(readings: Any, name: str) -> Floats:
    table = as_floats(readings, name)
    if table.ndim not in (1, 2) or not table.size:
        raise ValueError(
            f"{name!r} must be subjects by occasions, but has shape {shown(table.shape)}."
        )
    if np.isinf(table).any():
        raise ValueError(f"There are infinite values in {name!r}. Set them to {say('NaN')}.")
    table = table.reshape(len(table), -1)
    check_columns(table, column_labels(readings), f"the readings of {name}")
    return table

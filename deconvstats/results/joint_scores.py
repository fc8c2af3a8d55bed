"""A joint sample as the mixtures see it: a variable with its own fit becomes a normal score."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from deconvstats._arrays import Floats, Mask, even
from deconvstats._likelihood.joint.normals import square
from deconvstats.errors.joint_readings import Occasions, definite
from deconvstats.errors.mean_error import MeanError
from deconvstats.errors.multivariate import MultivariateNormal, ReadingsError
from deconvstats.errors.parted_readings import parted
from deconvstats.results.joint_margin import MarginRows
from deconvstats.sample.joint import JointSample
from deconvstats.sample.survey import Clusters

# Single readings are scored at these quantiles, and interpolated between them.
_LEVELS = even(0.0, 1.0, 201)
# An error is lumpy if this share of the readings are at an end, as zeros are, beside others.
_LUMPY = 0.02
# With this share of its means at a limit, a variable's means hang on readings that were filled in.
_CENSORED = 0.05
# Errors that correlate less, or by fewer standard errors, move a true correlation by under 0.02.
_NOTICEABLE, _CLEAR = 0.15, 2.0


@dataclass(frozen=True, eq=False)
class Scores:
    sample: JointSample
    #: The sample's rows of each variable that is to be scored.
    rows: Mapping[int, MarginRows]

    @cached_property
    def whole(self) -> JointSample:
        """Each row, with all of its readings."""
        if not self.rows:
            return self.sample
        error = self.sample.error
        if isinstance(error, ReadingsError) and self.sample.occasions:
            return self._sample(self._columns, error.shares)
        return self._sample(self._columns, np.nan_to_num(error.stack))

    @cached_property
    def to_fit(self) -> JointSample:
        """The same, unless lumpy errors are correlated, as a day with no visit has no bill.

        No normal describes those together. So such variables take their readings from different
        occasions, whose errors are independent, and each row stands several times, split anew.
        """
        sample = self.sample
        if not (self.rows and sample.occasions and (links := self._links).any()):
            return self.whole
        copies = parted(sample.occasions, links)
        kept = slice(None) if sample.kept is None else sample.kept
        rows = np.tile(np.arange(len(sample.observed)), len(copies))
        columns = self._columns[:, rows]
        shares = np.concatenate([copy.shares()[kept] for copy in copies])
        for k in np.flatnonzero(links.any(axis=0)).tolist():
            scale = sample.column(k).scale
            means = np.concatenate([copy.means(k, scale)[kept] for copy in copies])
            sds = self._reading_sd(k) * np.sqrt(shares[:, k, k])
            own = self.rows[k].margin.read(means, sds).as_scores() if k in self.rows else None
            columns[:, :, k] = own or (means, sds**2, sds)
        # The copies count for as many as hold a linked pair. Whatever they hold more often is
        # counted too often, so the intervals are told that a subject's copies belong together.
        read = ~np.isnan(columns[0]) * 1.0
        whole = ~np.isnan(sample.observed) * 1.0
        held = np.mean((read.T @ read)[links] / np.maximum(whole.T @ whole, 1)[links])
        subjects = np.arange(len(sample.observed))
        return replace(
            self._sample(columns, shares),
            weights=None if sample.weights is None else sample.weights[rows],
            design=(sample.design or Clusters(subjects, 0 * subjects)).select(rows),
            index=None,
            given_effect=sample.design_effect * max(float(held), 1.0),
        )

    @cached_property
    def _columns(self) -> Floats:
        """Rows by variables: values, variances, and the sds of the part that may be correlated."""
        observed = self.sample.observed
        sds = np.nan_to_num(np.broadcast_to(self.sample.error.sd, observed.shape))
        columns = np.array([observed, sds**2, sds])
        for k, own in self.rows.items():
            columns[:, :, k] = own.as_scores()
        return columns

    def _sample(self, columns: Floats, overlap: Floats) -> JointSample:
        """`overlap` has the errors' correlations, or the share of those that the readings leave."""
        (values, variances, sds), sample = columns, self.sample
        own = np.sqrt(overlap.diagonal(axis1=1, axis2=2))
        factors = sds / np.where(own > 0, own, np.inf)
        shares = overlap * factors[:, None] * factors[..., None]
        cov = shares * (self._correlations[0] if sample.occasions else 1.0)
        np.einsum("nii->ni", cov)[:] = variances
        # These matrices need none of the checks that a user's get.
        error = MultivariateNormal.restored({"cov": cov, "names": None})
        if sample.occasions:
            corr, doubt = self._correlations
            learnt = {"reading_cov": corr, "shares": shares, "doubt": doubt, "notes": ()}
            error = ReadingsError.restored(error.saved_state() | learnt)
        return replace(
            sample,
            observed=values,
            error=error,
            margins={},
            occasions=None,
            kept=None,
            exact=(),
            scored=tuple(self.rows),
        )

    @property
    def _occasions(self) -> Occasions:
        assert self.sample.occasions is not None
        return self.sample.occasions

    def _reading_sd(self, k: int) -> float:
        if isinstance(own := self.sample.column(k).error, MeanError):
            return own.reading_sd
        assert isinstance(self.sample.error, ReadingsError)
        return float(self.sample.error.reading_cov[k, k] ** 0.5)

    @cached_property
    def _correlations(self) -> tuple[Floats, Floats]:
        """Of single readings' scores within subjects, and the covariance of its lower triangle."""
        values = self._occasions.values.copy()
        gains = np.array(
            [np.full(table.shape, self._reading_sd(k)) for k, table in enumerate(values)]
        )
        for k, own in self.rows.items():
            if not self._reading_sd(k):
                continue
            knots = np.unique(np.nanquantile(values[k], _LEVELS, method="lower"))
            single = own.margin.read(knots, np.full(len(knots), self._reading_sd(k)))
            readings, variances, sds = single.as_scores()
            values[k], gains[k] = (
                np.interp(values[k], knots, each / (1 + variances)) for each in (readings, sds)
            )
        corr, influence = replace(self._occasions, values=values).pooled(gains)
        excess = np.sqrt(np.where(corr.diagonal() > 0, corr.diagonal(), 1.0))
        corr /= np.outer(excess, excess)
        np.fill_diagonal(corr, 1.0)
        return definite(corr), influence.T @ influence * max(self.sample.design_effect, 1)

    @cached_property
    def _divisible(self) -> Mask:
        """The variables for which some of a subject's readings can stand alone."""
        found = np.ones(len(self.sample.names), bool)
        for k, column in self.sample.margins.items():
            found[k] = sum(column.recording.censored) < _CENSORED
        return found

    @cached_property
    def _lumpy(self) -> Mask:
        values = self._occasions.values
        least, most = (f.reduce(values, axis=(1, 2), keepdims=True) for f in (np.fmin, np.fmax))
        varied = np.fmin.reduce(values, axis=2) < np.fmax.reduce(values, axis=2)
        ends = ((values == least) | (values == most)) & varied[..., None]
        many = ends.sum(axis=(1, 2)) > _LUMPY * (~np.isnan(values)).sum(axis=(1, 2))
        return np.asarray(many & self._divisible & np.isin(np.arange(len(many)), list(self.rows)))

    @property
    def _links(self) -> Mask:
        """The pairs of variables that need different occasions."""
        corr, doubt = self._correlations
        clear = np.abs(corr) > np.maximum(
            _NOTICEABLE, _CLEAR * np.sqrt(doubt.diagonal()[square(len(corr))])
        )
        needed = (self._lumpy | self._lumpy[:, None]) & self._divisible & self._divisible[:, None]
        return np.asarray(clear & needed & ~np.eye(len(corr), dtype=bool))

"""A joint sample as the mixtures see it: a variable with its own fit becomes a normal score."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from deconvstats._arrays import Floats
from deconvstats.errors.multivariate import MultivariateNormal, ReadingsError
from deconvstats.errors.parted_readings import parted
from deconvstats.results.joint_margin import MarginRows
from deconvstats.results.joint_occasions import ScoredOccasions
from deconvstats.sample.joint import JointSample
from deconvstats.sample.survey import Clusters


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
        sample, learnt = self.sample, self.learnt
        if not (self.rows and learnt and (links := learnt.links).any()):
            return self.whole
        copies = parted(learnt.occasions, links)
        kept = slice(None) if sample.kept is None else sample.kept
        rows = np.tile(np.arange(len(sample.observed)), len(copies))
        columns = self._columns[:, rows]
        shares = np.concatenate([copy.shares()[kept] for copy in copies])
        for k in np.flatnonzero(links.any(axis=0)).tolist():
            scale = sample.column(k).scale
            means = np.concatenate([copy.means(k, scale)[kept] for copy in copies])
            sds = learnt.reading_sd(k) * np.sqrt(shares[:, k, k])
            own = self._scored(k, self.rows[k].margin.read(means, sds)) if k in self.rows else None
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
            columns[:, :, k] = self._scored(k, own)
        return columns

    def _sample(self, columns: Floats, overlap: Floats) -> JointSample:
        """`overlap` has the errors' correlations, or the share of those that the readings leave."""
        (values, variances, sds), sample = columns, self.sample
        own = np.sqrt(overlap.diagonal(axis1=1, axis2=2))
        factors = sds / np.where(own > 0, own, np.inf)
        shares = overlap * factors[:, None] * factors[..., None]
        cov = shares * (self.learnt.correlations[0] if self.learnt else 1.0)
        np.einsum("nii->ni", cov)[:] = variances
        # These matrices need none of the checks that a user's get.
        error = MultivariateNormal.restored({"cov": cov, "names": None})
        if self.learnt:
            corr, doubt = self.learnt.correlations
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

    @cached_property
    def learnt(self) -> ScoredOccasions | None:
        margins, occasions = {k: own.margin for k, own in self.rows.items()}, self.sample.occasions
        return ScoredOccasions(self.sample, occasions, margins) if occasions else None

    def _scored(self, k: int, rows: MarginRows) -> tuple[Floats, Floats, Floats]:
        return rows.as_scores(self.learnt.overstatement[k] if self.learnt else 0.0)

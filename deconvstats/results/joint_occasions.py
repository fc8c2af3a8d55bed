"""What subjects' single readings show of their errors, once they are normal scores."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from deconvstats._arrays import Floats, Mask, even
from deconvstats._likelihood.joint.normals import square
from deconvstats.errors.joint_readings import Occasions, definite
from deconvstats.errors.mean_error import MeanError
from deconvstats.errors.multivariate import ReadingsError
from deconvstats.errors.readings import packed
from deconvstats.results.joint_margin import Margin
from deconvstats.sample.joint import JointSample

# Single readings are scored at these quantiles, and interpolated between them.
_LEVELS = even(0.0, 1.0, 201)
# An error is lumpy if this share of the readings are at an end, as zeros are, beside others.
_LUMPY = 0.02
# With this share of its means at a limit, a variable's means hang on readings that were filled in.
_CENSORED = 0.05
# Errors that correlate less, or by fewer standard errors, move a true correlation by under 0.02.
_NOTICEABLE, _CLEAR = 0.15, 2.0
# The true correlations that are tried between two readings of one variable.
_RETESTS = even(0.5, 1.0, 51)


@dataclass(frozen=True, eq=False)
class ScoredOccasions:
    sample: JointSample
    occasions: Occasions
    margins: Mapping[int, Margin]

    def reading_sd(self, k: int) -> float:
        if isinstance(own := self.sample.column(k).error, MeanError):
            return own.reading_sd
        assert isinstance(self.sample.error, ReadingsError)
        return float(self.sample.error.reading_cov[k, k] ** 0.5)

    @cached_property
    def correlations(self) -> tuple[Floats, Floats]:
        """Of the errors on one occasion, and the sampling covariance of their lower triangle."""
        values = self.occasions.values.copy()
        gains = np.array([np.full(x.shape, self.reading_sd(k)) for k, x in enumerate(values)])
        for k, (means, _, own) in self._singles.items():
            values[k], gains[k] = means, own
        cov, influence = replace(self.occasions, values=values).pooled(gains)
        sds = np.sqrt(np.where(cov.diagonal() > 0, cov.diagonal(), 1.0))
        corr = np.where(np.eye(len(sds), dtype=bool), 1.0, cov / np.outer(sds, sds))
        return definite(corr), influence.T @ influence * max(self.sample.design_effect, 1)

    @property
    def links(self) -> Mask:
        """The pairs of variables that need different occasions."""
        corr, doubt = self.correlations
        errors = np.sqrt(doubt.diagonal()[square(len(corr))])
        clear = np.abs(corr) > np.maximum(_NOTICEABLE, _CLEAR * errors)
        return np.asarray(clear & self._lumpy_pairs)

    def checked(self, corr: Floats) -> Floats:
        """Correlations of lumpy variables, moved towards the moments' as far as those are sure."""
        sample, owner = self.sample, self.occasions.owner
        weights = np.zeros(owner[-1] + 1)
        kept = slice(None) if sample.kept is None else sample.kept
        weights[kept] = 1.0 if sample.weights is None else sample.weights / sample.weights.max()
        moments, variances = self.occasions.across((weights / np.bincount(owner))[owner])
        gap = np.nan_to_num(moments - corr) * self._lumpy_pairs
        doubt = np.nan_to_num(variances) * sample.design_effect + 1 / len(sample.observed)
        return definite(corr + gap * gap**2 / (gap**2 + doubt)) if gap.any() else corr

    @cached_property
    def overstatement(self) -> Floats:
        """By variable, the share of a score's narrowing that is false, per unit of what is left.

        Two readings of one X have a true correlation of one. If their scores show less, the law
        of a lumpy error has taken some of it for X, and other correlations would fall short too.
        """
        found = np.zeros(len(self.sample.names))
        for k in np.flatnonzero(self._lumpy).tolist():
            means, narrowing = (packed(table) for table in self._singles[k][:2])
            both = ~np.isnan(means[:, 1:])
            a, b, of_a, of_b = (x[:, s][both] for x in (means, narrowing) for s in np.s_[:-1, 1:])
            squares, llf = a * a / of_a + b * b / of_b, []
            for r in _RETESTS:
                left = 1 - r * r * of_a * of_b + 1e-9
                llf.append(-np.sum(np.log(left) + (squares - 2 * r * a * b) / left) / 2)
            # The highest within one standard error of the best.
            retest = _RETESTS[np.array(llf) > max(llf) - 0.5][-1]
            found[k] = (1 - retest) / max(1 - np.nanmean(narrowing), 1 - retest + 0.1)
        return found

    @cached_property
    def _singles(self) -> dict[int, Floats]:
        """For each reading: its score's mean, how much that is narrowed, and its error's sd."""
        found = {}
        for k, margin in self.margins.items():
            if sd := self.reading_sd(k):
                values = self.occasions.values[k]
                knots = np.unique(np.nanquantile(values, _LEVELS, method="lower"))
                readings, variances, sds = margin.read(knots, np.full(len(knots), sd)).as_scores()
                tables = np.array([readings, np.ones(len(knots)), sds]) / (1 + variances)
                found[k] = np.array([np.interp(values, knots, table) for table in tables])
        return found

    @cached_property
    def _divisible(self) -> Mask:
        """The variables for which some of a subject's readings can stand alone."""
        found = np.ones(len(self.sample.names), bool)
        for k, column in self.sample.margins.items():
            found[k] = column.censoring is None or sum(column.recording.censored) < _CENSORED
        return found

    @property
    def _lumpy_pairs(self) -> Mask:
        lumpy, divisible = self._lumpy, self._divisible
        pairs = (lumpy | lumpy[:, None]) & divisible & divisible[:, None]
        return np.asarray(pairs & ~np.eye(len(lumpy), dtype=bool))

    @cached_property
    def _lumpy(self) -> Mask:
        found = np.zeros(len(self.sample.names), bool)
        for k in self._singles:
            values = self.occasions.values[k]
            piled = np.isin(values, [np.nanmin(values), np.nanmax(values), 0.0])
            varied = np.fmin.reduce(values, axis=1) < np.fmax.reduce(values, axis=1)
            found[k] = piled[varied].sum() > _LUMPY * np.count_nonzero(~np.isnan(values))
        return found & self._divisible

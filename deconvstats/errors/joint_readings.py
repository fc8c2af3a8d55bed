"""The covariance of several variables' errors, from readings that were taken together."""

from dataclasses import dataclass

import numpy as np

from deconvstats._arrays import Floats, Indices
from deconvstats._data.scale import Scale
from deconvstats._io.storage import Savable
from deconvstats._io.withheld import PerRow
from deconvstats.errors.multivariate import ReadingsError

# Subjects who were read again may have been picked for their level, unless nearly all were.
_MOSTLY = 0.8


@dataclass(frozen=True, eq=False, repr=False)
class Occasions(PerRow, Savable, saved_as="Occasions"):
    #: Variables by lines by occasions, with NaN where nothing was read or the variable is exact.
    values: Floats
    #: Lines by variables: what each counts towards the error.
    weights: Floats
    #: Each line's subject, in rising order.
    owner: Indices

    def pooled(self, gains: Floats | None = None) -> tuple[Floats, Floats]:
        """The covariance of one reading's errors, and each line's part in its lower triangle's.

        With `gains`, each reading's error is measured in its own.
        """
        seen, together = ~np.isnan(self.values), self._together()
        counts = np.maximum(together.diagonal(axis1=1, axis2=2), 1)
        means = np.nansum(self.values, axis=2) / counts.T
        products = _crossed(np.where(seen, self.values - means[..., None], 0.0))
        # What each line's products of residuals are expected to be, per unit of the covariance.
        freedom = 1 - 1 / counts[:, None] - 1 / counts[..., None] + _shares(together)
        freedom *= together if gains is None else _crossed(np.where(seen, gains, 0.0))
        both = np.sqrt(self.weights[:, None] * self.weights[..., None])
        products, freedom = products * both, freedom * both
        total = freedom.sum(axis=0)
        total[total < 1e-9] = np.inf
        cov = products.sum(axis=0) / total
        return cov, ((products - freedom * cov) / total)[:, *np.tril_indices(len(cov))]

    def across(self, weights: Floats) -> tuple[Floats, Floats]:
        """The true values' correlations, from readings on different occasions, and their variances.

        These hold under any error. They are NaN where too few lines, with these weights, can tell.
        """
        seen, together = ~np.isnan(self.values), self._together()
        counts = together.diagonal(axis1=1, axis2=2)
        pairs = counts[:, None] * counts[..., None] - together
        with np.errstate(invalid="ignore", divide="ignore"):
            centre = np.nansum(self.values, axis=2) @ weights / (weights @ counts)
            apart = np.where(seen, self.values - centre[:, None, None], 0.0)
            products = _crossed(apart.sum(axis=2, keepdims=True)) - _crossed(apart)
            products /= np.maximum(pairs, 1)
            shares = weights[:, None, None] * (pairs > 0)
            total = shares.sum(axis=0)
            shares /= np.where(total > _MOSTLY * weights.sum(), total, np.nan)
            cov = (shares * products).sum(axis=0)
            sds = np.sqrt(cov.diagonal())
            corr, parts = cov / np.outer(sds, sds), shares * (products - cov) / np.outer(sds, sds)
            own = parts.diagonal(axis1=1, axis2=2)
            parts = parts - corr * (own[:, None] + own[..., None]) / 2
            return corr.clip(-1.0, 1.0), (parts**2).sum(axis=0)

    def means(self, k: int, scale: Scale) -> Floats:
        """Each subject's mean reading of a variable, taken on this scale."""
        values = scale.forward(self.values[k])
        sums, counts = np.nansum(values, axis=1), (~np.isnan(values)).sum(axis=1)
        counts = self._by_subject(counts)
        return scale.inverse(self._by_subject(sums) / np.where(counts > 0, counts, np.nan))

    def shares(self) -> Floats:
        """For each subject, the shares of one reading's covariance in that of the means."""
        return _shares(self._by_subject(self._together()))

    def error(self, means: Floats, notes: tuple[str, ...]) -> ReadingsError:
        """That of the subjects' means."""
        cov, influence = self.pooled()
        cov, doubt = definite(cov), influence.T @ influence
        scores = self._by_subject(influence[:, np.equal(*np.tril_indices(len(cov)))])
        shares, unread = self.shares(), np.isnan(means)
        of_means = np.where(unread[:, None] | unread[..., None], np.nan, shares * cov)
        state = {"reading_cov": cov, "shares": shares, "doubt": doubt, "notes": notes}
        error = ReadingsError.restored(state | {"cov": of_means, "names": None})
        error.scores = scores / np.where(cov.diagonal() > 0, cov.diagonal(), 1.0)
        return error

    def _by_subject(self, of_lines: Floats) -> Floats:
        if len(self.owner) == self.owner[-1] + 1:
            return of_lines
        return np.add.reduceat(of_lines, np.flatnonzero(np.diff(self.owner, prepend=-1)))

    def _together(self) -> Floats:
        """For each line, the number of occasions that have both of two variables."""
        return _crossed(~np.isnan(self.values))


def definite(cov: Floats) -> Floats:
    """Entries from different subjects need not make a covariance matrix together."""
    sds = np.sqrt(cov.diagonal())
    unit = np.where(sds > 0, sds, 1.0)
    excess = max(-float(np.linalg.eigvalsh(cov / np.outer(unit, unit))[0]), 0.0)
    return np.asarray((cov + excess * np.diag(sds**2)) / (1 + excess))


def _crossed(values: np.ndarray) -> Floats:
    return np.asarray(np.einsum("ino,jno->nij", values, values, dtype=np.float64))


def _shares(together: Floats) -> Floats:
    """Of one reading's covariance, in that of a mean."""
    counts = np.maximum(together.diagonal(axis1=1, axis2=2), 1)
    return np.asarray(together / counts[:, None] / counts[..., None])

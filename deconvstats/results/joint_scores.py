"""A joint sample as the mixtures see it: a variable with its own fit becomes a normal score."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from deconvstats._arrays import Floats, even
from deconvstats.errors.joint_readings import Occasions, definite
from deconvstats.errors.mean_error import MeanError
from deconvstats.errors.multivariate import MultivariateNormal, ReadingsError
from deconvstats.results.joint_margin import Margin, MarginRows
from deconvstats.sample.joint import JointSample

# Single readings are scored at these quantiles, and interpolated between them.
_LEVELS = even(0.0, 1.0, 201)


def as_scores(sample: JointSample, rows: Mapping[int, MarginRows]) -> JointSample:
    if not rows:
        return sample
    observed, error = sample.observed.copy(), sample.error
    given = np.nan_to_num(np.broadcast_to(error.sd, observed.shape))
    # Each row's whole variance, and the sd of the part that may be correlated.
    variances, sds = given**2, given.copy()
    for k, own in rows.items():
        observed[:, k], variances[:, k], sds[:, k] = own.as_scores()
    state = {}
    if isinstance(error, ReadingsError) and sample.occasions:
        margins = {k: own.margin for k, own in rows.items()}
        corr, influence = _correlations(sample.occasions, margins, error.reading_cov)
        shares = _with_sds(error.shares, sds)
        state = {"reading_cov": corr, "shares": shares, "notes": ()}
        state["doubt"], cov = influence.T @ influence * max(sample.design_effect, 1), shares * corr
    else:
        cov = _with_sds(np.nan_to_num(error.stack), sds)
    np.einsum("nii->ni", cov)[:] = variances
    kind = ReadingsError if state else MultivariateNormal
    error = kind.restored(state | {"cov": cov, "names": None})
    return replace(
        sample, observed=observed, error=error, margins={}, occasions=None, scored=tuple(rows)
    )


def _with_sds(stack: Floats, sds: Floats) -> Floats:
    own = np.sqrt(stack.diagonal(axis1=1, axis2=2))
    factors = sds / np.where(own > 0, own, np.inf)
    return np.asarray(stack * factors[:, None] * factors[..., None])


def _correlations(
    occasions: Occasions, margins: Mapping[int, Margin], cov: Floats
) -> tuple[Floats, Floats]:
    """Those that give single readings' scores the covariance that they show within subjects."""
    values = occasions.values.copy()
    gains = np.sqrt(cov.diagonal())[:, None, None] * np.ones(values.shape)
    for k, margin in margins.items():
        error = margin.sample.error
        assert isinstance(error, MeanError)
        knots = np.unique(np.nanquantile(values[k], _LEVELS, method="lower"))
        rows = margin.read(knots, np.full(len(knots), error.reading_sd))
        readings, variances, sds = rows.as_scores()
        values[k], gains[k] = (
            np.interp(values[k], knots, each / (1 + variances)) for each in (readings, sds)
        )
    corr, influence = replace(occasions, values=values).pooled(gains)
    np.fill_diagonal(corr, 1.0)
    return definite(corr), influence

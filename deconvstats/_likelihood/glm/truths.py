"""The first stage: all the true covariates of each row, given all that was read of it.

Other covariates' readings are known exactly, so each covariate's own posterior is found as if it
were the only one with an error. One correlation for each pair then joins them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, permutations

import numpy as np

from deconvstats._arrays import Floats
from deconvstats._likelihood.glm import constants as tuned
from deconvstats._likelihood.glm.calibration import Calibration, calibrated, error_covariance
from deconvstats._likelihood.glm.drowned import heard
from deconvstats._likelihood.glm.rivals import fit_posterior
from deconvstats._likelihood.glm.shape import completed, least_squares, standardised
from deconvstats.sample.mismeasured import Mismeasured
from deconvstats.sample.unseen import Unseen

# Noise must not make the joint posterior singular.
_LEAST_EIGENVALUE = 0.02


@dataclass(frozen=True, eq=False)
class Truths:
    calibrations: list[Calibration]
    #: Covariates by rows.
    mean: Floats
    sd: Floats
    #: For each covariate, rows by standardised nodes, and their weights.
    rules: list[tuple[Floats, Floats]]
    #: The symmetric root of the posterior correlation.
    root: Floats


def find_truths(
    covariates: Sequence[Mismeasured],
    domains: Sequence[tuple[float, float]],
    exact: Floats,
    interacting: Floats,
    weights: Floats,
    nodes: int,
    curved: Sequence[bool],
    spiked: bool,
) -> Truths:
    exact = standardised(exact, weights)
    rows = [heard(each, exact, weights) for each in covariates]
    unseen, counted = [each.unseen for each in rows], [each.weights for each in rows]
    hints = [
        _hint(covariate, hidden, exact, own)
        for covariate, hidden, own in zip(covariates, unseen, counted, strict=True)
        if len(covariates) > 1
    ]
    calibrations, rules = [], []
    for j, (covariate, domain) in enumerate(zip(covariates, domains, strict=True)):
        others = [k for k in range(len(covariates)) if k != j]
        given = np.column_stack([exact, *(hints[k][0] for k in others)])
        shared = {
            column: covariance * hints[k][1]
            for column, k in enumerate(others, exact.shape[1])
            if (covariance := error_covariance(covariate, covariates[k])) is not None
        }
        posterior = fit_posterior(
            covariate, rows[j], domain, given, interacting, bool(shared), spiked
        )
        mean, variance, *rule = posterior.rules(nodes)
        calibrations.append(
            calibrated(covariate, posterior, (mean, variance), counted[j], shared, curved[j])
        )
        rules.append((rule[0], rule[1]))

    mean = np.array([each.mean for each in calibrations])
    sd = np.sqrt([each.variance for each in calibrations])
    root = _correlation_root(covariates, mean, sd, counted, unseen)
    for j, covariate in enumerate(covariates):
        for lost in covariate.lost_sizes:
            own = weights[lost] + 1e-100
            mean[j, lost], sd[j, lost] = _as_one(mean[j, lost], sd[j, lost], exact[lost], own)
    _condition(covariates, mean, sd, root @ root)
    return Truths(calibrations, mean, sd, rules, root)


def _as_one(mean: Floats, sd: Floats, exact: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Rows that were dealt their sizes at random truly differ only in their other covariates."""
    known = exact @ least_squares(exact, mean, weights)
    variance = np.average(sd**2 + (mean - known) ** 2, weights=weights)
    return known, np.full(len(sd), np.sqrt(variance))


def _hint(
    covariate: Mismeasured, unseen: Unseen | None, exact: Floats, weights: Floats
) -> tuple[Floats, Floats]:
    """What a reading adds to the exact covariates, shrunk by its noise; and its slope in it."""
    w, noise = completed(covariate, unseen, exact, weights), covariate.sd**2
    residual = w - exact @ least_squares(exact, w, weights)
    if unseen is not None:
        residual[unseen.blank] = 0.0
    total = np.average(residual**2, weights=weights)
    signal = max(total - np.average(noise, weights=weights), tuned.SLIGHT_VARIANCE * total)
    slope = 1 / (signal + noise)
    slope /= np.sqrt(np.average((slope * residual) ** 2, weights=weights))
    return slope * residual, slope


def _correlation_root(
    covariates: Sequence[Mismeasured],
    mean: Floats,
    sd: Floats,
    told: Sequence[Floats],
    unseen: Sequence[Unseen | None],
) -> Floats:
    """Errors covary as their posterior means do, plus as they do given the readings."""
    correlation = np.eye(len(covariates))
    gaps = [
        c.sample.observed - c.sample.error.mean - m for c, m in zip(covariates, mean, strict=True)
    ]
    for j, k in combinations(range(len(covariates)), 2):
        one, other = covariates[j].truth, covariates[k].truth
        weights = np.minimum(told[j], told[k])
        if one is not None and other is not None and (both := ~np.isnan(one + other)).sum() > 9:
            products, counted = np.nan_to_num((one - mean[j]) * (other - mean[k])), weights * both
        else:
            shared = error_covariance(covariates[j], covariates[k])
            products, counted = (0.0 if shared is None else shared) - gaps[j] * gaps[k], weights
            for each in filter(None, (unseen[j], unseen[k])):
                counted = counted * ~each.rows
        found = counted @ products / (counted @ (sd[j] * sd[k]) + 1e-300)
        correlation[j, k] = correlation[k, j] = np.clip(found, -1.0, 1.0)
    values, vectors = np.linalg.eigh(correlation)
    root = vectors * np.sqrt(values.clip(_LEAST_EIGENVALUE)) @ vectors.T
    return np.asarray(root / np.linalg.norm(root, axis=1, keepdims=True)).T


def _condition(
    covariates: Sequence[Mismeasured], mean: Floats, sd: Floats, correlation: Floats
) -> None:
    """Put in the validated values, which also tell of their rows' other covariates, and zeros."""
    for j, k in permutations(range(len(covariates)), 2):
        if (truth := covariates[j].truth) is not None:
            known = ~np.isnan(truth) & (sd[j] > 0)
            surprise = (truth[known] - mean[j, known]) / sd[j, known]
            mean[k, known] += correlation[j, k] * sd[k, known] * surprise
            sd[k, known] *= np.sqrt(max(1 - correlation[j, k] ** 2, _LEAST_EIGENVALUE))
    for j, covariate in enumerate(covariates):
        if (truth := covariate.truth) is not None:
            known = ~np.isnan(truth)
            mean[j, known], sd[j, known] = truth[known], 0.0
        if (exact := covariate.exact_zeros) is not None:
            sd[j] = np.sqrt((1 - exact) * (sd[j] ** 2 + exact * mean[j] ** 2))
            mean[j] *= 1 - exact

"""Scores fitted shares against their truth, and against taking the observed values for X."""

from collections.abc import Iterable

import numpy as np

import deconvstats as ds
from deconvstats._arrays import Floats

LEVELS = np.array([0.1, 0.3, 0.5, 0.7, 0.9])


def scored_shares(
    truths: Floats, samples: Iterable[tuple[ds.DeconvMLE, Floats]], naive_name: str
) -> dict[str, float]:
    """RMSEs and coverage at the quantiles of `truths`. A sample is a model and its observations."""
    at, errors, covered = np.quantile(truths, LEVELS), [], []
    for model, observed in samples:
        found = model.fit().get_prob(upper=at)
        naive = (observed[:, None] <= at).mean(axis=0)
        errors.append([found.predicted_mean - LEVELS, naive - LEVELS])
        low, high = found.conf_int().T
        covered.append((low <= LEVELS) & (high >= LEVELS))
    ours, naive = np.sqrt(np.mean(np.square(errors), axis=(0, 2)))
    return {"ours": ours, naive_name: naive, "covered": float(np.mean(covered))}

"""Box probabilities, means, covariances and correlations of a joint fit, with their intervals."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from deconvstats._arrays import Floats
from deconvstats._data.checks import as_floats, index_of
from deconvstats._data.frames import as_pandas
from deconvstats._data.requests import check_size, rows_in
from deconvstats._likelihood.constants import DRAWS
from deconvstats._likelihood.joint.fit import JointFit
from deconvstats._likelihood.joint.plausible import PlausibleValues
from deconvstats._progress import with_progress
from deconvstats._wording import say
from deconvstats.results.joint_law import JointLaw
from deconvstats.results.likelihood import from_draws, wilson
from deconvstats.results.prediction import Prediction
from deconvstats.sample.joint import JointSample


def corners(sample: JointSample, lower: Any, upper: Any) -> tuple[Floats, Floats]:
    check_size(max(rows_in(lower), rows_in(upper)), "The box", len(sample.names))
    low, high = np.broadcast_arrays(
        _corner(sample, lower, "lower", -math.inf), _corner(sample, upper, "upper", math.inf)
    )
    check_size(low.size, "The box")
    if (low > high).any():
        raise ValueError(
            f"lower must not exceed upper. Swap them, or name them: {say('prob(upper=...)')}."
        )
    return low, high


def _corner(sample: JointSample, given: Any, role: str, unbounded: float) -> Floats:
    ends: list[Any] = [unbounded] * len(sample.names)
    given = given if index_of(given) is None else as_pandas(given)
    if isinstance(given, pd.Series) and set(map(str, given.index)) <= set(sample.names):
        given = given.to_dict()
    if isinstance(given, Mapping):
        for name, end in given.items():
            ends[sample.position(name)] = unbounded if end is None else as_floats(end, role)
        check_size(np.broadcast(*ends).size, role, len(ends))
        return np.stack(np.broadcast_arrays(*ends), axis=-1)
    if isinstance(given, list | tuple):
        given = np.array(given, object)
        given = np.where(np.equal(given, None), unbounded, given)  # type: ignore[call-overload]
    elif np.ndim(given) == 0:
        given = [unbounded if given is None else given] * len(ends)
    return sample.points(given, role)


def _boxes(low: Floats, high: Floats) -> Iterable[Floats]:
    return with_progress(list(np.stack([low, high], -2).reshape(-1, 2, low.shape[-1])), "Boxes")


def prob(law: JointLaw, low: Floats, high: Floats) -> Floats:
    return np.reshape([law.mass(box) for box in _boxes(low, high)], low.shape[:-1])


def get_prob(
    law: JointLaw, plausible: PlausibleValues, low: Floats, high: Floats, outside: bool
) -> Prediction:
    check_size(low.size / low.shape[-1], "The box, with its draws,", DRAWS)
    share = prob(law, low, high).ravel()
    draws = np.array([law.mass_draws(box) for box in _boxes(low, high)], np.float64)
    boxes = zip(map(law.standard, _boxes(low, high)), share, strict=True)
    checks = [plausible.corrected(lower, upper, p) for (lower, upper), p in boxes]
    corrected, rows = np.reshape(checks, (-1, 2)).T
    if outside:
        share, draws, corrected = 1 - share, 1 - draws, 1 - corrected
    certain = (low == high).any(axis=-1) | (np.isinf(low) & np.isinf(high)).all(axis=-1)
    uncertain = np.flatnonzero(~certain.ravel() & ~np.isnan(share))
    posterior = from_draws(lambda some: draws[uncertain[some]], len(uncertain), law.fit.identity)

    def limits(critical: float) -> tuple[Floats, Floats]:
        # Whatever the mixtures say, the interval holds that of the corrected share.
        least, most = wilson(corrected[uncertain], rows[uncertain], critical)
        lower, upper = posterior.limits(critical)
        return np.clip(lower, 0.0, least), np.clip(upper, most, 1.0)

    return Prediction(share, replace(posterior, limits=limits), uncertain, None)


def get_mean(law: JointLaw, names: tuple[str, ...]) -> Prediction:
    draws = law.means[1:].T
    uncertainty = from_draws(lambda rows: draws[rows], len(names), law.fit.identity)
    return Prediction(law.means[0].copy(), uncertainty, np.arange(len(names)), pd.Index(names))


def get_cov(law: JointLaw, a: int, b: int) -> Prediction:
    values = law.covs[:, a, b] * law.units[[a, b]].prod()
    return _within(law.fit, values, 0.0 if a == b else -math.inf, math.inf)


def get_corr(law: JointLaw, a: int, b: int) -> Prediction:
    return _within(law.fit, correlations(law.covs)[:, a, b], -1.0, 1.0)


def correlations(covs: Floats) -> Floats:
    """A draw's variance may be zero or less, and its correlations are then at their limits."""
    sds = np.sqrt(covs.diagonal(axis1=-2, axis2=-1).clip(1e-100))
    found = (covs / sds[..., None] / sds[..., None, :]).clip(-1.0, 1.0)
    return np.where(np.eye(covs.shape[-1], dtype=bool), 1.0, found)


def _within(fit: JointFit, values: Floats, least: float, most: float) -> Prediction:
    """`values` are the estimate and then its draws."""
    posterior = from_draws(lambda rows: values[None, 1:][rows], 1, fit.identity)

    def limits(critical: float) -> tuple[Floats, Floats]:
        lower, upper = np.clip(posterior.limits(critical), least, most)
        return lower, upper

    return Prediction(values[:1], replace(posterior, limits=limits), np.arange(1), None)

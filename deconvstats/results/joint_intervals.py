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
from deconvstats._likelihood.joint.mixtures import Mixtures
from deconvstats._likelihood.joint.plausible import PlausibleValues
from deconvstats._progress import with_progress
from deconvstats._wording import say
from deconvstats.results.likelihood import from_draws, wilson
from deconvstats.results.prediction import Prediction
from deconvstats.sample.joint import JointSample

# Integration points. Draws need few, since they differ from their modes on the same points.
_POINTS, _POINTS_PER_DRAW = 4096, 256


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


def _boxes(fit: JointFit, low: Floats, high: Floats) -> Iterable[tuple[Floats, Floats]]:
    ends = [fit.units.standard(end).reshape(-1, len(fit.unit)) for end in (low, high)]
    return with_progress(list(zip(ends[0], ends[1], strict=True)), "Boxes")


def _mass(mixtures: Mixtures, low: Floats, high: Floats, size: int) -> Floats:
    from deconvstats._likelihood.joint.boxes import box

    unknown, shape = np.isnan([low, high]).any(), mixtures.weights.shape[:-1]
    if unknown or (low == high).any():
        return np.full(shape, np.nan if unknown else 0.0)
    return box(mixtures, low, high, size)


def prob(fit: JointFit, low: Floats, high: Floats) -> Floats:
    masses = [_mass(fit.estimate, *ends, _POINTS) for ends in _boxes(fit, low, high)]
    return np.reshape(masses, low.shape[:-1])


def get_prob(
    fit: JointFit, plausible: PlausibleValues, low: Floats, high: Floats, outside: bool
) -> Prediction:
    from scipy import special

    def probits(ends: tuple[Floats, Floats]) -> Floats:
        return fit.draws(
            lambda each: special.ndtri(_mass(each, *ends, _POINTS_PER_DRAW).clip(1e-12, 1 - 1e-12))
        )

    check_size(low.size / len(fit.unit), "The box, with its draws,", DRAWS)
    share = prob(fit, low, high).ravel()
    draws = np.array([special.ndtr(probits(ends)) for ends in _boxes(fit, low, high)], np.float64)
    checks = zip(_boxes(fit, low, high), share, strict=True)
    corrected, rows = np.reshape([plausible.corrected(*ends, p) for ends, p in checks], (-1, 2)).T
    if outside:
        share, draws, corrected = 1 - share, 1 - draws, 1 - corrected
    certain = (low == high).any(axis=-1) | (np.isinf(low) & np.isinf(high)).all(axis=-1)
    uncertain = np.flatnonzero(~certain.ravel() & ~np.isnan(share))
    posterior = from_draws(lambda some: draws[uncertain[some]], len(uncertain), fit.identity)

    def limits(critical: float) -> tuple[Floats, Floats]:
        # Whatever the mixtures say, the interval holds that of the corrected share.
        least, most = wilson(corrected[uncertain], rows[uncertain], critical)
        lower, upper = posterior.limits(critical)
        return np.clip(lower, 0.0, least), np.clip(upper, most, 1.0)

    return Prediction(share, replace(posterior, limits=limits), uncertain, None)


def get_mean(fit: JointFit, names: tuple[str, ...]) -> Prediction:
    draws = fit.mean_draws().T
    uncertainty = from_draws(lambda rows: draws[rows], len(names), fit.identity)
    return Prediction(fit.mean(), uncertainty, np.arange(len(names)), pd.Index(names))


def get_cov(fit: JointFit, a: int, b: int) -> Prediction:
    unit = fit.units.plain.unit[[a, b]].prod()
    estimate, draws = fit.cov()[a, b], fit.cov_draws()[:, a, b]
    return _within(fit, estimate * unit, draws * unit, 0.0 if a == b else -math.inf, math.inf)


def get_corr(fit: JointFit, a: int, b: int) -> Prediction:
    estimate, draws = correlations(fit.cov()), correlations(fit.cov_draws())
    return _within(fit, estimate[a, b], draws[:, a, b], -1.0, 1.0)


def correlations(covs: Floats) -> Floats:
    """A draw's variance may be zero or less, and its correlations are then at their limits."""
    sds = np.sqrt(covs.diagonal(axis1=-2, axis2=-1).clip(1e-100))
    found = (covs / sds[..., None] / sds[..., None, :]).clip(-1.0, 1.0)
    return np.where(np.eye(covs.shape[-1], dtype=bool), 1.0, found)


def _within(fit: JointFit, estimate: float, draws: Floats, least: float, most: float) -> Prediction:
    posterior = from_draws(lambda rows: draws[None][rows], 1, fit.identity)

    def limits(critical: float) -> tuple[Floats, Floats]:
        lower, upper = np.clip(posterior.limits(critical), least, most)
        return lower, upper

    return Prediction(np.array([estimate]), replace(posterior, limits=limits), np.arange(1), None)

"""Joint fits of format 5, in which some variables were logs. Each becomes a margin."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from deconvstats._arrays import Floats
from deconvstats._data.scale import Log, as_scale
from deconvstats._io.withheld import Withheld
from deconvstats._likelihood.fit import LikelihoodFit
from deconvstats._likelihood.joint.fit import JointFit
from deconvstats.errors.multivariate import MultivariateNormal
from deconvstats.results.joint import DeconvJointResults
from deconvstats.sample import Sample
from deconvstats.sample.joint import JointSample

# Past the largest row, the square of X grew only as fast as the mixture's log of it.
_TAIL_RATE = 2.0


class _Fit(NamedTuple):
    mixtures: JointFit
    #: By the position of each variable in logs, its largest rows in standard units.
    tops: dict[int, float]
    #: What was added to each variable before any log was taken.
    offsets: Floats


def _fit(logs: Any, tops: Any, offset: Any, **state: Any) -> _Fit:
    del state["mean_shift"], state["cov_shift"]  # The margins' moments take their place.
    return _Fit(JointFit(**state), dict(zip(logs, tops, strict=True)), offset + 0 * state["unit"])


def _results(model: Any, fitted: _Fit, **state: Any) -> DeconvJointResults:
    (fit, tops, offsets), sample, logs = fitted, model.sample, list(fitted.tops)
    if not logs:
        return DeconvJointResults(model, fit, **state)
    # A margin's variable is a normal score, which these logs are nearly once they are standardised.
    sds, centre, unit = np.sqrt(fit.estimate.cov().diagonal()), fit.centre.copy(), fit.unit.copy()
    centre[logs], unit[logs] = -fit.estimate.mean()[logs] / sds[logs], 1 / sds[logs]
    if isinstance(sample.observed, Withheld):
        kept, scores = state["kept"]["marginals"], None
        columns = {k: kept[k].model.sample for k in logs}
        margins = {k: kept[k].fitted.prior.value.fit for k in logs}
    else:
        values = sample.observed + offsets
        values[:, logs] = np.log(values[:, logs])
        logged = replace(sample, observed=values)
        columns = {k: _column(sample, k, offsets[k]) for k in logs}
        margins = {k: _margin(fit, logged, k, top) for k, top in tops.items()}
        factors = unit / fit.unit
        cov = {"cov": sample.error.cov * np.outer(factors, factors), "names": None}
        values, error = centre + (values - fit.centre) * factors, MultivariateNormal.restored(cov)
        scores = replace(sample, observed=values, error=error, scored=tuple(logs))
    fit, model.sample = replace(fit, centre=centre, unit=unit), replace(sample, margins=columns)
    margins = {k: replace(own, origin=fit.identity) for k, own in margins.items()}
    whole = DeconvJointResults(model, fit, margins, scores, **state)
    # The results add the margins' log likelihoods, which the old figure already holds.
    return replace(whole, fitted=replace(fit, llf=fit.llf - (whole.llf - fit.llf)))


def _column(sample: JointSample, k: int, offset: float) -> Sample:
    column, pair = sample.column(k), (partial(_log_above, offset), partial(_exp_below, offset))
    scale = as_scale(pair, column.observed) if offset else Log()
    return replace(column, scale=scale).taken_as_given()


def _margin(fit: JointFit, logged: JointSample, k: int, top: float) -> LikelihoodFit:
    from deconvstats._likelihood.joint.marginal import marginal_fit
    from deconvstats._likelihood.joint.plausible import PlausibleValues

    own, top = (
        marginal_fit(fit, PlausibleValues.of(fit, logged), k),
        fit.centre[k] + fit.unit[k] * top,
    )
    past = (own.masses.edges - top).clip(0.0)
    edges = own.masses.edges - past + np.log1p(_TAIL_RATE * past) / _TAIL_RATE
    return replace(own, masses=replace(own.masses, edges=edges), bulk=(edges[0], edges[-1]))


def _log_above(offset: float, x: Floats) -> Floats:
    return np.log(x + offset)


def _exp_below(offset: float, z: Floats) -> Floats:
    return np.exp(z) - offset


MAKERS: dict[str, Any] = {"JointFit": _fit, "DeconvJointResults": _results}

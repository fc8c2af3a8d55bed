"""Whether the other covariates move a true covariate's distribution, or tilt it.

A regression moves it. That is quick, and if it is wrong, calibration repairs what matters. But
calibration leans on the shape near a limit, and where the error's size goes with X, and it cannot
restore a spike that was smeared. There the better of the two is chosen, by likelihood.
"""

from dataclasses import replace

import numpy as np

from deconvstats._arrays import Floats
from deconvstats._likelihood.glm import constants as tuned
from deconvstats._likelihood.glm.drowned import Heard
from deconvstats._likelihood.glm.posterior import Posterior
from deconvstats._likelihood.glm.shape import (
    Shape,
    blurred,
    completed,
    dealt,
    fit_shape,
    lags,
    marginal_shape,
    spread_of,
    standardised,
    telling_sds,
)
from deconvstats._likelihood.glm.tilt import fit_tilt
from deconvstats.errors.stated_rates.noise import RateNoise
from deconvstats.sample.mismeasured import Mismeasured


def fit_posterior(
    covariate: Mismeasured,
    heard: Heard,
    domain: tuple[float, float],
    given: Floats,
    interacting: Floats,
    covarying: bool,
    spiked: bool,
) -> Posterior:
    """`given` is standardised. The formula multiplies the covariate by `interacting`.

    If its error is `covarying` with a given column, calibration can repair only a regression.
    """
    sample, (unseen, weights, rough) = covariate.sample, heard
    bounds = max(domain[0], sample.bounds[0]), min(domain[1], sample.bounds[1])
    readings = sample.observed if unseen is None else unseen.readings

    def under(shape: Shape) -> Posterior:
        return Posterior(shape, covariate, readings, bounds, unseen)

    def moved(w: Floats) -> Posterior:
        return under(fit_shape(covariate, unseen, w, given, interacting, weights, rough, spiked))

    limited = unseen is not None and unseen.side.any()
    of_sds = telling_sds(given, readings, covariate.unrounded_sd, weights, rough)
    # Counts leave no residual with a law of its own, so they are always tilted.
    counted = isinstance(sample.error, RateNoise)
    plain = None if limited or counted else moved(readings)
    steady = sample.error.additive and not of_sds.size
    if plain and steady:
        sd = covariate.sd
        smeared = _may_be_smeared(plain.shape, sd) or lags(plain.shape, readings, sd, weights)
        if given.shape[1] == 1 or not smeared:
            return plain
    marginal = under(marginal_shape(covariate, interacting, weights, rough, spiked))
    columns = standardised(np.column_stack([given, of_sds]), weights)
    if columns.shape[1] == 1:
        return marginal
    rows = dealt(covariate, weights > 0, columns.sum(axis=1))
    rows = rows[:: len(rows) // tuned.TILT_ROWS + 1]
    tilt = fit_tilt(marginal.parts(rows, readings[rows]), columns, rows, weights)
    shape = replace(marginal.shape, columns=columns, scale=marginal.shape.scale * tilt.left)
    tilted = replace(marginal, shape=shape, tilt=tilt)
    if counted:
        return tilted.with_tilt_drawn(rows, weights)
    # A regression needs a reading in every row.
    whole = tilted.redrawn().readings if limited else readings
    rivals = [plain or moved(whole)]
    if limited and of_sds.size:  # The sds may show how far the censored rows lie, as no tilt can.
        rivals.append(moved(completed(covariate, unseen, given, weights)))
    chances = tilted.log_chances(rows)
    gains = np.array([each.log_chances(rows) - chances for each in rivals])
    gains = gains.clip(-tuned.MOST_GAIN, tuned.MOST_GAIN) @ weights[rows]
    # A tilt has one more parameter for each column.
    better = -gains.max() > columns.shape[1]
    if better and not covarying:
        return tilted.with_tilt_drawn(rows, weights)
    return rivals[int(gains.argmax())]


def _may_be_smeared(shape: Shape, sd: Floats) -> bool:
    """Whether the residual's middle half is as narrow as a smeared spike's, or is too blurred."""
    edges, masses = shape.edges, shape.masses[0]
    low, high = np.interp([0.25, 0.75], np.append(0.0, masses.cumsum()), edges)
    return bool(high - low < tuned.PEAKED * spread_of(edges, masses)) or blurred(edges, masses, sd)

"""A normal regression of censored readings, in which each row has its own error."""

import math

import numpy as np
from scipy import special

from deconvstats._arrays import Floats
from deconvstats._likelihood.glm import constants as tuned
from deconvstats._optimiser import maximise


def censored_means(columns: Floats, w: Floats, side: Floats, sd: Floats, weights: Floats) -> Floats:
    """The readings, with their means for those that lie on that `side` of `w`.

    One spread for all rows would carry precise ones as far past the limit as noisy ones.
    """
    origin = np.average(w, weights=weights)
    unit = math.sqrt(np.average((w - origin) ** 2 + sd**2, weights=weights)) or 1.0
    values, noise, past = (w - origin) / unit, (sd / unit) ** 2 + tuned.TOBIT_FLOOR, side != 0
    columns = columns * tuned.TOBIT_WIDTH

    def residuals(theta: Floats) -> tuple[Floats, Floats, Floats]:
        """Each row's total sd; and in that unit, its distance as recorded and as expected."""
        total = np.sqrt(noise + math.exp(2 * theta[-1]))
        z = (values - columns @ theta[:-1]) / total
        expected = z.copy()
        expected[past] = side[past] * math.sqrt(2 / math.pi)
        expected[past] /= special.erfcx(side[past] * z[past] / math.sqrt(2))
        return total, z, expected

    def objective(theta: Floats) -> tuple[float, Floats, Floats]:
        total, z, expected = residuals(theta)
        logs = np.where(past, special.log_ndtr(-side * z), -z * z / 2 - np.log(total))
        share = 1 - noise / total**2
        slopes = np.column_stack([columns / total[:, None], share * z * past])
        gradient = (weights * expected) @ slopes
        gradient[-1] += weights @ (~past * share * (z * z - 1))
        information = slopes.T * (weights * np.where(past, expected * (expected - z), 1.0)) @ slopes
        information[-1, -1] += 2 * weights @ (~past * share**2)
        return float(weights @ logs), gradient, information

    total, z, expected = residuals(maximise(objective, np.zeros(columns.shape[1] + 1)).theta)
    return np.asarray(w + unit * total * (expected - z))

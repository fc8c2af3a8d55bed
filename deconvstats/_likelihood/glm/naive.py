"""The usual fit, which takes the readings as true. It also shows separation."""

import numpy as np

from deconvstats._arrays import Floats
from deconvstats._likelihood.family import Family
from deconvstats._likelihood.glm import constants as tuned
from deconvstats._likelihood.glm.response import Moments, Response, Solution


class Separation(Exception):
    """Some responses are predicted exactly by these columns."""

    def __init__(self, columns: tuple[int, ...]) -> None:
        self.columns = columns


@np.errstate(all="ignore")  # A step too far overflows, and ends the search.
def fit_naive(matrix: Floats, response: Response) -> Solution:
    """Iteratively reweighted least squares, with the readings taken as true."""
    family, y, offset = response.family, response.y, response.offset
    # Orthonormal columns keep the digits that a far origin or a polynomial would cost.
    basis = np.linalg.inv(np.linalg.qr(matrix, "r"))
    columns, theta = matrix @ basis, np.zeros(len(basis))
    mean = family.statsmodels.starting_mu(y)
    eta = family.link(mean) - offset
    for _ in range(tuned.NAIVE_STEPS):
        rise = family.link.inverse_deriv(eta + offset)
        share = response.weights * rise / family.variance(mean)
        information = columns.T @ (columns * (share * rise)[:, None])
        target = columns.T @ (share * (y - mean + rise * eta))
        if not np.isfinite(target).all():
            break
        step = np.linalg.lstsq(information, target, 1e-15)[0] - theta
        theta, before = theta + step, eta
        eta = response.predictor(columns @ theta) - offset
        mean = family.link.inverse(eta + offset)
        if not family.allows(mean):
            break
        if np.abs(eta - before).max() <= 1e-8 * np.abs(eta).max() + 1e-14:
            moments = _moments(matrix, family, eta + offset)
            scale = response.scale(moments)
            root = np.linalg.inv(np.linalg.cholesky(information)).T
            unit = np.mean(response.working_variance(moments, scale) / moments.within)
            return Solution(basis @ theta, moments, scale, basis @ root * np.sqrt(unit))
    if not family.has_scale and (np.abs(y - mean) < 1e-7).any():
        raise Separation(leading(basis @ step, matrix))
    raise not_converging(family)


def naive_moments(matrix: Floats, params: Floats, response: Response) -> Moments:
    return _moments(matrix, response.family, response.predictor(matrix @ params))


def _moments(matrix: Floats, family: Family, eta: Floats) -> Moments:
    mean, rise = family.link.inverse(eta), family.link.inverse_deriv(eta)
    return Moments(mean, matrix * rise[:, None], family.variance(mean), 0 * mean)


def not_converging(family: Family) -> ValueError:
    return ValueError(
        f"The fit does not converge: the {type(family.link).__name__} link gives means that the "
        f"{family.name} family cannot have. Use a link that cannot, such as Log or Logit."
    )


def leading(direction: Floats, matrix: Floats) -> tuple[int, ...]:
    """The columns that make up most of a change of the coefficients."""
    size = np.abs(direction) * matrix.std(axis=0)
    return tuple(np.flatnonzero(size >= 0.2 * size.max()).tolist())

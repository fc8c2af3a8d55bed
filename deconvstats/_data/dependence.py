"""Whether the rows' sds say something about their true values."""

import math

import numpy as np

from deconvstats._arrays import Floats, chunks
from deconvstats._data.blocks import summed

# The 97% point of chi-squared on three degrees of freedom. Allowing for a dependence that is not
# there costs a little precision, and missing one costs a bias, so the bar is low.
_CRITICAL = 8.95
# With fewer rows the ranks are tested too, at about the 1% level of Student's t squared. With more,
# the noise would visibly move the ranks of a skewed X.
_FEW_ROWS, _RANKS_CRITICAL = 60, 9.0
# Where X's variance is under this share of the error's, a trend too slight for that test still
# moves the mean by much of X's sd. So the trend alone is tested too, at the 15% level.
_LITTLE_SIGNAL, _TREND_CRITICAL = 0.15, 2.07
# Sds that differ by less than this, beside the spread of X, are pooled almost equally anyway.
_LEAST_VARIETY = 0.02
# Rows are summed in classes of their sd, this wide in its log, from 0.004 to 1e6 robust sds.
_CLASS_WIDTH, _LEAST, _MOST = 0.05, 0.004, 1e6
_CLASSES = int(math.log(_MOST / _LEAST + 1) / _CLASS_WIDTH) + 1
# In squared robust sds. It is added to the variance of X, or rows without error could weigh all.
_VARIANCE_FLOOR = 0.02
# Outliers are drawn in to this many sds, and the log sd's scores to this many of theirs.
_REACH, _MOST_SCORE = 6, 3.0
# With more degrees of freedom, drawing in the outliers takes under 1% from the variance.
_HEAVY_DF = 6.0


def depends_on_sd(
    values: Floats,
    sd: float | Floats,
    share: float | Floats,
    step: float | Floats = 0.0,
    df: float | Floats = math.inf,
) -> bool:
    """A score test that W's mean, and its variance less the error's, are the same at every sd.

    `step` is the distance between the values that a row can take, as one event is for a count.
    `df` is for a Student error, whose `sd` understates the variance that its tails give.
    """
    if isinstance(sd, float) or len(values) < 10:
        return False
    some = slice(None, None, len(values) // 20_000 | 1)
    ordered, sds = np.sort(values[some]), np.sort(sd[some])
    low, centre, high = ordered[len(ordered) * np.array([1, 5, 9]) // 10].tolist()
    if not (unit := max((high - low) / 2.56, sds[len(sds) // 2])):
        return False

    def of_block(number: int, values: Floats, sd: Floats, *others: float | Floats) -> Floats:
        sums = np.zeros((7, _CLASSES))
        for part in chunks(len(values)):
            weight, jump, tails = (a if isinstance(a, float) else a[part] for a in others)
            sums += _sums(values[part] - centre, sd[part], weight, jump, tails, unit)
        return sums

    sums = summed(of_block, values, sd, share, step, df)
    mass, *means = sums[:, sums[0] > 0]
    squared, noise, first, second, third, fourth = means / mass

    variance = 1.0
    for _ in range(3):
        weight = mass / (variance + noise + _VARIANCE_FLOOR)
        mean = weight @ first / weight.sum()
        square, weight = second - 2 * mean * first + mean**2, weight**2 / mass
        signal = float(weight @ (square - noise) / weight.sum())
        variance = max(signal, 0.0)
    precision = 1 / (variance + noise + _VARIANCE_FLOOR)
    level = np.log(np.sqrt(noise) + 0.2 * math.sqrt(variance + _VARIANCE_FLOOR))
    level -= mass * precision @ level / (mass @ precision)
    if (variety := math.sqrt(mass @ level**2 / mass.sum())) < _LEAST_VARIETY:
        return False
    level, rows = np.clip(level / variety, -_MOST_SCORE, _MOST_SCORE), mass / squared
    location = _score(
        np.array([level, level**2]),
        first - mean,
        mass * precision,
        square / rows,
        1 / precision / rows,
    )
    quartic, total = (
        fourth - 4 * mean * third + 6 * mean**2 * second - 4 * mean**3 * first + mean**4,
        noise + signal,
    )
    scatter = quartic - 2 * total * square + total**2
    spread = _score(
        level[None], square - total, mass * precision**2, scatter / rows, 2 / precision**2 / rows
    )
    few = len(values) < _FEW_ROWS and not np.any(step)
    if len(values) >= _FEW_ROWS and variance < _LITTLE_SIGNAL * (mass @ noise) / mass.sum():
        variances = square / rows, 1 / precision / rows
        if _score(level[None], first - mean, mass * precision, *variances) > _TREND_CRITICAL:
            return True
    return location + spread > _CRITICAL or (few and _ranks_agree(values[some], sd[some]))


def _ranks_agree(values: Floats, sd: Floats) -> bool:
    """Spearman's test, which one far row does not blunt as it does the score test."""
    ranks = np.array([np.sign(each[:, None] - each).sum(axis=1) for each in (values, sd)])
    (own, shared), (_, other) = ranks @ ranks.T
    return bool(shared**2 * (len(sd) - 2) > _RANKS_CRITICAL * (own * other - shared**2))


def _sums(
    x: Floats,
    sd: Floats,
    share: float | Floats,
    step: float | Floats,
    df: float | Floats,
    unit: float,
) -> Floats:
    """By class, the weights times 1, themselves, the error variance, and powers 1 to 4 of x."""
    sd = np.minimum(sd, _MOST * unit) / unit
    number = (np.log(sd / _LEAST + 1) / _CLASS_WIDTH).astype(np.intp)
    # Far outliers are drawn in, but no further than their own error could explain.
    reach = _REACH * (unit * (1 + sd) + step)
    z, term = np.minimum(np.maximum(x, -reach), reach) / unit, np.full(len(x), share)
    terms = [term, term * term, term * _clipped_variance(sd, df, reach / unit)]
    terms += [term := term * z for _ in range(4)]
    return np.array([np.bincount(number, each, _CLASSES) for each in terms], np.float64)


def _clipped_variance(sd: Floats, df: float | Floats, reach: Floats) -> Floats:
    """Of a Student error that is drawn in to `reach`. Its `sd` is that at 4 df or more."""
    variance = sd * sd
    if np.min(df) >= _HEAVY_DF:
        return variance
    from scipy.special import stdtr

    # Each df is rounded by up to 2.5%, and E min(T^2, c^2) is the integral of P(T^2 > v) to c^2.
    nodes = np.full(len(sd), np.exp(np.rint(20 * np.log(df)) / 20))
    scale, c = sd * np.sqrt(1 - 2 / np.maximum(df, 4.0)) + 1e-100, np.geomspace(0.01, 1e8, 400)
    for node in np.unique(nodes[nodes < _HEAVY_DF]):
        table, rows = np.cumsum(4 * c**2 * stdtr(node, -c)) * math.log(c[1] / c[0]), nodes == node
        variance[rows] = scale[rows] ** 2 * np.interp(reach[rows] / scale[rows], c, table)
    return variance


def _score(terms: Floats, residual: Floats, weight: Floats, *variances: Floats) -> float:
    """Of the classes' mean residuals, by the sandwich's variance or normal theory's if larger."""
    terms = (terms - (terms @ weight / weight.sum())[:, None]) * weight
    sandwich, normal = ((terms * each) @ terms.T for each in variances)
    score, ridge = terms @ residual, 1e-6 * np.trace(normal) * np.eye(len(terms))
    return min(float(score @ np.linalg.solve(each + ridge, score)) for each in (sandwich, normal))

"""The benchmark's data, the same for Python and R. Nothing was tuned on these distributions."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from deconvstats._arrays import Floats
from validation.joint import shapes

#: The sd of the shared error.
SD = 1.0
_SEED = 27_182


def _single(n: int) -> dict[str, Floats]:
    """X is a Maxwell variable with sd 2, so the noise ratio is 25%."""
    rng = np.random.default_rng([_SEED, n])
    x, s, noise = 3 * np.sqrt(rng.chisquare(3, n)), rng.uniform(0.5, 1.5, n), rng.normal(size=n)
    heavy = 2 * rng.standard_t(2, n) + SD * noise
    heavy[:2] = 1e6, -1e12
    wide_sd, rising_sd = 10 ** rng.uniform(-3, 3, n), 0.2 * x * rng.lognormal(0, 0.2, n)
    exact = np.column_stack([rng.normal(size=(n, 3)), rng.integers(0, 2, (n, 2))])
    cluster = rng.integers(0, 60, n)
    return {
        "w": x + SD * noise,
        "w2": x + rng.normal(0, SD, n),
        "laplace": x + rng.laplace(0, SD / 2**0.5, n),
        "s": s,
        "per_row": x + s * noise,
        "wide_sd": wide_sd,
        "wide": x + wide_sd * noise,
        "rising_sd": rising_sd,
        "rising": x + rising_sd * noise,
        "heavy": heavy,
        "rounded": 2 * np.rint((x + SD * noise) / 2),
        "positive": x * rng.lognormal(0, 0.2, n),
        "errors": rng.normal(0, SD, n),
        "effects": (rng.random(n) < 0.3) * rng.logistic(0.5, 1.2, n) + s * noise,
        "counts": rng.poisson(x).astype(np.float64),
        "exact": exact,
        "shifted": exact @ [0.5, -0.3, 0.2, 0.4, 0.1] + np.exp(0.1 * exact[:, 0]) * x + SD * noise,
        "cluster": cluster.astype(np.float64),
        "stratum": (cluster // 4).astype(np.float64),
        "y": np.sin(x / 2) + rng.normal(0, 0.3, n),
        "line": x / 2 + rng.normal(size=n),
        "ill": (rng.logistic(size=n) < (x - 5) / 2).astype(np.float64),
        "many": rng.uniform(-2, 14, 1_000_000),
    }


def _joint(shape: str, *names: str) -> Callable[[int], dict[str, Floats]]:
    return lambda n: dict(zip(names, shapes.sample(shape, n, _SEED), strict=True))


# Made only where they are used, as a million covariance matrices are large.
_JOINT = {"two": _joint("fan", "two", "cov2"), "five": _joint("five, skewed", "five", "cov5")}


def write(n: int, codes: Iterable[str], folder: Path) -> None:
    """The arrays that the code names, in R's order, as files such as `500/exact.500.5`."""
    used, arrays = set(re.findall(r"\w+", " ".join(codes))), _single(n)
    for name in used & _JOINT.keys():
        arrays |= _JOINT[name](n)
    (folder / str(n)).mkdir()
    for name in used & arrays.keys():
        file = ".".join([name, *map(str, arrays[name].shape)])
        arrays[name].ravel("F").tofile(folder / str(n) / file)

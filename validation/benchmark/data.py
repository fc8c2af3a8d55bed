"""The benchmark's data, the same for Python and R."""

from pathlib import Path

import numpy as np

from deconvstats._arrays import Floats

#: The sd of the shared error.
SD = 1.0


def columns(n: int) -> dict[str, Floats]:
    """X is a gamma with shape 4, so the noise ratio is 25%."""
    rng = np.random.default_rng([31_415, n])
    x, s = rng.gamma(4, size=n), rng.uniform(0.5, 1.5, n)
    heavy = 2 * rng.standard_t(2, n) + rng.normal(0, SD, n)
    heavy[:2] = 1e6, -1e12
    return {
        "w": x + rng.normal(0, SD, n),
        "w2": x + rng.normal(0, SD, n),
        "laplace": x + rng.laplace(0, SD / 2**0.5, n),
        "s": s,
        "per_row": x + s * rng.normal(size=n),
        "heavy": heavy,
        "positive": x * rng.lognormal(0, 0.2, n),
        "errors": rng.normal(0, SD, n),
        "y": np.sin(x / 2) + rng.normal(0, 0.3, n),
        "many": rng.uniform(-2, 14, 1_000_000),
    }


def write(n: int, folder: Path) -> None:
    (folder / str(n)).mkdir(exist_ok=True)
    for name, values in columns(n).items():
        values.tofile(folder / str(n) / name)

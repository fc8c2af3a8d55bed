"""The simulated samples. Each is fixed by its labels, so every method sees the same ones."""

import zlib
from dataclasses import dataclass
from itertools import product

import numpy as np

from deconvstats import simulate
from deconvstats._arrays import Floats

#: The sample size, the error family and var(U) / var(X).
SETTINGS = ((100, "laplace", 0.10), (250, "normal", 0.25), (500, "normal", 0.10))
#: Never tune on this seed.
REPORT_SEED = 2027


@dataclass(frozen=True)
class Trial:
    density: simulate.Density
    n: int
    family: str
    nsr: float
    rep: int
    seed: int

    @property
    def setting(self) -> str:
        return f"{self.family} {self.nsr:.0%}"

    @property
    def key(self) -> str:
        return f"{self.density.name}/{self.n}/{self.setting}/{self.seed}/{self.rep}"

    def draw(self) -> simulate.Simulation:
        rng = np.random.default_rng([zlib.crc32(self.key.encode()), self.seed, self.rep])
        return simulate.sample(self.density, self.n, self.family, self.nsr, rng)

    def squared_error(self, estimate: Floats) -> float:
        """Averaged over the density's grid."""
        return float(np.mean((estimate - self.density.pdf(self.density.grid())) ** 2))


def trials(
    densities: list[simulate.Density], reps: int, seed: int, n: int | None = None
) -> list[Trial]:
    """`n` replaces the sample size of every setting."""
    return [
        Trial(density, n or size, family, nsr, rep, seed)
        for rep, density, (size, family, nsr) in product(range(reps), densities, SETTINGS)
    ]

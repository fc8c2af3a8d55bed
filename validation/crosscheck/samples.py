"""The inputs of the cases: simulated samples, and the data sets that the peers provide."""

import dataclasses
import math
import random
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from scipy import stats

import deconvstats as ds
from deconvstats._arrays import Floats
from validation.crosscheck import session

#: The sd of a response about its curve, which is a sine.
NOISE_SD = 0.25
_UNIT_ERRORS: dict[str, Any] = {"normal": stats.norm(), "laplace": stats.laplace(0, 0.5**0.5)}


@dataclass(frozen=True, eq=False)
class Data:
    """Each field is also a variable in the R code of a check."""

    w: Floats
    sd: float | Floats
    family: str
    kernel: str
    #: The bandwidth and the points, for checks that give them.
    h: float
    x: Floats
    #: A response, a second reading, and a sample of pure errors.
    y: Floats = field(default_factory=lambda: np.empty(0))
    w2: Floats = field(default_factory=lambda: np.empty(0))
    errors: Floats = field(default_factory=lambda: np.empty(0))

    @property
    def error(self) -> ds.ErrorModel:
        return ds.Normal(sd=self.sd) if self.family == "normal" else ds.Laplace(sd=self.sd)

    @property
    def kde(self) -> ds.DeconvKDE:
        return ds.DeconvKDE(self.w, self.error, kernel=self.kernel)

    @property
    def fingerprint(self) -> Floats:
        """Changes with any input, the order of the rows included, but not with rounding noise."""
        numbers = [np.ravel(v) for v in vars(self).values() if not isinstance(v, str)]
        return np.array([v @ np.linspace(1, 2, len(v)) ** 2 for v in numbers])


@dataclass(frozen=True)
class Sample:
    name: str
    make: Callable[[], Data]
    #: The R package that holds the data. Such a case cannot be replayed.
    package: str | None = None

    @cached_property
    def data(self) -> Data:
        return self.make()

    def changed(self, how: str, changes: Callable[[Data], dict[str, Any]]) -> "Sample":
        def make() -> Data:
            return dataclasses.replace(self.data, **changes(self.data))

        return Sample(f"{self.name}, {how}", make, self.package)

    def in_units(self, unit: float, origin: float = 0.0) -> "Sample":
        return self.changed(
            f"times {unit:g} plus {origin:g}",
            lambda d: (
                {name: getattr(d, name) * unit for name in ("sd", "h", "errors")}
                | {name: getattr(d, name) * unit + origin for name in ("w", "x", "w2")}
            ),
        )

    def with_kernel(self, kernel: str) -> "Sample":
        # These factors give about the same smoothing as the default kernel does.
        factor = {"gaussian": math.sqrt(6), "sinc": 2.0}[kernel]
        return self.changed(f"{kernel} kernel", lambda d: {"kernel": kernel, "h": d.h * factor})


def uniforms(seed: str, *shape: int) -> Floats:
    """Python guarantees this stream in all its versions, which NumPy does not for its own."""
    stream = random.Random(zlib.crc32(seed.encode()))
    return np.reshape([stream.random() for _ in range(math.prod(shape))], shape)


def unit_errors(family: str, probabilities: Floats) -> Floats:
    return np.asarray(_UNIT_ERRORS[family].ppf(probabilities))


def simulated(density: int, n: int, family: str, nsr: float, per_row: bool = False) -> Sample:
    """A sample from one of the paper's densities, drawn by inverting distribution functions."""
    truth = ds.simulate.density(density)
    name = f"{truth.name}, n={n}, {family} {nsr:.0%}" + (" per row" if per_row else "")

    def make() -> Data:
        u, spread = uniforms(name, 7, n), math.sqrt(truth.variance)
        weights, parts = zip(*truth.components, strict=True)
        which = np.searchsorted(np.cumsum(weights)[:-1], u[0])
        true = np.choose(which, [part.ppf(u[1]) for part in parts])
        sd = spread * math.sqrt(nsr) * (0.5 + u[2] if per_row else 1.0)
        first, second, errors = sd * unit_errors(family, u[3:6])
        y = np.sin(1.5 * (true - truth.mean) / spread) + NOISE_SD * unit_errors("normal", u[6])
        h = 0.22 * spread * (n / 100) ** -0.15
        x = truth.mean + spread * np.linspace(-2.5, 2.5, 21)
        return Data(true + first, sd, family, "fourier-triweight", h, x, y, true + second, errors)

    return Sample(name, make)


def design(
    sizes: tuple[int, ...], families: str = "normal laplace", **options: bool
) -> list[Sample]:
    """Each density with each family, cycling through the sizes, noise levels and units."""
    units = [(1e-3, 0.0), (50.0, 1e4), (0.2, -7.0)]
    samples = []
    for shift, family in enumerate(families.split()):
        for density in range(1, 9):
            turn = density + shift
            nsr = (0.1, 0.25)[turn % 2]
            sample = simulated(density, sizes[turn % len(sizes)], family, nsr, **options)
            samples.append(sample.in_units(*units[turn // 3 % 3]) if turn % 3 == shift else sample)
    return samples


def _provided(package: str, name: str, family: str, h: float, x: Floats, columns: str) -> Sample:
    def make() -> Data:
        code = (
            f'data({name}, package = "{package}", envir = environment()); with({name}, {columns})'
        )
        found: dict[str, Any] = session.evaluate(code, {})
        sd = found.pop("sd")
        sd = sd if len(sd) > 1 else float(sd[0])
        return Data(sd=sd, family=family, kernel="fourier-triweight", h=h, x=x, **found)

    return Sample(f"{name} of {package}, {family}", make, package)


def framingham(package: str, family: str) -> Sample:
    """Blood pressure in mmHg. The means of the two exams are the replicates."""
    columns = """{
        w <- (SBP21 + SBP22) / 2
        w2 <- (SBP31 + SBP32) / 2
        list(w = w, w2 = w2, sd = stats::sd(w - w2) / sqrt(2))
    }"""
    if package == "decon":
        columns = columns.replace("SBP2", "SBP1").replace("SBP3", "SBP2")
    return _provided(package, "framingham", family, 3.0, np.linspace(90, 190, 21), columns)


GALAXY = _provided(
    "decon", "galaxy", "normal", 8.0, np.linspace(20, 260, 21), "list(w = V, sd = Err, y = Rkpc)"
)

"""Kernels, each given by its Fourier transform."""

import math
from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np

from deconvstats._arrays import Floats, smooth_step
from deconvstats._data.checks import look_up
from deconvstats._wording import say

# The step of numerical derivatives, over the cutoff: it balances rounding against truncation.
_STEP = 1e-4


class Kernel(ABC):
    """A symmetric kernel, given by its Fourier transform.

    A subclass sets `mu2` and writes `ft`. The transform must fall smoothly to zero at `cutoff`:
    the more of its derivatives vanish there, the shorter the kernel's tails.

    Attributes
    ----------
    name : str
        What results call the kernel. The default is the name of the class.
    mu2 : float
        The kernel's variance, which is minus the transform's second derivative at zero. Zero
        marks a kernel of higher order.
    cutoff : float
        The transform is zero, or negligible, beyond this. The default is 1.
    band_limited : bool
        Whether the transform is exactly zero beyond the cutoff. If not, the kernel can undo only
        errors whose characteristic function falls more slowly.
    """

    mu2: float
    cutoff: float = 1.0
    band_limited: bool = True
    #: Marks the sinc kernel, whose transform jumps at the cutoff. It has an engine of its own.
    sharp: bool = False

    @property
    def name(self) -> str:
        """What results call the kernel."""
        return type(self).__name__

    @abstractmethod
    def ft(self, u: Floats) -> Floats:
        """The Fourier transform.

        Parameters
        ----------
        u : ndarray
            Frequencies times the bandwidth. None is negative, and they may pass the cutoff.

        Returns
        -------
        ndarray
            The transform, shaped like `u`. It is 1 at zero.
        """

    def ft_derivatives(self, u: Floats) -> tuple[Floats, Floats]:
        """The transform's derivatives, which regression needs. By default they are numerical.

        Parameters
        ----------
        u : ndarray
            As for `ft`.

        Returns
        -------
        first, second : ndarray
            Each shaped like `u`.
        """
        step = _STEP * self.cutoff
        before, after = self.ft(np.abs(u - step)), self.ft(u + step)
        return (after - before) / (2 * step), (after - 2 * self.ft(u) + before) / step**2

    @cached_property
    def corrected(self) -> "Kernel":
        """A kernel with less bias at the same bandwidth, on which intervals are centred."""
        return _Debiased(self) if self.mu2 else _Widened(self)

    @cached_property
    def quadrature(self) -> tuple[Floats, Floats]:
        """Gauss-Legendre nodes and weights from zero to the cutoff."""
        nodes, weights = np.polynomial.legendre.leggauss(40)
        return (nodes + 1) * self.cutoff / 2, weights * self.cutoff / 2

    def __str__(self) -> str:
        return self.name


class FourierTriweight(Kernel):
    name = "fourier-triweight"
    mu2 = 6.0

    def ft(self, u: Floats) -> Floats:
        base = np.maximum(1 - u * u, 0.0)
        return np.asarray(base * base * base)

    def ft_derivatives(self, u: Floats) -> tuple[Floats, Floats]:
        base = np.maximum(1 - u * u, 0.0)
        return -6 * u * base * base, 6 * base * (5 * u * u - 1)


class Gaussian(Kernel):
    name = "gaussian"
    mu2 = 1.0
    cutoff = 8.0
    band_limited = False

    def ft(self, u: Floats) -> Floats:
        return np.exp(-0.5 * u * u)

    def ft_derivatives(self, u: Floats) -> tuple[Floats, Floats]:
        return -u * self.ft(u), (u * u - 1) * self.ft(u)


class Sinc(Kernel):
    name = "sinc"
    mu2 = 0.0
    sharp = True

    def ft(self, u: Floats) -> Floats:
        return (u <= 1).astype(np.float64)


class FlatTop(Kernel):
    """One up to 1/2, then falling to zero at 1 with three continuous derivatives."""

    name = "flat-top"
    mu2 = 0.0

    def ft(self, u: Floats) -> Floats:
        return smooth_step(2 - 2 * u)


class _Debiased(Kernel):
    """The estimate minus its estimated bias: the transform times the start of its reciprocal."""

    mu2 = 0.0

    def __init__(self, base: Kernel) -> None:
        self.base = base
        self.cutoff, self.band_limited = base.cutoff, base.band_limited

    def ft(self, u: Floats) -> Floats:
        lost = self.base.mu2 / 2 * u * u
        return np.asarray(self.base.ft(u) * (1 + lost + lost * lost / 2))


class _Widened(Kernel):
    """For a kernel with no leading bias term: a flat top that reaches higher frequencies."""

    mu2 = 0.0

    def __init__(self, base: Kernel) -> None:
        self.cutoff, self.flat = 1.35 * base.cutoff, base.cutoff * (1.0 if base.sharp else 0.75)

    def ft(self, u: Floats) -> Floats:
        return smooth_step((self.cutoff - u) / (self.cutoff - self.flat))


def normal_roughness(order: int) -> float:
    """The integral of the squared derivative of this order of the standard normal density."""
    return math.gamma(order + 0.5) / (2 * math.pi)


TRIWEIGHT = FourierTriweight()
KERNELS: dict[str, Kernel] = {k.name: k for k in (TRIWEIGHT, Gaussian(), Sinc(), FlatTop())}


def as_kernel(kernel: Any) -> Kernel:
    """The kernel that a model's `kernel` argument stands for.

    Parameters
    ----------
    kernel : str or Kernel
        A name in `KERNELS`, in any letter case, or an instance.

    Returns
    -------
    Kernel
        The kernel, once a user's subclass has been checked.
    """
    if isinstance(kernel, type):
        raise TypeError(f"kernel is the class {kernel.__name__}. Call it: {kernel.__name__}().")
    if not isinstance(kernel, Kernel):
        return look_up(kernel, "kernel", KERNELS)
    if kernel is not KERNELS.get(kernel.name) and (fault := _fault(kernel)):
        raise ValueError(f"The kernel {kernel.name} cannot be used: {fault}.")
    return kernel


def as_argument(kernel: Kernel) -> str | Kernel:
    """The inverse of `as_kernel`: a name wherever one will do."""
    return kernel.name if kernel is KERNELS.get(kernel.name) else kernel


def _fault(kernel: Kernel) -> str | None:
    if not 0 < kernel.cutoff < math.inf:
        return "its cutoff must be positive and finite"
    u = kernel.cutoff * np.array([[0.0, 1 - 1e-9], [1.1, 3.0]])
    values = np.asarray(kernel.ft(u))
    if values.shape != u.shape or values.dtype.kind != "f" or not np.isfinite(values).all():
        return "ft must return one finite real number for each u. Write it with NumPy functions"
    if abs(values[0, 0] - 1) > 1e-9:
        return f"ft(0) must be 1, but is {values[0, 0]:.4g}. Give its Fourier transform"
    if kernel.sharp or np.abs(values.ravel()[1:]).max() > 1e-6:
        return (
            f"ft must fall to zero at the cutoff, {kernel.cutoff:g}, without a jump, and stay "
            f"there. Set cutoff, or clip ft with {say('np.maximum')}"
        )
    # A kink at zero, which leaves no variance, shows as a huge curvature.
    implied = -float(Kernel.ft_derivatives(kernel, np.zeros(1))[1][0])
    implied = implied if abs(implied) * kernel.cutoff**2 > 1e-4 else 0.0
    if not abs(getattr(kernel, "mu2", math.nan) - implied) <= 0.01 * implied:
        return f"mu2 must be set to minus the second derivative of ft at zero, {implied:.4g}"
    return None

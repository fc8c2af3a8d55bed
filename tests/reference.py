"""The papers' formulas as slow, plain sums and quadrature. They share no code with the package."""

import math

import numpy as np
from scipy import optimize


def flat_top(u):
    v = np.clip(2 - 2 * u, 0, 1)
    return 35 * v**4 - 84 * v**5 + 70 * v**6 - 20 * v**7


# name: (transform, where it ends, second moment)
KERNELS = {
    "fourier-triweight": (lambda u: (1 - u**2) ** 3, 1, 6),
    "gaussian": (lambda u: np.exp(-(u**2) / 2), 12, 1),
    "sinc": (np.ones_like, 1, 0),
    "flat-top": (flat_top, 1, 0),
}
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(24)


def normal(sd):
    """A characteristic function that gives rows (or one shared row) by frequencies."""
    return lambda t: np.exp(-0.5 * np.outer(sd, t) ** 2)


def laplace(sd):
    return lambda t: 1 / (1 + np.outer(sd, t) ** 2 / 2)


def quadrature(top, span):
    """Nodes and weights on [0, top] that resolve exp(i t span)."""
    edges = np.linspace(0, top, 2 * math.ceil(top * span / 40) + 5)
    half = (edges[1] - edges[0]) / 2
    return (edges[:-1, None] + half * (_NODES + 1)).ravel(), np.tile(
        half * _WEIGHTS, len(edges) - 1
    )


def row_terms(w, cf, t, weights=None):
    """Each row's term in the estimated characteristic function of X, rows by frequencies."""
    share = np.ones(len(w)) if weights is None else np.asarray(weights, float)
    share = share / share.sum()
    phi = np.broadcast_to(cf(t), (len(w), len(t)))
    return share[:, None] * phi.conj() * np.exp(1j * np.outer(w, t)) / (share @ abs(phi) ** 2)


def density(w, cf, h, x, kernel="fourier-triweight", weights=None, deriv=0, span=None):
    ft, end, _ = KERNELS[kernel]
    w, x = np.asarray(w, float), np.atleast_1d(x).astype(float)
    t, dt = quadrature(end / h, span or np.ptp(np.append(w, x)))
    spectrum = row_terms(w, cf, t, weights).sum(axis=0) * ft(h * t) * (-1j * t) ** deriv
    return (np.exp(-1j * np.outer(x, t)) @ (spectrum * dt)).real / np.pi


class Criteria:
    """The global selectors' criteria and their continuous solutions."""

    def __init__(self, w, cf, variance_x, kernel="fourier-triweight", weights=None):
        self.w, self.cf, self.sd, self.weights = w, cf, math.sqrt(variance_x), weights
        self.ft, self.end, self.mu2 = KERNELS[kernel]

    def parts(self, h):
        """t, dt / pi, the squared modulus of the estimated cf, and its diagonal terms."""
        t, dt = quadrature(self.end / h, np.ptp(self.w))
        terms = row_terms(self.w, self.cf, t, self.weights)
        return t, dt / np.pi, abs(terms.sum(axis=0)) ** 2, (abs(terms) ** 2).sum(axis=0)

    def variance(self, h, order=0):
        t, dt, _, diagonal = self.parts(h)
        return np.sum(t ** (2 * order) * self.ft(h * t) ** 2 * diagonal * dt)

    def roughness(self, stages):
        r = stages + 2
        theta = math.factorial(2 * r) / (2 * self.sd) ** (2 * r + 1) / math.factorial(r)
        theta, pilot = theta / math.sqrt(math.pi), None
        for order in range(stages + 1, 1, -1):
            pilot = optimize.brentq(
                lambda h, r=order, th=theta: math.log(self.variance(h, r) / (h**2 * self.mu2 * th)),
                self.sd / 20,
                3 * self.sd,
                rtol=1e-8,
            )
            t, dt, power, _ = self.parts(pilot)
            theta = np.sum(t ** (2 * order) * self.ft(pilot * t) ** 2 * power * dt)
        return theta, pilot

    def minimise(self, criterion, low=None, high=None):
        bounds = (low or self.sd / 20, high or self.sd)
        options = {"xatol": 1e-7 * self.sd}
        return optimize.minimize_scalar(criterion, bounds=bounds, options=options).x

    def plug_in(self, stages=2):
        theta, _ = self.roughness(stages)
        return self.minimise(lambda h: h**4 * self.mu2**2 * theta / 4 + self.variance(h))

    def bootstrap(self):
        """For one shared error and equal weights."""
        n, pilot = len(self.w), self.roughness(2)[1]
        t, dt, power, _ = self.parts(pilot)
        signal = power * self.ft(pilot * t) ** 2 * dt

        def mise(h):
            ft = self.ft(np.minimum(h * t, self.end))
            return self.variance(h) + signal @ ((1 - 1 / n) * ft**2 - 2 * ft)

        return self.minimise(mise)

    def cross_validation(self, h):
        t, dt, power, diagonal = self.parts(h)
        # What the off-diagonal terms sum to when X is constant: (n - 1) / n for a shared error.
        unit = row_terms(np.zeros(len(self.w)), self.cf, t, self.weights) * self.cf(t)
        pairs = 1 - (abs(unit) ** 2).sum(axis=0)
        ft = self.ft(h * t)
        return np.sum((ft**2 * power - 2 * ft * (power - diagonal) / pairs) * dt)

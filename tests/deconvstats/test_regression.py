"""The regression formulas against direct quadrature and ordinary local polynomials."""

import numpy as np
import pytest

import deconvstats as ds
from tests import reference

RNG = np.random.default_rng(70)
X = RNG.normal(size=200)
Y = 3 + np.sin(1.5 * X) + RNG.normal(0, 0.3, 200)
W = X + RNG.normal(0, 0.4, 200)
SDS, WEIGHTS = RNG.uniform(0.1, 0.6, 200), RNG.uniform(0.2, 3, 200)
POINTS = np.linspace(-1.5, 1.5, 13)
ERRORS = {
    "normal": (ds.Normal(sd=0.4), reference.normal(0.4)),
    "laplace": (ds.Laplace(sd=0.4), reference.laplace(0.4)),
    "one sd per row": (ds.Normal(sd=SDS), reference.normal(SDS)),
    "skewed, with a mean": (
        ds.CustomError(lambda t: (1 - 0.2j * t) ** -4, sd=0.4),
        lambda t: (1 - 0.2j * t[None]) ** -4,
    ),
}


def moment_sums(cf, h, weights):
    """S_k and T_k, with the transform's derivatives taken from its polynomial."""
    t, dt = reference.quadrature(1 / h, 12)
    terms, ft = reference.row_terms(W, cf, t, weights), np.polynomial.Polynomial([1, 0, -1]) ** 3
    waves = np.exp(-1j * np.outer(t, POINTS)) * dt[:, None] / np.pi
    rows = [((terms * (1j * h) ** k * ft.deriv(k)(h * t)) @ waves).real for k in range(3)]
    return [row.sum(axis=0) for row in rows], [Y @ row for row in rows]


def local_polynomial(kernel, degree):
    """Weighted least squares at each point, which allows a kernel's negative lobes."""
    fits = []
    for x in POINTS:
        design = np.vander(W - x, degree + 1, increasing=True)
        weighted = design.T * kernel(W - x)
        fits.append(np.linalg.solve(weighted @ design, weighted @ Y)[0])
    return np.array(fits)


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["equal", "weighted"])
@pytest.mark.parametrize("name", ERRORS)
def test_ratios_match_quadrature(name, weights):
    error, cf = ERRORS[name]
    (s0, s1, s2), (t0, t1, _) = moment_sums(cf, 0.25, weights)
    constant, linear = (
        ds.DeconvReg(Y, W, error, degree=degree, weights=weights).fit(bw=0.25, ridge=0.2)
        for degree in (0, 1)
    )
    assert constant.evaluate(POINTS, raw=True) == pytest.approx(t0 / s0, abs=1e-5)
    expected = (s2 * t0 - s1 * t1) / (s0 * s2 - s1**2)
    assert linear.evaluate(POINTS, raw=True) == pytest.approx(expected, abs=1e-5)
    assert s0.min() < 0.2 < s0.max()
    for res in (constant, linear):
        assert res.ridged_ratio(POINTS) == pytest.approx(t0 / np.maximum(s0, 0.2), abs=1e-5)


@pytest.mark.parametrize("raw", [True, False])
@pytest.mark.parametrize("sd", [0, 1e-5])
@pytest.mark.parametrize("degree", [0, 1])
@pytest.mark.parametrize(("kernel", "h"), [("gaussian", 0.3), ("fourier-triweight", 0.12)])
def test_a_vanishing_error_gives_the_ordinary_local_fit(kernel, h, degree, sd, raw):
    def shape(distance):
        return reference.density([0.0], reference.normal(0), h, distance, kernel)

    res = ds.DeconvReg(Y, W, ds.Laplace(sd=sd), degree=degree, kernel=kernel).fit(bw=h)
    assert res.evaluate(POINTS, raw) == pytest.approx(local_polynomial(shape, degree), abs=1e-5)

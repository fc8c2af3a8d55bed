"""Seeded properties that every model has."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import deconvstats as ds

MODELS = ["DeconvKDE", "local DeconvKDE", "DeconvCDF", "DeconvMLE", "DeconvReg"]
pytestmark = pytest.mark.parametrize("name", MODELS)
few = settings(max_examples=5)


class Data:
    def __init__(self, seed, n, density, family, per_row):
        self.rng = np.random.default_rng(seed)
        truth = ds.simulate.density(density)
        self.spread, self.family = truth.variance**0.5, family
        x = truth.rvs(n, self.rng)
        self.sd = 0.35 * self.spread * (self.rng.uniform(0.5, 1.5, n) if per_row else np.ones(n))
        self.w = x + family(sd=self.sd).rvs(rng=self.rng)
        self.y = np.sin(x / self.spread) + self.rng.normal(0, 0.2, n)
        self.points = np.quantile(x, [0.2, 0.4, 0.6, 0.8])

    def fit(self, name, rows=slice(None), unit=1, origin=0, noise=1, weights=None, **options):
        w, error = self.w[rows] * unit + origin, self.family(sd=self.sd[rows] * unit * noise)
        response = [self.y[rows]] if name == "DeconvReg" else []
        model = getattr(ds, name.split()[-1])(*response, w, error, weights=weights)
        return model.fit(**({"bw": "ebbsd1"} if "local" in name else {}) | options)


samples = st.builds(
    Data,
    st.integers(0, 1000),
    st.integers(60, 400),
    st.integers(1, 8),
    st.sampled_from([ds.Normal, ds.Laplace]),
    st.booleans(),
)


def answers(res, x):
    return res.get_prediction(x).summary_frame().to_numpy()


def assert_close(got, expected, tolerance):
    np.testing.assert_allclose(got, expected, rtol=0, atol=tolerance * np.nanmax(np.abs(expected)))


@few
@given(data=samples, exponent=st.floats(-9, 9), shift=st.floats(-1e4, 1e4))
def test_units_and_origin(name, data, exponent, shift):
    unit = 10**exponent
    moved = data.fit(name, unit=unit, origin=shift * unit)
    factor = 1 if name in ("DeconvCDF", "DeconvReg") else unit
    expected = answers(data.fit(name), data.points)
    assert_close(answers(moved, (data.points + shift) * unit) * factor, expected, 1e-5)


@few
@given(data=samples)
def test_row_order(name, data):
    shuffled = data.fit(name, data.rng.permutation(len(data.w)))
    assert_close(answers(shuffled, data.points), answers(data.fit(name), data.points), 1e-7)


@few
@given(data=samples, factor=st.floats(1e-6, 1e6))
def test_only_the_ratios_of_weights_matter(name, data, factor):
    weights = data.rng.uniform(0.5, 2, len(data.w))
    scaled, plain = (data.fit(name, weights=weights * k) for k in (factor, 1))
    assert_close(answers(scaled, data.points), answers(plain, data.points), 1e-6)


@few
@given(data=samples)
def test_integer_weights_are_repeated_rows(name, data):
    """Repeated rows claim a larger sample, so chosen smoothing agrees only for 0 and 1."""
    chooses = name in ("DeconvMLE", "local DeconvKDE")
    counts = data.rng.integers(0, 2 if chooses else 4, len(data.w))
    options = {} if chooses else {"bw": 0.3 * data.spread}
    weighted = data.fit(name, weights=counts, **options)
    repeated = data.fit(name, np.repeat(np.arange(len(counts)), counts), **options)
    expected = repeated.evaluate(data.points, raw=True)
    assert_close(weighted.evaluate(data.points, raw=True), expected, 1e-6)


@few
@given(data=samples)
def test_vanishing_error(name, data):
    slight, none = (data.fit(name, noise=noise).evaluate(data.points) for noise in (1e-7, 0))
    assert_close(slight, none, 1e-3)


@few
@given(data=samples)
def test_saving_and_pickling(name, tmp_path_factory, data):
    res, path = data.fit(name), tmp_path_factory.mktemp("saved") / "fit"
    expected = answers(res, data.points)
    res.save(path)
    for copy in (ds.load(path), pickle.loads(pickle.dumps(res))):
        np.testing.assert_array_equal(answers(copy, data.points), expected)
        assert copy.to_frame().equals(res.to_frame())
        assert str(copy.summary()) == str(res.summary())

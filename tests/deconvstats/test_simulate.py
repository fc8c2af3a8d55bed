import numpy as np
import pytest
from scipy import stats

import deconvstats as ds


@pytest.mark.parametrize("number", range(1, 9))
@pytest.mark.parametrize("error", ["normal", "laplace"])
def test_samples_follow_their_density_and_noise_ratio(number, error):
    data = ds.simulate.sample(number, 40_000, error, 0.25, rng=number)
    assert stats.kstest(data.x, data.density.cdf).pvalue > 0.001
    assert np.var(data.w - data.x) / np.var(data.x) == pytest.approx(0.25, rel=0.05)
    grid = data.density.grid(4000)
    assert np.trapezoid(data.density.pdf(grid), grid) == pytest.approx(0.998, abs=1e-4)


def test_variances_worked_by_hand():
    assert ds.simulate.density("bimodal").variance == pytest.approx(1 + 2.5**2)
    assert ds.simulate.density(5).variance == pytest.approx(9.8 + 0.24 * 64)
    assert ds.simulate.density(6).variance == pytest.approx(0.67)

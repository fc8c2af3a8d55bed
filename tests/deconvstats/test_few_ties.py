"""In a few dozen rows, two or three equal values are already a limit or exact zeros."""

import numpy as np
import pytest

import deconvstats as ds

ERROR = ds.Normal(sd=0.5)


def rows(w):
    return ds.DeconvMLE(w, ERROR).fit().summary().rows


@pytest.mark.parametrize(("side", "row"), [(1, "Censored below"), (-1, "Censored above")])
@pytest.mark.parametrize(("n", "tied"), [(12, 2), (30, 2), (60, 3)])
def test_lone_ties_at_an_end_are_a_limit(n, tied, side, row):
    w = np.sort(np.random.default_rng(n).normal(10, 1, n))
    assert row not in rows(side * w)
    assert row in rows(side * w.clip(w[tied - 1]))


def test_ties_that_are_common_make_no_limit():
    for seed in range(10):
        w = np.random.default_rng(seed).normal(10, 1, 8).repeat(3)
        assert not any(row.startswith(("Censored", "Other")) for row in rows(w))

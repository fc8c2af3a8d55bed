"""Readings that all have one value."""

import numpy as np
import pandas as pd
import pytest

import deconvstats as ds

ERROR = ds.Normal(sd=0.5)


@pytest.mark.parametrize("model", [ds.DeconvMLE, ds.DeconvKDE, ds.DeconvCDF])
@pytest.mark.parametrize("value", [0, 7])
def test_a_few_equal_readings_are_centred_and_no_surer_than_their_mean(model, value):
    res = model([value] * 5, ERROR).fit()
    assert res.quantile(0.5) == pytest.approx(value, abs=0.025)
    low, high = np.ravel(res.get_quantile(0.5).conf_int()) - value
    assert -1 < low < -1.96 * 0.5 / 5**0.5 < 1.96 * 0.5 / 5**0.5 < high < 1


@pytest.mark.parametrize(
    "make",
    [
        lambda: ds.DeconvMLE([7] * 11, ERROR),
        lambda: ds.DeconvMLE([7] * 5, ds.Normal(sd=0)),
        lambda: ds.DeconvMLE([7] * 5, ds.UnknownError(sd=(0.1, 1))),
        lambda: ds.DeconvReg(np.arange(8), [7] * 8, ERROR),
    ],
    ids=["long", "exact", "unknown error", "covariate"],
)
def test_other_constant_columns_are_refused(make):
    with pytest.raises(ValueError, match="constant"):
        make()


def test_a_category_whose_readings_were_all_filled_in_is_named():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"site": list("abc") * 100, "w": rng.normal(10, 1, 300)})
    data.loc[data.site == "b", "w"] = data.w[data.site != "b"].mean()
    with pytest.raises(ValueError, match=r"site\[T.b\].*filled in"):
        ds.DeconvMLE.from_formula("w ~ site", data, ERROR).fit()

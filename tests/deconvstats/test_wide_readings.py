"""Wrong ways to ask for groups from columns of readings name the call that works."""

import re

import numpy as np
import pandas as pd
import pytest

import deconvstats as ds

RNG = np.random.default_rng(0)
DATA = pd.DataFrame(RNG.normal(RNG.normal(size=(200, 1)), 0.5, (200, 2)), columns=["w1", "w2"])
DATA = DATA.assign(sex=["f", "m"] * 100, weight=RNG.uniform(1, 2, 200))
WIDE, REPLICATES = DATA[["w1", "w2"]], ds.Replicates(["w1", "w2"])
CALL = "DeconvMLE.from_replicates(data[['w1', 'w2']], exog=data[['sex']])"


@pytest.mark.parametrize(
    "attempt",
    [
        lambda: ds.DeconvMLE.from_formula("w1 + w2 ~ sex", DATA),
        lambda: ds.DeconvKDE.from_formula("cbind(w1,w2) ~ C(sex)", DATA.to_dict("list")),
        lambda: ds.DeconvMLE.from_formula("w1 ~ sex", DATA, REPLICATES),
        lambda: ds.DeconvMLE.from_formula("w ~ sex", DATA, {"w": REPLICATES}),
        lambda: ds.DeconvMLE(WIDE, REPLICATES),
        lambda: ds.DeconvKDE(WIDE, REPLICATES),
        lambda: ds.DeconvReg(DATA.weight, DATA.w1, REPLICATES),
        lambda: ds.DeconvMLE.from_replicates(WIDE).fit().by_group("sex"),
        lambda: ds.DeconvKDE.from_replicates(WIDE).fit().among(sex="f"),
    ],
)
def test_the_working_call_is_named(attempt):
    with pytest.raises((ValueError, TypeError, AttributeError), match=re.escape(CALL)):
        attempt()


def test_that_call_works():
    res = eval(CALL, {"DeconvMLE": ds.DeconvMLE, "data": DATA}).fit()
    assert res.by_group("sex", lower=0).estimate.tolist() == pytest.approx([0.5, 0.5], abs=0.15)


@pytest.mark.parametrize("option", ["weights", "strata", "clusters"])
def test_a_name_is_no_column(option):
    with pytest.raises(TypeError, match=re.escape("the column itself, as in data['weight']")):
        ds.DeconvMLE.from_replicates(WIDE, **{option: "weight"})

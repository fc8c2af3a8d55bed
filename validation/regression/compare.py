"""The table of accuracy."""

import itertools
from collections.abc import Collection

import numpy as np
import pandas as pd
from tqdm import tqdm

from validation.regression import rivals
from validation.regression.curves import CURVES, FAMILIES


def accuracy(samples: int, live: Collection[str] = ()) -> pd.DataFrame:
    """Median integrated squared errors, and the coverage of our 95% pointwise intervals."""
    rows = []
    cases = list(itertools.product(CURVES, FAMILIES, range(samples)))
    for name, family, index in tqdm(cases, "Fitting", disable=None):
        curve = CURVES[name]
        data, x = curve.sample(family, index), curve.grid
        prediction = data.model().fit().get_prediction(x)
        lower, upper = prediction.conf_int().T
        peers = {
            peer: curve.ise(rivals.live(peer, data, x))
            if peer in live
            else rivals.recorded(peer, name, index, data)
            for peer in rivals.PEERS
        }
        rows.append(
            {
                "curve": name,
                "error": family,
                "ours": curve.ise(prediction.predicted_mean),
                "naive": curve.ise(rivals.naive(data, x)),
                **peers,
                "coverage": np.mean((lower <= curve.mean(x)) & (curve.mean(x) <= upper)),
            }
        )
    by_case = pd.DataFrame(rows).groupby(["curve", "error"], sort=False)
    table = by_case[["ours", "naive", *rivals.PEERS]].median()
    ratio = table["ours"] / table[rivals.PEERS].min(axis=1)
    return table.assign(ratio=ratio, coverage=by_case["coverage"].mean())

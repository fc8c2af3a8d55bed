"""How often 95% intervals hold the truth, for two kinds of person, their difference, and groups."""

import numpy as np
import pandas as pd
from scipy import special

import deconvstats as ds
from validation.populations.scenarios import SCENARIOS, SHAPES

SEEDS = {"tune": 0, "report": 1}
#: By sex, and the youngest fifth, the oldest, and those between.
GROUPS = {"sex": None, "age": [0, *(50 + 10 * special.ndtri([0.2, 0.8])), 100]}


def coverage(name: str, which: str, samples: int) -> dict[str, float]:
    scenario, shapes = SCENARIOS[name], SHAPES[which]
    levels = np.array(scenario.levels)
    old, young = (scenario.quantile(levels, *who, shapes) for who in ((1.0, 1), (-1.0, 0)))
    # The whole population, on an even lattice of ages and probabilities.
    even = (np.arange(400) + 0.5) / 400
    ages, sexes = special.ndtri(even)[:, None], np.arange(2)[:, None, None]
    above = np.mean(scenario.quantile(even, ages, sexes, shapes) > old[1], axis=2)
    by_age = np.array([band.mean(axis=1) for band in np.split(above, [80, 320], axis=1)])
    rows = []
    for number in range(samples):
        res = scenario.model(shapes, np.random.default_rng([SEEDS[which], number])).fit()
        assert isinstance(res, ds.ConditionalResults)
        first = res.given(age=60, sex="m").get_quantile(levels)
        second = res.given(age=40, sex="f").get_quantile(levels)
        table = res.by_group(GROUPS, lower=old[1])
        truth = by_age[table.age.map(_band), (table.sex == "m").astype(int)]
        rows.append(
            {
                "quantiles": (_holds(first, old) + _holds(second, young)) / 2,
                "differences": _holds(first - second, old - young),
                "population share": _holds(res.get_prob(lower=old[1]), above.mean()),
                "groups' shares": np.mean((table.ci_lower <= truth) & (truth <= table.ci_upper)),
                "error": np.mean((first.predicted_mean - old) ** 2),
                "se": np.mean(first.se_mean**2),
            }
        )
    means = pd.DataFrame(rows).mean()
    error, se = means.pop("error"), means.pop("se")
    return {str(k): v for k, v in means.items()} | {"se over RMSE": (se / error) ** 0.5}


def _band(label: str) -> int:
    """Of a label such as "[41.6, 58.4)". A small sample may lack some groups."""
    return int(float(label[1:].split(",")[0]) > 0) + int(label.endswith("100)"))


def _holds(prediction: ds.Prediction, truth: np.ndarray | np.floating) -> float:
    lower, upper = prediction.conf_int().T
    return float(np.mean((lower <= truth) & (truth <= upper)))

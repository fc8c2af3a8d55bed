"""Every kind of likelihood fit that a release saved opens with the answers that it gave.

Run as a script, this writes the files of the installed release. Do that once per format.
The files are large, so later releases keep only enough of them to cover each model.
"""

import json
import zipfile
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import deconvstats as ds

SAVED = Path(__file__).with_name("saved")
NEW = pd.DataFrame({"w": [7.0, 10.0], "age": [30.0, 60.0]})


def fits():
    import statsmodels.api as sm

    rng, n = np.random.default_rng(2), 60
    age = rng.uniform(20, 80, n)
    x = rng.gamma(9, size=n) + age / 40
    data = pd.DataFrame(
        {
            "w": rng.normal(x, 0.8),
            "again": rng.normal(x, 0.8),
            "y": rng.normal(np.sin(x / 2), 0.3),
            "ill": rng.random(n) < 1 / (1 + np.exp(5 - x / 2)),
            "age": age,
            "site": np.arange(n) % 12,
        }
    )
    error, repeated = ds.Normal(sd=0.8), {"w": ds.Replicates(["first", "again"])}
    amounts = x[:, None] * rng.lognormal(0, 0.5, (n, 3)) * (rng.random((n, 3)) < 0.8)
    by_age = ds.DeconvMLE.from_formula("w ~ age", data, error, clusters="site").fit()
    twice = data.rename(columns={"w": "first"})
    return {
        "covariates": by_age,
        "subgroup": by_age.given(age=50),
        "counts": ds.DeconvMLE(rng.poisson(x), ds.Poisson()).fit(),
        "spike": ds.DeconvMLE(rng.normal(x * (age > 50)), ds.Normal(sd=1), spike=0).fit(),
        "unknown": ds.DeconvMLE(data.w, ds.UnknownError(sd=(0.5, 1))).fit(),
        "intake": ds.DeconvMLE.from_replicates(amounts).fit(),
        "curve": ds.DeconvReg.from_formula("y ~ w + age", data, error).fit(),
        "glm": ds.DeconvGLM.from_formula(
            "ill ~ w + age", twice, repeated, sm.families.Binomial()
        ).fit(),
        "joint": ds.DeconvJoint(data[["w", "y"]], ds.Normal(sd=[0.8, 0.3])).fit(),
    }


def answers(name, res):
    if name == "glm":
        found = [res.params, res.bse, res.predict(NEW), res.fittedvalues]
    elif name == "curve":
        found = [res.get_prediction(NEW).summary_frame(), res.fittedvalues]
    elif name == "joint":
        found = [res.get_corr("w", "y").summary_frame(), res.get_posterior().mean]
    else:
        found = [res.get_prob(upper=[8, 11]).summary_frame(), res.get_mean().summary_frame()]
        found += [res.params, res.bse] if name == "covariates" else []
        found += [res.posterior_mean()] if name != "subgroup" else []
    return np.concatenate([np.ravel(part) for part in found]).tolist()


ARCHIVES = sorted(SAVED.glob("*/models.zip"))
CASES = [(path, name) for path in ARCHIVES for name in zipfile.ZipFile(path).namelist()]


@pytest.mark.parametrize(("path", "name"), CASES)
def test_released_models_open_whole(path, name, tmp_path):
    with zipfile.ZipFile(path) as archive:
        ds.load(archive.extract(name, tmp_path)).save(tmp_path / "again")
    res = ds.load(tmp_path / "again")
    expected = json.loads(path.with_suffix(".json").read_text())[name]
    np.testing.assert_allclose(answers(name, res), expected, rtol=1e-4, atol=1e-5)
    assert res.version == path.parent.name
    assert res.summary().rows


@pytest.mark.parametrize("name", ["whole", "bare"])
def test_a_joint_fit_in_logs_keeps_its_distribution(name, tmp_path):
    with zipfile.ZipFile(SAVED / "0.5.0" / "logs.zip") as archive:
        ds.load(archive.extract(name, tmp_path)).save(tmp_path / "again")
    res = ds.load(tmp_path / "again")
    expected = json.loads((SAVED / "0.5.0" / "logs.json").read_text())[name]
    same = {
        "shares": res.prob(lower=[[2, 2, 0], [5, 4, 1]]),
        "density": res.evaluate([[3, 3, 1], [6, 2, 2]]),
        "llf": res.llf,
        "marginal": res.marginal("count").get_prob(lower=4).summary_frame(),
    }
    # These are now read from the marginals.
    close = {"mean": res.mean(), "corr": res.corr()}
    close["new"] = res.get_posterior([[4, 5, 1]], ds.Normal(sd=1)).mean
    if name == "whole":
        close["interval"] = res.get_prob(lower=[2, 2, 0]).conf_int()
        close["own"] = res.get_posterior().mean[:5]
    for found, tolerance in ((same, 1e-3), (close, 0.1)):
        for key, values in found.items():
            np.testing.assert_allclose(np.ravel(values), expected[key], rtol=tolerance)


def test_there_are_files_of_every_kind():
    counts = {path.name: len(list(path.glob("*.npz"))) for path in SAVED.glob("*.*.*")}
    assert +Counter(counts) == {"0.1.0": 6, "0.2.0": 6, "0.3.0": 3}
    assert Counter(path.parent.name for path, _ in CASES) == {
        "0.2.0": 9,
        "0.3.0": 5,
        "0.4.0": 4,
        "0.5.0": 2,
        "0.6.0": 3,
        "0.7.0": 6,
    }


if __name__ == "__main__":
    folder, made = SAVED / ds.__version__, fits()
    with zipfile.ZipFile(folder / "models.zip", "x", zipfile.ZIP_LZMA) as archive:
        for name, res in made.items():
            res.save(folder / name)
            archive.write(folder / name, name)
            (folder / name).unlink()
    found = {name: answers(name, res) for name, res in made.items()}
    (folder / "models.json").write_text(json.dumps(found) + "\n")

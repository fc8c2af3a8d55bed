"""An error that is learnt from a survey's readings is only as sure as its clusters allow."""

import numpy as np
import pandas as pd
import pytest

import deconvstats as ds

CLUSTERS = np.arange(30).repeat(40)


def survey(seed, repeated=8):
    """X is standard normal. Each cluster has its own error sd, and the first few are read twice."""
    rng = np.random.default_rng(seed)
    x, sd = rng.normal(size=1200), np.exp(rng.normal(-0.16, 0.4, 30))[CLUSTERS]
    readings = x[:, None] + sd[:, None] * rng.normal(size=(1200, 2))
    readings[repeated <= CLUSTERS, 1] = np.nan
    return x, readings


def doubt(model):
    changes = model.error.perturbations(np.array([0.3]), np.array(model.error.reading_sd))
    return np.linalg.norm(changes)


def test_the_sds_standard_error_matches_its_scatter():
    fits = [
        ds.DeconvMLE.from_replicates(survey(seed)[1], clusters=CLUSTERS).fit().get_std()
        for seed in range(60)
    ]
    widths = [np.ptp(fit.conf_int()) / 3.92 for fit in fits]
    assert 0.9 < np.mean(widths) / np.std([fit.predicted_mean for fit in fits]) < 1.4


def test_every_way_of_giving_the_design_widens_alike(tmp_path):
    readings = survey(1)[1]
    plain = ds.DeconvKDE.from_replicates(readings, family="normal")
    model = ds.DeconvKDE.from_replicates(readings, family="normal", clusters=CLUSTERS)
    assert doubt(model) > 1.5 * doubt(plain)

    jackknife = (CLUSTERS[:, None] != np.arange(30)) * 30 / 29
    other = ds.DeconvKDE.from_replicates(readings, family="normal", replicate_weights=jackknife)
    assert doubt(other) == pytest.approx(doubt(model), rel=0.1)

    model.fit().save(tmp_path / "fit.npz")
    assert doubt(ds.load(tmp_path / "fit.npz").model) == pytest.approx(doubt(model))


def test_long_tables_and_dropped_rows_keep_each_subjects_cluster():
    readings = survey(1)[1]
    readings[::7] = np.nan
    wide = ds.DeconvMLE.from_replicates(readings, clusters=CLUSTERS)
    long = pd.DataFrame(readings).melt(value_name="w", ignore_index=False).reset_index(names="id")
    long = long.assign(town=CLUSTERS[long.id]).sample(frac=1, random_state=0)
    model = ds.DeconvMLE.from_formula("w", long, subject="id", clusters="town")
    assert model.error.widening == pytest.approx(wide.error.widening)
    assert wide.error.widening > 1.5

    # One subject with so many readings takes several lines of the table.
    extra = long[long.id == 1].sample(60, replace=True, random_state=0)
    model = ds.DeconvMLE.from_formula("w", pd.concat([long, extra]), subject="id", clusters="town")
    assert len(model.error.scores()) == 1200 < len(model.error.readings.count)
    assert model.error.widening > 1


def test_an_error_that_grows_with_the_level_is_widened_too():
    x, readings = survey(1)
    readings = np.exp(0.7 * x[:, None] + 0.2 * (readings - x[:, None]))
    plain, model = (ds.DeconvMLE.from_replicates(readings, clusters=c) for c in (None, CLUSTERS))

    def spread(error):
        at = np.ones(1), error.reading_sd
        return np.linalg.norm([v.sd_at(*at) - error.sd_at(*at) for v in error.variants()])

    assert spread(model.error) > 1.5 * spread(plain.error) > 0


def test_a_joint_models_error_is_widened():
    x, readings = survey(1)
    tables = {"a": readings, "b": x + np.random.default_rng(0).normal(size=1200)}
    plain, model = (ds.DeconvJoint.from_replicates(tables, clusters=c) for c in (None, CLUSTERS))
    alone = ds.DeconvMLE.from_replicates(readings, clusters=CLUSTERS).error.widening
    ratio = model.error.doubt[0, 0] / plain.error.doubt[0, 0]
    assert ratio == pytest.approx(alone**2, rel=0.01)


def test_a_regression_doubts_an_error_that_few_clusters_show():
    x, readings = survey(1, repeated=30)
    data = {"z": np.random.default_rng(0).normal(size=1200)}
    data["y"] = np.random.default_rng(2).normal(x)
    readings = x[:, None] + (readings - x[:, None]) / 2

    def bse(repeated):
        error = ds.Replicates(np.where(repeated[:, None] | [True, False], readings, np.nan))
        return (
            ds.DeconvGLM.from_formula("y ~ x + z", data, {"x": error}, clusters=CLUSTERS).fit().bse
        )

    # One cluster's scores sum to zero, so a sandwich alone would take its error for certain.
    ratio = bse(CLUSTERS == 0) / bse(np.arange(1200) % 30 == 0)
    assert ratio["x"] > 2
    assert ratio["z"] < 1.3

"""A seeded slice of the awkward inputs, with some that each hit a rare path."""

import pytest

from validation.awkward import checks

RARE = [26, 483, 912, 1509, 1627, 3487, 5163, 7250, 7816, 8659, 11852, 15913, 17738]


@pytest.mark.parametrize("name", ["DeconvKDE", "DeconvCDF", "DeconvMLE", "DeconvReg"])
def test_results_are_sound_or_clearly_refused(name):
    outcomes = [checks.outcome(name, seed) for seed in [*range(20), *RARE]]
    assert [reason for kind, reason in outcomes if kind == "failed"] == []
    assert sum(kind == "sound" for kind, _ in outcomes) >= 20


def test_a_density_with_the_wrong_mass_is_caught(monkeypatch):
    evaluate = checks.ds.DeconvKDEResults.evaluate
    monkeypatch.setattr(checks.ds.DeconvKDEResults, "evaluate", lambda s, x: 1.2 * evaluate(s, x))
    assert "mass is" in checks.outcome("DeconvKDE", 1627)[1]

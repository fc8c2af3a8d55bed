"""The tables of the estimators page. A gain is a median over samples, averaged over settings."""

import numpy as np
import pandas as pd

from validation.accuracy.peers import CALLS
from validation.accuracy.random_shapes import KINDS
from validation.accuracy.shapes import PAPER

OURS = ["MLE", "adaptive"]
_SETS = ["Paper's", "Others", "Random"]
_COVERAGE = {
    "MLE coverage": "MLE",
    "CDF coverage": "MLE, CDF",
    "adaptive coverage": "adaptive",
}


def _set_of(name: str) -> str:
    if name.startswith("random "):
        return "Random"
    return "Paper's" if name in [density.name for density in PAPER] else "Others"


def gains(run: pd.DataFrame, columns: list[str] = OURS) -> pd.DataFrame:
    """By density, followed by the mean of each set. A kind of random shape counts by its share."""
    cells = run.groupby(["density", "setting"], sort=False)[columns].median()
    table = cells.groupby("density", sort=False).mean()
    shares = table.index.to_series().map(lambda name: KINDS.get(name.removeprefix("random "), 1))
    totals = table.mul(shares, axis=0).groupby(_set_of, sort=False).sum()
    return pd.concat([table, totals.div(shares.groupby(_set_of, sort=False).sum(), axis=0)])


def _by_set(run: pd.DataFrame, columns: list[str] = OURS) -> "pd.Series[float]":
    """Each estimator's mean gain on each set, and on its worst density."""
    table = gains(run, columns)
    table.loc["Worst"] = table.min()
    rows = [name for name in (*_SETS, "Worst") if name in table.index]
    return pd.Series({f"{c}: {name.lower()}": table[c][name] for c in columns for name in rows})


def by_density(run: pd.DataFrame, large: dict[str, pd.DataFrame]) -> pd.DataFrame:
    parts = [gains(run), *(gains(r).add_suffix(f", {name}") for name, r in large.items())]
    table = pd.concat(parts, axis=1)
    # Samples are resampled within their cells, for the standard error of each set's mean.
    cells = run.groupby(["density", "setting"], sort=False)
    samples = (cells.sample(frac=1, replace=True, random_state=k) for k in range(100))
    again = [gains(sample).filter(_SETS, axis=0) for sample in samples]
    errors = pd.concat(again).groupby(level=0, sort=False).std().rename("{}: standard error".format)
    return pd.concat(
        [table.rename(lambda name: f"**{name}**" if name in again[0].index else name), errors]
    )


def by_condition(runs: dict[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.DataFrame({name: _by_set(run) for name, run in runs.items()}).T


def with_peers(run: pd.DataFrame, peers: pd.DataFrame) -> pd.DataFrame:
    """On the samples that the peers were given. Failures are counted, and left out of the gains."""
    both, rows = run.join(peers, how="inner"), {}
    for name in (*OURS, *CALLS):
        failures = int(both[name].isna().sum())
        if name in CALLS:
            both[name] = np.log(both["baseline"] / both[name])
        rows[name] = [*_by_set(both, [name]), f"{failures} of {len(both)}"]
    return pd.DataFrame(rows, ["Paper's", "Others", "Worst density", "Failures"]).T


def coverage(runs: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """The mean over the densities, and in brackets the lowest."""
    rows = {}
    for name, run in runs.items():
        each = run.groupby("density")[list(_COVERAGE)].mean().rename(columns=_COVERAGE)
        rows[name] = {c: f"{each[c].mean():.0%} ({each[c].min():.0%})" for c in each}
    return pd.DataFrame(rows).T

"""The study's results, reduced to one row per case, reading and selector."""

import numpy as np
import pandas as pd

from validation.study.run import Case

KEYS = [*Case._fields, "reading", "selector"]
_GAIN_LEVELS = {"worst": 0.0, "low": 0.05, "q1": 0.25, "gain": 0.5, "q3": 0.75, "high": 0.95}
QUARTILE_SAMPLES = {"q1_sample": 0.25, "median_sample": 0.5, "q3_sample": 0.75}
COMPLEX, SIMPLE = [1, 2, 3, 4], [5, 7, 8]


def summarise(errors: pd.DataFrame) -> pd.DataFrame:
    """Quantiles of the gain, log(plug-in's ASE / selector's ASE), and samples worth a look.

    `largest_ase` is the selector's largest ASE over the plug-in's largest. Unlike the worst gain,
    it is not driven by samples on which the plug-in happens to be nearly perfect.
    """
    ase = errors.pivot(index=KEYS, columns="sample", values="ase")
    plug_in = ase.loc[[(*key[:-1], "pi") for key in ase.index]].to_numpy()
    gains, order = np.log(plug_in / ase.to_numpy()), ase.to_numpy().argsort(axis=1)
    columns = {name: np.quantile(gains, level, axis=1) for name, level in _GAIN_LEVELS.items()}
    columns["largest_ase"] = ase.to_numpy().max(axis=1) / plug_in.max(axis=1)
    columns["worst_sample"] = gains.argmin(axis=1)
    for name, level in QUARTILE_SAMPLES.items():
        columns[name] = order[:, round(level * (order.shape[1] - 1))]
    return pd.DataFrame(columns, ase.index).reset_index()


def mean_gains(summary: pd.DataFrame, densities: list[int]) -> pd.DataFrame:
    """The median gain, averaged over these densities: selectors by settings."""
    rows = summary[summary["density"].isin(densities)]
    return rows.pivot_table("gain", ["reading", "selector"], ["error", "noise", "n"])


def worst_samples(summary: pd.DataFrame) -> pd.DataFrame:
    """Each selector's worst gain in the whole study, where it arose, and its largest ASE."""
    groups = summary.groupby(["reading", "selector"])
    worst = summary.loc[groups["worst"].idxmin()].set_index(["reading", "selector"])
    return worst[[*Case._fields, "worst_sample", "worst"]].join(groups["largest_ase"].max())


def report(summary: pd.DataFrame) -> str:
    tables = {
        "Gain on densities 1 to 4": mean_gains(summary, COMPLEX),
        "Gain on density 6": mean_gains(summary, [6]),
        "Gain on densities 5, 7 and 8": mean_gains(summary, SIMPLE),
        "Worst samples": worst_samples(summary),
    }
    return "\n\n".join(
        f"{title}\n{table.to_string(float_format=_number)}" for title, table in tables.items()
    )


def _number(value: float) -> str:
    return f"{value:.2f}" if abs(value) < 1e4 else f"{value:.0e}"

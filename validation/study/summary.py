"""The study's results, reduced to one row per case, reading and selector."""

import numpy as np
import pandas as pd

from validation.study.run import LOCAL, Case

KEYS = [*Case._fields, "reading", "selector"]
_GAIN_LEVELS = {"worst": 0.0, "low": 0.05, "q1": 0.25, "gain": 0.5, "q3": 0.75, "high": 0.95}
QUARTILE_SAMPLES = {"q1_sample": 0.25, "median_sample": 0.5, "q3_sample": 0.75}
COMPLEX, SIMPLE = [1, 2, 3, 4], [5, 7, 8]
_READINGS = "default", "literal"
_SHOWN = (*LOCAL, "gsimex", "cv", "bootstrap", "normal_reference")
# The selectors that have a safeguard, and so a second reading.
_GUARDED = (*LOCAL, "cv")
_PAPER_SETTINGS = [(e, *rest) for e in ("laplace", "normal") for rest in ((10, 100), (25, 250))]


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


def tables(summary: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Those of the page, by name."""
    return {
        "complex": _by_selector(mean_gains(summary, COMPLEX)),
        "simple": _by_selector(mean_gains(summary, SIMPLE)),
        "settings": _by_setting(summary),
        "worst": _worst(worst_samples(summary)),
    }


def _by_selector(gains: pd.DataFrame) -> pd.DataFrame:
    def cell(name: str, setting: tuple[str, int, int]) -> str:
        default, literal = (_number(gains[setting][reading, name]) for reading in _READINGS)
        return f"{default} ({literal})" if name in _GUARDED else default

    columns = {
        f"{_error(*setting[:2])}, n = {setting[2]}": {f"`{k}`": cell(k, setting) for k in _SHOWN}
        for setting in _PAPER_SETTINGS
    }
    return pd.DataFrame(columns).rename_axis("Selector")


def _by_setting(summary: pd.DataFrame) -> pd.DataFrame:
    own = summary.query("reading == 'default' and selector == 'ebbsd1'")
    gains = pd.concat([mean_gains(own, densities) for densities in (COMPLEX, [6], SIMPLE)])
    table = gains.map(_number).agg(" / ".join).unstack("n").rename(columns="n = {}".format)
    return table.set_axis([_error(*key) for key in table.index]).rename_axis("Error")


def _worst(worst: pd.DataFrame) -> pd.DataFrame:
    rows, found = {}, worst.to_dict("index")
    for name in _SHOWN:
        row, literal = (found[reading, name] for reading in _READINGS)
        where = f"{row['density']}, {row['n']}, {_error(row['error'], row['noise'])}"
        rows[f"`{name}`"] = {
            "Worst gain": _number(row["worst"]),
            "Its density, n and error": where,
            "Largest ASE": f"{row['largest_ase']:.1f}",
            "Worst gain, literal": _number(literal["worst"]) if name in _GUARDED else "",
        }
    return pd.DataFrame(rows).T.rename_axis("Selector")


def _error(family: str, noise: int) -> str:
    return f"{family.title()} {noise}%"


def _number(value: float) -> str:
    return f"{value:z.2f}" if abs(value) < 10 else f"{value:.0f}"

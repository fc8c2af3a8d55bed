"""What every summary says about the data."""

import numpy as np

from deconvstats.errors.count_base import Counts
from deconvstats.errors.mean_error import MeanError
from deconvstats.results.prediction import Prediction
from deconvstats.sample import Sample


def summary_rows(sample: Sample) -> dict[str, str]:
    rows = {"Variable": sample.variable, "No. observations": str(len(sample.observed))}
    if sample.blank is not None:
        rows["Rows without information"] = str(len(sample.blank.positions))
    if sample.design:
        rows |= sample.design.summary_rows()
    if sample.weights is not None or sample.design:
        rows["Effective observations"] = f"{sample.observations.effective_rows:.1f}"
    rows |= sample.error.summary_rows()
    if sample.dependent:
        counts = isinstance(error := sample.error, Counts) and error.keyword.capitalize()
        rows[counts or "Error sds"] = "related to the true values"
    elif sample.error.additive:
        rows["Reliability ratio"] = f"{sample.observations.spread.reliability:.3f}"
    if sample.scale.name:
        rows["Transform"] = sample.scale.name
    if np.isfinite(sample.given_bounds).any():
        rows["Bounds"] = "[{:g}, {:g}]".format(*sample.given_bounds)
    # Limits that were recognised in replicates are declared for their means.
    return rows | sample.recording.summary_rows(own=not isinstance(sample.error, MeanError))


def with_interval(one: Prediction) -> str:
    """To about a hundredth of the interval's width."""
    values = [one.predicted_mean[0], *one.conf_int()[0]]
    size, width = np.abs(values).max() + 1e-300, values[2] - values[1] + 1e-300
    digits = int(np.clip(np.log10(size) - np.log10(width) + 3, 3, 12))
    return "{:.{n}g} ({:.{n}g} to {:.{n}g})".format(*values, n=digits)


def moment_rows(sample: Sample) -> dict[str, str]:
    """Estimates that need no fit. Noisy rows count for less."""
    data, scale = sample.observations, f", {sample.scale.name} scale" * bool(sample.scale.name)
    points, spread = data.rows.points(), data.spread
    precision = np.hypot(1.0, data.levels.sd / spread.scale) ** -2
    weights = (points.weight * precision[points.stratum].T).sum(axis=0)
    mean = data.origin + np.average(points.position, weights=weights)
    return {
        f"Mean, by moments{scale}": f"{mean:.4g}",
        f"Sd, by moments{scale}": f"{spread.variance**0.5:.4g}",
    }


def notes(sample: Sample) -> list[str]:
    scale = f"The error, variances and any bandwidth are on the {sample.scale.name} scale."
    found = [scale] * bool(sample.scale.name) + [*sample.notes, *sample.error.notes()]
    found += sample.design.notes() if sample.design else []
    if isinstance(sample.error, Counts):
        return found
    if (spread := sample.observations.spread).trimmed:
        found.append("Far outliers are left out of the variances, but not of the estimate.")
    # Where the sds follow X, the moments are those of the precise rows alone.
    if spread.reliability < 0.5 and not sample.dependent:
        found.append("The error varies more than X does, so little detail can be recovered.")
    return found

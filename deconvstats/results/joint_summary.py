"""What the summary of a joint fit says."""

from itertools import combinations

import numpy as np

from deconvstats._arrays import effective_size
from deconvstats._wording import say
from deconvstats.errors.multivariate import ReadingsError
from deconvstats.results import joint_intervals as intervals
from deconvstats.results.description import with_interval
from deconvstats.results.joint_law import JointLaw
from deconvstats.sample.joint import JointSample


def converged(law: JointLaw) -> bool:
    own = all(margin.fit.converged for margin in law.margins.values())
    return own and bool(law.fit.model_numbers[:, -1].all())


def rows(law: JointLaw, sample: JointSample, llf: float) -> dict[str, str]:
    fit, names, error = law.fit, sample.names, sample.error
    found = {"Variables": sample.variable, "No. observations": str(len(sample.observed))}
    if incomplete := np.isnan(sample.observed).any(axis=1).sum():
        found["Rows that lack some values"] = str(incomplete)
    if sample.design:
        found |= sample.design.summary_rows()
    if sample.weights is not None or sample.design:
        weights = sample.weights
        rows = len(sample.observed) if weights is None else effective_size(weights / weights.max())
        found["Effective observations"] = f"{rows / sample.design_effect:.1f}"
    if len(law.margins) > len(sample.exact):
        for k, name in enumerate(names):
            own = sample.column(k).error
            found[f"Error of {name}"] = repr(own) if np.any(own.sd) else "none"
    else:
        found["Error"] = repr(error)
    if fit.companions:
        found["Error sds"] = "related to the true values"
    sds = law.units * np.sqrt(law.covs[0].diagonal())
    for name, mean, sd in zip(names, law.means[0], sds, strict=True):
        found[f"Mean (sd) of {name}"] = f"{mean:.5g} ({sd:.4g})"
    for a, b in combinations(range(len(names)), 2):
        pair = f"{names[a]} and {names[b]}"
        found[f"Correlation of {pair} (95% interval)"] = with_interval(
            intervals.get_corr(law, a, b)
        )
        if isinstance(error, ReadingsError) and error.reading_cov[a, b]:
            cov = error.reading_cov
            found[f"Correlation of the errors in {pair}"] = (
                f"{cov[a, b] / np.sqrt(cov[a, a]) / np.sqrt(cov[b, b]):.3f}"
            )
    return found | {
        "Log likelihood": f"{llf:.2f}",
        "Models averaged": str(len(fit.weights)),
        "Leading model": f"{fit.model_names[fit.weights.argmax()]} ({fit.weights.max():.0%})",
        "Converged": "yes" if converged(law) else "no",
    }


def notes(law: JointLaw, sample: JointSample) -> list[str]:
    found = list(sample.error.notes) if isinstance(sample.error, ReadingsError) else []
    found += sample.notes
    found += sample.design.notes() if sample.design else []
    if own := [sample.names[k] for k in law.margins if k not in sample.exact]:
        found.append(
            f"For its limits, its ties or its error, each of {', '.join(own)} is fitted alone and "
            f"joined to the others by its ranks. See {say('marginal(name).summary()')}."
        )
    if strays := law.fit.strays:
        found.append(f"Far outliers ({strays} of the rows) are left out of the estimate.")
    seen = ~np.isnan(sample.observed)
    return found + [
        f"No row has both {sample.names[a]} and {sample.names[b]}, so little is known of how they "
        "are related."
        for a, b in combinations(range(len(sample.names)), 2)
        if not (seen[:, a] & seen[:, b]).any()
    ]

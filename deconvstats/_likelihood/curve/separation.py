"""Columns that predict some responses exactly, so that only a penalty keeps their effect finite."""

from collections.abc import Sequence

import numpy as np

from deconvstats._likelihood import convergence
from deconvstats._likelihood.family import canonical
from deconvstats._likelihood.glm.naive import Separation, fit_naive
from deconvstats._likelihood.glm.response import Response
from deconvstats.sample import Sample


def separating(sample: Sample, link: str, names: Sequence[str]) -> tuple[str, ...]:
    """Of the readings and the covariates with these `names`. If there are any, it warns."""
    used = slice(None) if sample.weights is None else sample.weights > 0
    y, given = np.asarray(sample.response)[used], sample.exact_covariates
    if link == "identity" or not np.ptp(y):
        return ()
    columns = np.column_stack([sample.values, *([] if given is None else [given])])[used]
    columns = np.column_stack([np.ones(len(y)), columns - columns.mean(axis=0)])
    try:
        response = Response(canonical(link), y, np.zeros(len(y)), np.ones(len(y)))
        fit_naive(columns, response)
    except Separation as found:
        culprits = tuple(["", sample.variable, *names][j] for j in found.columns)
        convergence.warn(separation_note(culprits), stacklevel=3)
        return culprits
    except (ValueError, np.linalg.LinAlgError):
        pass  # That a straight line cannot be fitted says nothing of the curve.
    return ()


def separation_note(culprits: Sequence[str]) -> str:
    return (
        f"Perfect separation: some responses are predicted exactly by {', '.join(culprits)}. The "
        "size of that effect is set by the penalty, not the data. If it is a covariate, drop it or "
        "merge its rare categories."
    )

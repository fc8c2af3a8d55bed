"""What a survey's design does to the doubt about an error that is learnt from its readings."""

import math

import numpy as np

from deconvstats._arrays import Floats, Indices
from deconvstats._io.withheld import Withheld
from deconvstats.errors.mean_error import MeanError
from deconvstats.errors.multivariate import ReadingsError
from deconvstats.sample.survey import SurveyDesign


def by_design(
    error: MeanError,
    design: SurveyDesign,
    subjects: int,
    kept: Indices,
    means: Floats,
    weights: Floats | None,
) -> MeanError:
    """`kept` numbers the rows that are used, among all the `subjects`."""
    if isinstance(error.readings, Withheld) or len(scores := error.scores()) != subjects:
        return error  # It was learnt from other rows.
    return error.widened(_widening(design, scores[kept], means, error.variance, weights))


def jointly_by_design(
    error: ReadingsError,
    design: SurveyDesign | None,
    scores: Floats,
    means: Floats,
    weights: Floats | None,
) -> ReadingsError:
    """The same for several variables. The result no longer holds the rows' `scores`."""
    variables = zip(scores.T, means.T, error.sd.T**2, strict=True)
    factors = [_widening(design, *each, weights) if design else 1.0 for each in variables]
    return error.widened(np.array(factors))


def unseen_doubt(design: SurveyDesign, scores: Floats) -> float:
    """The sd that a sandwich lacks, in the sum of `scores` that only some of the clusters hold.

    Its intervals take their degrees of freedom from all the clusters.
    """
    if not scores.any():
        return 0.0
    ratio = design.select(scores != 0).widening / design.widening
    variance = max(float(np.sum(design.changes(scores[:, None]) ** 2)), float(scores @ scores))
    return math.sqrt(max(ratio**2 - 1, 0.0) * variance)


def _widening(
    design: SurveyDesign,
    scores: Floats,
    values: Floats,
    variances: float | Floats,
    weights: Floats | None,
) -> float:
    """The standard error of the learnt variance, over that from independent rows. At least one.

    `scores` are the rows' parts in the error of its log, and `variances` those of their `values`.
    A cluster whose errors are large raises the values' variance too, and X has the difference of
    the two. So what they share is left out: the values' side already carries it.
    """
    share = np.where(np.isnan(values), 0.0, 1.0 if weights is None else weights / weights.max())
    if not (scores.any() and share.any()):
        return 1.0
    share /= share.sum()
    values = np.nan_to_num(values)
    squares = (values - share @ values) ** 2 / (share @ np.nan_to_num(variances + 0 * share))
    changes = design.changes(np.column_stack([scores, share * (squares - share @ squares)]))
    own, shared = changes[:, 0] @ changes
    # Only the clusters that hold repeated readings tell how much the error varies.
    doubt = design.select(scores != 0).widening ** 2 * (own - 2 * max(shared, 0.0))
    return math.sqrt(max(doubt / (scores @ scores), 1.0))

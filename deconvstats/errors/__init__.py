"""How X is observed."""

from collections.abc import Mapping
from typing import Any

from deconvstats._wording import say
from deconvstats.errors.base import ErrorModel
from deconvstats.errors.checks import check_subclass
from deconvstats.errors.counts import Binomial, Poisson
from deconvstats.errors.custom import CustomError
from deconvstats.errors.empirical import EmpiricalError
from deconvstats.errors.families import Laplace, Normal, Uniform
from deconvstats.errors.frozen import from_frozen
from deconvstats.errors.learnt import Replicates
from deconvstats.errors.scale_family import ScaleFamily
from deconvstats.errors.student import StudentT
from deconvstats.errors.unknown import UnknownError

__all__ = [
    "Binomial",
    "CustomError",
    "EmpiricalError",
    "ErrorModel",
    "Laplace",
    "Normal",
    "Poisson",
    "ScaleFamily",
    "StudentT",
    "Uniform",
    "UnknownError",
    "as_error",
]


def as_error(error: Any) -> ErrorModel:
    """The error model that a model's `error` argument stands for.

    Parameters
    ----------
    error : ErrorModel or frozen scipy.stats distribution
        A distribution's scale may have one value per observation.

    Returns
    -------
    ErrorModel
        The error itself, once a user's subclass has been checked, or the distribution's equal.

    Examples
    --------
    >>> from scipy import stats
    >>> ds.errors.as_error(stats.uniform(-1, 2))
    Uniform(sd=0.5774)
    """
    if isinstance(error, ErrorModel):
        if not type(error).__module__.startswith(__name__ + "."):
            check_subclass(error)
        return error
    if hasattr(error, "dist") and hasattr(error, "kwds"):
        return from_frozen(error)
    if hasattr(error, "freeze"):
        raise TypeError(
            "error is a scipy.stats family. Call it with its parameters, as in stats.norm(0, 2)."
        )
    given = error.values() if isinstance(error, Mapping) else [error]
    if any(isinstance(each, Replicates) for each in given):
        call = say("DeconvMLE.from_replicates(data[['w1', 'w2']], exog=data[['sex']])")
        curve = say("DeconvReg.from_replicates(data[['w1', 'w2']], data['y'])")
        raise TypeError(
            f"{say('Replicates')} is only for {say('DeconvGLM')}. Here, pass the columns of "
            f"readings and no error, as in {call} or, for a curve, {curve}."
        )
    raise TypeError(
        "error must be an error model such as ds.Normal(sd=...), or a frozen scipy.stats "
        f"distribution, not {type(error).__name__}."
    )

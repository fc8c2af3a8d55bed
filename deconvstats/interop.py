"""What an interface to another language needs beyond the models. R's is built on it."""

from deconvstats._data.checks import as_floats
from deconvstats._wording import Wording
from deconvstats.results.base import BaseResults
from deconvstats.results.estimate import Results
from deconvstats.sample.covariates import Covariates

__all__ = ["BaseResults", "Covariates", "Results", "Wording", "as_floats"]

"""Estimate the distribution of X from observations W = X + U that carry measurement error."""

import importlib
from typing import TYPE_CHECKING, Any

from deconvstats._bandwidth.adaptive import Adaptive
from deconvstats._bandwidth.base import Selection
from deconvstats._bandwidth.cross_validation import CrossValidation
from deconvstats._bandwidth.local_bias import EBBS, IPI
from deconvstats._bandwidth.plug_in import Bootstrap, NormalReference, PlugIn
from deconvstats._bandwidth.simex import GlobalSIMEX, LocalSIMEX
from deconvstats._data.custom_error import CustomError
from deconvstats._data.errors import ErrorModel, Laplace, Normal
from deconvstats._estimated.empirical import EmpiricalError
from deconvstats._models.cdf import DeconvCDF, DeconvCDFResults
from deconvstats._models.kde import DeconvKDE, DeconvKDEResults
from deconvstats._models.mle import DeconvMLE, DeconvMLEResults
from deconvstats._models.prediction import Prediction
from deconvstats._models.results import load
from deconvstats._regression.model import DeconvReg, DeconvRegResults

if TYPE_CHECKING:
    from deconvstats import simulate

__version__ = "0.1.0"

__all__ = [
    "EBBS",
    "IPI",
    "Adaptive",
    "Bootstrap",
    "CrossValidation",
    "CustomError",
    "DeconvCDF",
    "DeconvCDFResults",
    "DeconvKDE",
    "DeconvKDEResults",
    "DeconvMLE",
    "DeconvMLEResults",
    "DeconvReg",
    "DeconvRegResults",
    "EmpiricalError",
    "ErrorModel",
    "GlobalSIMEX",
    "Laplace",
    "LocalSIMEX",
    "Normal",
    "NormalReference",
    "PlugIn",
    "Prediction",
    "Selection",
    "load",
    "simulate",
]


def __getattr__(name: str) -> Any:
    # The simulator needs scipy.stats, which takes longer to import than everything else.
    if name == "simulate":
        return importlib.import_module("deconvstats.simulate")
    raise AttributeError(f"module 'deconvstats' has no attribute {name!r}")

"""Every model and option as a check of one awkward input, and the outcome of running one."""

import traceback
import warnings
from collections.abc import Callable
from pathlib import Path

from statsmodels.tools.sm_exceptions import ConvergenceWarning, PerfectSeparationError

import deconvstats as ds
from deconvstats.bandwidth import SELECTORS
from validation.awkward import checks, options
from validation.awkward.inputs import Awkward, awkward
from validation.awkward.sharing import shared

Check = Callable[[Awkward], None]

_KDE, _MLE = checks.density(ds.DeconvKDE), checks.density(ds.DeconvMLE)
_DISTRIBUTIONS = [_KDE, checks.cdf, _MLE]
_MOST = [*_DISTRIBUTIONS, checks.regression, checks.covariates]


def _one_of(some: list[Check], option: Callable[[Awkward], Awkward]) -> Check:
    return lambda case: some[case.generator(option.__name__).integers(len(some))](option(case))


MODELS: dict[str, Check] = {
    "DeconvKDE": _KDE,
    "DeconvCDF": checks.cdf,
    "DeconvMLE": _MLE,
    "DeconvReg": checks.regression,
    "kernel-regression": lambda case: checks.regression(case, "simex"),
    "covariates": checks.covariates,
    "DeconvGLM": checks.glm,
    "DeconvJoint": checks.joint,
}
OPTIONS: dict[str, Check] = {
    "long-tables": _one_of(_MOST, options.long_table),
    "designs": _one_of([*_MOST, checks.glm], options.design),
    "censoring": _one_of(_MOST, options.censoring),
    "transforms": _one_of(_MOST, options.transform_and_bounds),
    "errors": _one_of(_MOST, options.other_error),
    "UnknownError": _one_of(_DISTRIBUTIONS, options.unknown_error),
    "counts": _one_of([_MLE, _MLE, checks.covariates], options.counts),
    "spikes": _one_of([_MLE], options.spike),
    "kernels": _one_of([_KDE, checks.cdf], options.kernel),
}
DEFAULT = (
    MODELS | OPTIONS | {"without_data": _one_of([*MODELS.values(), *OPTIONS.values()], shared)}
)
CHECKS = DEFAULT | {bw: checks.density(ds.DeconvKDE, bw) for bw in SELECTORS if bw != "pi"}


def outcome(name: str, seed: int) -> tuple[str, str]:
    """("sound", ""), ("refused", the message) or ("failed", the reason)."""
    case = awkward(seed)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.simplefilter("ignore", ConvergenceWarning)
        try:
            CHECKS[name](case)
        except Exception as error:
            where = traceback.extract_tb(error.__traceback__)[-1]
            ours = Path(where.filename).is_relative_to(Path(ds.__file__).parent)
            clear = type(error) in (ValueError, PerfectSeparationError)
            if clear and ours and (where.line or "").startswith("raise"):
                return "refused", str(error)
            place = f"{Path(where.filename).name}:{where.lineno}"
            return "failed", f"{error!r} at {place} [seed {seed}: {case.description}]"
    return "sound", ""

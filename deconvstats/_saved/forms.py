"""The saved forms of the classes that have no saving hooks of their own."""

from collections.abc import Callable
from dataclasses import fields
from functools import partial
from typing import Any

from deconvstats._data.binning import Points
from deconvstats._data.scale import as_scale
from deconvstats._io.storage import MAKERS, State, fields_of, saved_form
from deconvstats._io.withheld import Withheld
from deconvstats.models.base import Model
from deconvstats.models.cdf import DeconvCDF
from deconvstats.models.glm import DeconvGLM
from deconvstats.models.joint import DeconvJoint
from deconvstats.models.kde import DeconvKDE
from deconvstats.models.mle import DeconvMLE
from deconvstats.models.reg import DeconvReg
from deconvstats.results.conditional import ConditionalResults, SubgroupResults
from deconvstats.results.glm import DeconvGLMResults
from deconvstats.results.joint import DeconvJointResults
from deconvstats.results.kernel import DeconvCDFResults, DeconvKDEResults
from deconvstats.results.kernel_reg import KernelRegResults
from deconvstats.results.mle import DeconvMLEResults
from deconvstats.results.spline_reg import SplineRegResults
from deconvstats.sample import Sample

MODELS = (DeconvKDE, DeconvCDF, DeconvMLE, DeconvReg, DeconvGLM)
RESULTS = (
    DeconvKDEResults,
    DeconvCDFResults,
    DeconvMLEResults,
    KernelRegResults,
    SplineRegResults,
    DeconvGLMResults,
    ConditionalResults,
    SubgroupResults,
    DeconvJointResults,
)
_RECOGNISED = ("recording", "dependent", "sds")


def model_on(kind: type[Model], sample: Sample, **options: Any) -> Model:
    """The data were checked when they were fitted, and a later check must not refuse them."""
    model = object.__new__(kind)
    Model.__init__(model, sample, **options)
    return model


def _joint_model(**state: Any) -> DeconvJoint:
    model = object.__new__(DeconvJoint)
    vars(model).update(state)
    return model


def _model_state(model: Model) -> State:
    return {"sample": model.sample, **model.options}


def _sample_state(sample: Sample) -> State:
    """With what has been recognised in the data, on which corrected values depend."""
    found = {name: vars(sample)[name] for name in _RECOGNISED if name in vars(sample)}
    return fields_of(sample) | {"scale": sample.scale.saved()} | found


def _sample(scale: Any, **state: Any) -> Sample:
    gone = isinstance(state["observed"], Withheld)
    scale = state["recording"].scale if gone else as_scale(scale, state["observed"])
    if not state["error"].additive:  # Such an error works on its sample's scale.
        state["error"] = state["error"].for_values(state["observed"], scale)
    found = {name: state.pop(name) for name in _RECOGNISED if name in state}
    sample = Sample(scale=scale, **state)
    vars(sample).update(found)
    return sample


def _fields(kind: Any, value: Any) -> State:
    return {field.name: getattr(value, field.name) for field in fields(kind)}


def _register(kind: type, state: Callable[[Any], State], make: Callable[..., Any]) -> None:
    MAKERS[kind.__name__] = make
    saved_form.register(kind, lambda value: (kind.__name__, state(value)))


_register(Sample, _sample_state, _sample)
_register(DeconvJoint, vars, _joint_model)
for _model in MODELS:
    _register(_model, _model_state, partial(model_on, _model))
for _dataclass in (*RESULTS, Points):
    _register(_dataclass, partial(_fields, _dataclass), _dataclass)

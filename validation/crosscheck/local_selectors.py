"""The paper's ten selectors, read literally, against our R transcription of its formulas."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from unittest import mock

import numpy as np

import deconvstats as ds
from validation.crosscheck.cases import SAME_MINIMUM, SAME_SELECTION, Check
from validation.crosscheck.samples import Data, Sample, simulated, uniforms, unit_errors
from validation.crosscheck.session import Values

_REPS = 3


def _for_selection(sample: Sample) -> Sample:
    """With the paper's 80 points, and pseudo-errors that SIMEX deals to the sorted rows."""

    def changes(d: Data) -> dict[str, Any]:
        errors = d.sd * unit_errors(d.family, uniforms(sample.name, 2 * _REPS * len(d.w)))
        return {"w": np.sort(d.w), "x": np.linspace(d.x[1], d.x[-2], 80), "errors": errors}

    return sample.changed("80 points", changes)


@contextmanager
def _pseudo_errors(d: Data) -> Iterator[None]:
    """Our draws are replaced by those that R gets."""
    draws = iter(d.errors.reshape(-1, len(d.w)))
    with mock.patch.object(type(d.error), "rvs_given", side_effect=draws):
        yield


def _selection(d: Data, theirs: Values, selector: Callable[..., Any]) -> dict[str, Any]:
    """`selector` takes the factor that moves our candidates onto R's."""
    fit = d.kde.fit(selector(float(theirs["pilot"][0] / d.kde.fit().bw)))
    ours = {"bw": fit.selection.bw, "density": fit.evaluate(d.x[::4], raw=True)}
    for name in theirs:
        if f"{name}_peak" in theirs:
            ours[name] = getattr(fit.selection, name).T[[19, 39, 59]] / theirs[f"{name}_peak"]
    return ours


def _literal(d: Data, factor: float) -> dict[str, Any]:
    return {"grid": d.x, "safeguard": False, "limits": (factor / 4, factor * 2)}


def _local_r(call: str) -> str:
    return f"""m <- model(w, sd, family, kernel)
        pilot <- signif(plug_in(m)$bw, 9)
        thinned({call}, m, x, pilot)"""


def _bias_check(family: str, integral: bool, diagonals: str) -> Check:
    name = family + "di"[integral] + "1" * (diagonals == "out")

    def ours(d: Data, theirs: Values) -> dict[str, Any]:
        kind = getattr(ds, family.upper())
        return _selection(
            d, theirs, lambda k: kind(integral, diagonals, switch=k * 2 / 3, **_literal(d, k))
        )

    call = f'local_amse(m, x, pilot, "{family}", {str(integral).upper()}, "{diagonals}")'
    return Check(
        f"papers-{name}", None, f'`bw="{name}"`', _local_r(call), ours, SAME_SELECTION, _SAMPLES
    )


def _local_simex(d: Data, theirs: Values) -> dict[str, Any]:
    with _pseudo_errors(d):
        return _selection(d, theirs, lambda k: ds.LocalSIMEX(_REPS, **_literal(d, k)))


def _global_simex(d: Data, _: Values) -> dict[str, Any]:
    with _pseudo_errors(d):
        return {"bw": d.kde.fit(ds.GlobalSIMEX(2 * _REPS)).bw}


_SAMPLES = [
    _for_selection(sample)
    for sample in (
        simulated(4, 100, "laplace", 0.1),
        simulated(3, 250, "laplace", 0.25).in_units(50, 1e4),
        simulated(2, 100, "normal", 0.1),
        simulated(6, 100, "normal", 0.25).in_units(1e-3),
    )
]

CHECKS = [
    *(
        _bias_check(family, integral, diagonals)
        for family in ("ebbs", "ipi")
        for integral in (False, True)
        for diagonals in ("in", "out")
    ),
    Check(
        "papers-lsimex",
        None,
        '`bw="lsimex"`',
        _local_r(f"local_simex(m, x, pilot, array(errors, c(m$n, 2, {_REPS})))"),
        _local_simex,
        SAME_SELECTION,
        _SAMPLES,
    ),
    Check(
        "papers-gsimex",
        None,
        '`bw="gsimex"`',
        "list(bw = global_simex(model(w, sd, family, kernel), matrix(errors, length(w))))",
        _global_simex,
        SAME_MINIMUM,
        _SAMPLES,
    ),
]

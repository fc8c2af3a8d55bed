"""CPU time and memory of both regressions, by size and against the R packages."""

import argparse
import resource
import time
from collections.abc import Callable
from typing import Any

import numpy as np

import deconvstats as ds
from validation.crosscheck import session
from validation.glm.designs import CASES
from validation.regression.curves import CURVES

#: The logistic designs with one sd, and with one per row.
_DESIGNS = {"one sd": CASES["held-out"][2], "sds by row": CASES["held-out"][3]}
_CURVE, _SAMPLES = CURVES["damped"], 9
_SIMEX = """naive <- do.call(stats::glm, list(y ~ z + x, "binomial", data.frame(y, z, x), x = TRUE))
    # Its default, with asymptotic standard errors, takes only one sd.
    if (length(sd) == 1) simex::simex(naive, "x", sd) else
        simex::simex(naive, "x", matrix(sd), asymptotic = FALSE)
    list(workers = 0)"""
# It works in another process, which is asked for its CPU time before it is stopped.
_DECONVOLVE = """trace("stopCluster", where = asNamespace("parallel"), print = FALSE,
        quote(options(spent = parallel::clusterEvalQ(cl, sum(proc.time()[1:2]))[[1]])))
    deconvolve::reg_deconvolve(y, w, errortype = family, sd_U = sd, n_cores = 1)
    list(workers = getOption("spent"))"""


def _seconds(work: Callable[..., Any], *arguments: Any) -> float:
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def coefficients(n: int, index: int, design: str = "one sd") -> float:
    """From the data frame to standard errors."""
    case = _DESIGNS[design]
    data, error = case.draw(n, np.random.default_rng(index))
    return _seconds(lambda: ds.DeconvGLM.from_formula(case.formula, data, error, case.family).fit())


def curve(n: int, index: int) -> float:
    """From the arrays to the curve on a grid."""
    data = _CURVE.sample("normal", index, n)
    return _seconds(lambda: data.model().fit().evaluate(_CURVE.grid))


def _against(label: str, ours: Callable[[int], float], code: str, data: Any) -> None:
    """Our median is over samples before and after the peer's one call."""
    times = [ours(index) for index in range(_SAMPLES)][1:]
    start = time.process_time()
    workers = session.evaluate(code, data)["workers"].sum()
    peer = time.process_time() - start + workers
    own = float(np.median(times + [ours(_SAMPLES + index) for index in range(_SAMPLES)]))
    print(f"{label}: {1000 * own:.0f} ms against {peer:.1f} s, {peer / own:,.0f} times", flush=True)


def _simex(design: str) -> None:
    data, error = _DESIGNS[design].draw(1000, np.random.default_rng(0))
    columns = {name: data[name].to_numpy() for name in "yzx"} | {"sd": error["x"].sd}
    _against(
        f"simex, {design}",
        lambda index: coefficients(1000, index, design),
        _SIMEX,
        columns,
    )


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m validation.glm.speed", description=__doc__)
    parser.add_argument("what", choices=["coefficients", "curve", "simex", "deconvolve"])
    what = parser.parse_args(arguments).what
    if what in ("simex", "deconvolve"):
        session.versions(what)  # Loading the peer is not timed.
    if what == "simex":
        for design in _DESIGNS:
            _simex(design)
    elif what == "deconvolve":
        data = _CURVE.sample("normal", 0, 500)
        _against(what, lambda index: curve(500, index), _DECONVOLVE, vars(data))
    else:
        fit = coefficients if what == "coefficients" else curve
        fit(1000, 0)
        for n in (10_000, 100_000, 1_000_000):
            seconds, peak = fit(n, 0), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
            print(f"{n:,} rows: {seconds:.2f} s, and the process has had {peak:.0f} MB", flush=True)


if __name__ == "__main__":
    main()

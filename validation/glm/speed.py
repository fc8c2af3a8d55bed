"""CPU time of a logistic fit with one error sd per row, beside simex's."""

import time

import numpy as np

import deconvstats as ds
from validation.crosscheck import session
from validation.glm.designs import CASES

_CASE, _ROWS, _SAMPLES = CASES["held-out"][3], 1000, 9
# Its default, with asymptotic standard errors, takes only one sd.
_SIMEX = """naive <- do.call(stats::glm, list(y ~ z + x, "binomial", data.frame(y, z, x), x = TRUE))
    list(slope = simex::simex(naive, "x", matrix(sd), asymptotic = FALSE)$coefficients[["x"]])"""


def _ours(index: int) -> float:
    """From the data frame to standard errors."""
    data, error = _CASE.draw(_ROWS, np.random.default_rng(index))
    start = time.process_time()
    ds.DeconvGLM.from_formula(_CASE.formula, data, error, _CASE.family).fit()
    return time.process_time() - start


def main() -> None:
    """Our median is over samples before and after the peer's one call."""
    session.versions("simex")  # Loading the peer is not timed.
    data, error = _CASE.draw(_ROWS, np.random.default_rng(0))
    times = [_ours(index) for index in range(_SAMPLES)][1:]
    start = time.process_time()
    session.evaluate(
        _SIMEX, {name: data[name].to_numpy() for name in "yzx"} | {"sd": error["x"].sd}
    )
    peer = time.process_time() - start
    own = float(np.median(times + [_ours(_SAMPLES + index) for index in range(_SAMPLES)]))
    print(f"{1000 * own:.0f} ms against {peer:.1f} s, {peer / own:,.0f} times")


if __name__ == "__main__":
    main()

"""What a fit costs from R beyond its cost in Python: ``python -m validation.bridge_overhead``.

It needs R, rpy2 and the installed R package. Calls from R and from Python alternate in one
process, and the figures are CPU times: medians, unless they say otherwise.
"""

import subprocess
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import deconvstats as ds
import rbridge
from deconvstats._arrays import Floats

R_FIT = """function(w, sd) {
  w <- as.vector(w)
  sd <- as.vector(sd)
  function() { deconv_kde(w, error_normal(sd = sd)); NULL }
}"""


def python_fit(w: Floats, sd: Floats) -> Floats:
    return ds.DeconvKDE(w, ds.Normal(sd=sd.squeeze())).fit().density


def milliseconds(call: Callable[[], Any]) -> float:
    start = time.process_time()
    call()
    return 1000 * (time.process_time() - start)


def report(transport: str, r_fit: Callable[[Floats, Floats], Callable[[], Any]]) -> None:
    rng = np.random.default_rng(0)
    for n, repeats in ((500, 500), (1_000_000, 25)):
        for errors, sd in (("one sd", np.array([0.4])), ("sd per row", rng.uniform(0.3, 0.5, n))):
            w = rng.normal(size=n) + sd * rng.normal(size=n)
            calls = partial(python_fit, w, sd), r_fit(w, sd)
            python, r = np.transpose([[milliseconds(c) for c in calls] for _ in range(repeats)])
            times = f"Python {np.median(python):.1f} ms, R adds {np.median(r - python):.1f} ms"
            times += f" ({r.min() - python.min():.1f} ms between the fastest calls)"
            print(f"{transport}, n = {n:,}, {errors}: {times}", flush=True)


def main() -> None:
    this = 'reticulate::import("validation.bridge_overhead")'
    start = "library(deconvstats); invisible(bw_deconv(1:9, error_normal(sd = 0)))"
    subprocess.run(["Rscript", "-e", f'{start}; {this}$report("Rscript", {R_FIT})'], check=True)

    rbridge.load()
    from rpy2.rinterface import evalr

    report("rpy2", lambda *arrays: evalr(R_FIT)(*map(rbridge.to_r, arrays)))


if __name__ == "__main__":
    main()

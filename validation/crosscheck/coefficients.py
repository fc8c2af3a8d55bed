"""Corrected coefficients, against mecor and simex."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import special, stats

import deconvstats as ds
from validation.crosscheck.cases import Check, Tolerance
from validation.crosscheck.samples import Data, Sample, uniforms
from validation.crosscheck.session import Values

#: The rows that are validated.
_VALIDATED = 500
# The samples' `x` is the true covariate, and their `errors` an exact one.
_FRAME = "d <- data.frame(y, w, w2, z = errors, truth = replace(x, -seq_len({}), NA))"

SAME_COEFFICIENTS = Tolerance(
    0.5,
    "standard error",
    "Two consistent estimators differ by part of their noise.",
    lambda _, theirs: theirs["se"],
)


def _sample(family: str, n: int, sd: float) -> Sample:
    name = f"{family}, n={n}, error sd {sd:g}"

    def make() -> Data:
        u = uniforms(name, 5, n)
        z, own, first, second = stats.norm.ppf(u[:4])
        x = 0.5 * z + own
        eta = 0.3 + 0.8 * x - 0.5 * z
        y = {
            "gaussian": eta + 0.7 * stats.norm.ppf(u[4]),
            "binomial": 1.0 * (u[4] < special.expit(eta)),
            "poisson": stats.poisson.ppf(u[4], np.exp(eta)),
        }[family]
        return Data(x + sd * first, sd, family, "", 0.0, x, y, x + sd * second, z)

    return Sample(name, make)


def _fitted(d: Data, error: Any) -> Any:
    frame = pd.DataFrame({"y": d.y, "w": d.w, "z": d.errors})
    return ds.DeconvGLM.from_formula("y ~ w + z", frame, {"w": error}, d.family).fit()


def _known(d: Data, _: Values) -> dict[str, Any]:
    res = _fitted(d, ds.Normal(sd=d.sd))
    return {"corrected": res.params, "naive": res.naive.params}


def _replicated(d: Data, _: Values) -> dict[str, Any]:
    return {"corrected": _fitted(d, ds.Replicates(np.column_stack([d.w, d.w2]))).params}


def _validated(d: Data, _: Values) -> dict[str, Any]:
    res = _fitted(d, ds.Validation(np.where(np.arange(len(d.x)) < _VALIDATED, d.x, np.nan)))
    return {"corrected": res.params, "naive": res.naive.params}


def _mecor(term: str, method: str, covariance: str = "fit$corfit$vcov") -> str:
    # mecor looks for its data among the global variables.
    return f"""{_FRAME.format(_VALIDATED).replace("<-", "<<-")}
        fit <- mecor::mecor(y ~ mecor::{term} + z, d, "{method}")
        list(corrected = fit$corfit$coef, naive = fit$uncorfit$coef,
             se = sqrt(diag({covariance})))"""


_LINEAR = [_sample("gaussian", 2000, sd) for sd in (0.5, 0.8)]

CHECKS = [
    Check(
        "mecor-known",
        "mecor",
        "`mecor` with `MeasErrorRandom`, against `Normal`",
        _mecor("MeasErrorRandom(w, sd^2)", "standard", "fit$corfit$zerovar_vcov"),
        _known,
        SAME_COEFFICIENTS,
        _LINEAR,
    ),
    Check(
        "mecor-replicates",
        "mecor",
        "`mecor` with a replicate, averaged over which reading comes first, against `Replicates`",
        f"""one <- local({{{_mecor("MeasError(w, replicate = w2)", "standard")}}})
        other <- local({{{_mecor("MeasError(w2, replicate = w)", "standard")}}})
        Map(function(a, b) (a + b) / 2, one, other)""",
        _replicated,
        SAME_COEFFICIENTS,
        _LINEAR,
    ),
    Check(
        "mecor-efficient",
        "mecor",
        '`mecor(method = "efficient")` with a reference, against `Validation`',
        _mecor("MeasError(w, reference = truth)", "efficient"),
        _validated,
        SAME_COEFFICIENTS,
        _LINEAR,
    ),
    Check(
        "mecor-validation",
        "mecor",
        '`mecor(method = "valregcal")` with a reference, against `Validation`',
        # That method gives no standard errors, so they are those of the most precise one.
        f"""se <- local({{{_mecor("MeasError(w, reference = truth)", "efficient")}}})$se
        {_mecor("MeasError(w, reference = truth)", "valregcal", "diag(se^2)")}""",
        _validated,
        SAME_COEFFICIENTS,
        _LINEAR[:1],  # The other sample is among the faults.
    ),
    Check(
        "simex-glm",
        "simex",
        "`simex` on linear, logistic and Poisson models",
        f"""{_FRAME.format(_VALIDATED)}
        set.seed(1)
        naive <- do.call(stats::glm, list(y ~ w + z, family, d, x = TRUE, y = TRUE))
        fit <- simex::simex(naive, "w", sd, asymptotic = FALSE)
        list(corrected = fit$coefficients, naive = naive$coefficients,
             se = sqrt(diag(fit$variance.jackknife)))""",
        _known,
        SAME_COEFFICIENTS,
        [_sample(family, 2000, 0.3) for family in ("gaussian", "binomial", "poisson")],
    ),
]

# X given the reading is normal in these samples, so the likelihood has a closed form.
_LIKELIHOOD = """seen <- !is.na(d$truth)
    loss <- function(p) {
      level <- p[4] + p[5] * d$w + p[6] * d$z
      line <- p[1] + p[2] * ifelse(seen, d$truth, level) + p[3] * d$z
      spread <- sqrt(exp(2 * p[7]) + ifelse(seen, 0, p[2]^2 * exp(2 * p[8])))
      -sum(stats::dnorm(d$y, line, spread, log = TRUE),
           stats::dnorm(d$truth, level, exp(p[8]), log = TRUE)[seen])
    }
    best <- stats::optim(c(0, 1, 0, 0, 1, 0, 0, 0), loss, method = "BFGS", hessian = TRUE,
                         control = list(reltol = 1e-12, maxit = 1000))"""

FAULTS = [
    Check(
        "fault-mecor-valregcal",
        "mecor",
        '`"valregcal"` weighs calibrated rows like validated ones, though they are noisier and '
        "share the calibration's error. The slope, against maximum likelihood",
        f"""peer <- local({{{_mecor("MeasError(w, reference = truth)", "valregcal", "diag(3)")}}})
        {_LIKELIHOOD}
        list(peer = peer$corrected[2], independent = best$par[2],
             se = sqrt(solve(best$hessian)[2, 2]))""",
        lambda d, theirs: {"independent": _validated(d, theirs)["corrected"]["w"]},
        SAME_COEFFICIENTS,
        _LINEAR[1:],
    )
]

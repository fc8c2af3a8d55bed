"""One R script gives Python's numbers on both transports."""

import numpy as np
import pandas as pd
import pytest

import deconvstats as ds
from deconvstats._fourier.kernels import KERNELS
from deconvstats.bandwidth import SELECTORS

pytestmark = pytest.mark.r

rng = np.random.default_rng(4)
x = rng.gamma(9, 1, 200)
sd = rng.uniform(0.5, 1.2, 200)
w, w2 = x + sd * rng.normal(size=(2, 200))
w2[::7] = np.nan
DATA = pd.DataFrame({"w": w, "w2": w2, "sd": sd, "k": rng.integers(1, 4, 200), "u": w - x})
DATA["y"] = np.sin(x / 2) + 0.2 * rng.normal(size=200)
AT, NORMAL = [6, 9, 13], ds.Normal(sd=0.8)
LIMITS = ["mean", "mean_ci_lower", "mean_ci_upper"]

SETUP = f"""
library(deconvstats)
d <- as.data.frame(matrix(readBin("data", "double", {DATA.size}), {len(DATA)}, byrow = TRUE))
names(d) <- strsplit("{" ".join(DATA.columns)}", " ")[[1]]
w <- d$w; at <- c(6, 9, 13); normal <- error_normal(sd = 0.8)
fit <- deconv_kde(w, normal); cdf <- deconv_cdf(w, normal)
keep <- function(number, value) {{
  if (inherits(value, "deconv")) value <- value[c("x", "y", "bw", "n")]
  writeBin(as.double(unlist(value)), as.character(number))
}}
"""


def with_covariates():
    return ds.DeconvReg.from_formula("y ~ w + sd + C(k)", DATA, NORMAL).fit()


def kde(error=NORMAL, bw="pi", rng=None, **options):
    return ds.DeconvKDE(w, error, **options).fit(bw, rng)


def cdf():
    return ds.DeconvCDF(w, NORMAL).fit()


def counts():
    return ds.DeconvMLE(w.round(), ds.Poisson(DATA.k)).fit()


def gamma_cf(t):
    return (1 - 0.4j * t) ** -4


CASES = {
    **{
        f'deconv_kde(w, normal, "{name}", rng = 3)': lambda name=name: kde(bw=name, rng=3)
        for name in SELECTORS
    },
    **{
        f'deconv_kde(w, error_laplace(scale = 0.5), kernel = "{name}")': lambda name=name: kde(
            ds.Laplace(scale=0.5), kernel=name
        )
        for name in KERNELS
    },
    'deconv_kde(~w, error_normal(sd = "sd"), "ebbsd1", data = d, weights = k)': lambda: kde(
        ds.Normal(sd=sd), "ebbsd1", weights=DATA.k
    ),
    "deconv_kde(w, error_laplace(sd = d$sd), 1)": lambda: kde(ds.Laplace(sd=sd), 1.0),
    "deconv_kde(w, normal, function(x) 0.4 + x^2 / 400)": lambda: kde(
        bw=lambda x: 0.4 + x**2 / 400
    ),
    'deconv_kde(w, normal, bw_selector("IPI", integral = TRUE, grid = at, limits = c(0.8, 3), '
    "windows = list(c(1, 2), c(2, 2))))": lambda: kde(
        bw=ds.IPI(integral=True, grid=AT, limits=(0.8, 3), windows=((1, 2), (2, 2)))
    ),
    'bw_deconv(w, normal, bw_selector("PlugIn", stages = 1))': lambda: kde(bw=ds.PlugIn(1)).bw,
    'bw_at(deconv_kde(w, normal, "ipid1"), at)': lambda: kde(bw="ipid1").bw_at(AT),
    "deconv_kde(w, error_custom(function(t) (1 - 0.4i * t)^-4, sd = 0.8))": lambda: kde(
        ds.CustomError(gamma_cf, sd=0.8)
    ),
    "deconv_mle(w, error_normal(sd = function(x) 0.1 * x))": lambda: ds.DeconvMLE(
        DATA.w, ds.Normal(sd=lambda x: 0.1 * x)
    ).fit(),
    'deconv_mle(~ round(w), error_poisson(exposure = "k"), data = d)': counts,
    "posterior_mean(deconv_mle(round(w), error_poisson(d$k)), c(0, 9), exposure = c(0, 2))": (
        lambda: counts().posterior_mean([0, 9], exposure=[0, 2])
    ),
    "posterior_mean(deconv_mle(d$k - 1L, error_binomial(trials = 2 * d$k - 2)))": lambda: (
        ds.DeconvMLE(DATA.k - 1, ds.Binomial(2 * DATA.k - 2)).fit().posterior_mean()
    ),
    "posterior_mean(deconv_mle(w, error_normal(sd = d$sd / (d$k > 1))))": lambda: (
        ds.DeconvMLE(w, ds.Normal(sd=np.where(DATA.k > 1, sd, np.inf))).fit().posterior_mean()
    ),
    "deconv_kde(w, error_empirical(d$u))": lambda: kde(ds.EmpiricalError(DATA.u)),
    'deconv_kde(w, error_normal(sd = 0.1), transform = "log")': lambda: kde(
        ds.Normal(sd=0.1), transform="log"
    ),
    "deconv_kde(w, error_normal(sd = 0.1), transform = c(sqrt, function(z) z^2))": lambda: kde(
        ds.Normal(sd=0.1), transform=(np.sqrt, np.square)
    ),
    "deconv_kde(w, normal, bounds = c(3, NA))": lambda: kde(bounds=(3, None)),
    "deconv_mle(w, normal, censored = c(6, NA))": lambda: ds.DeconvMLE(
        w, NORMAL, censored=(6, None)
    ).fit(),
    'deconv_mle(~ w, transform(d, lod = 5 + (y > 0)), normal, censored = c("lod", NA))': lambda: (
        ds.DeconvMLE(w, NORMAL, censored=(5 + (DATA.y > 0), None)).fit()
    ),
    'deconv_kde(d[c("w", "w2")])': lambda: ds.DeconvKDE.from_replicates(DATA[["w", "w2"]]).fit(),
    'deconv_cdf(~ cbind(w, w2), d, family = "laplace", kernel = "sinc")': lambda: (
        ds.DeconvCDF.from_replicates(DATA[["w", "w2"]], family="laplace", kernel="sinc").fit()
    ),
    "deconv_reg(y ~ w, d, normal)": lambda: ds.DeconvReg(DATA.y, w, NORMAL).fit(),
    "predict(deconv_reg(y ~ w + sd + factor(k), d, normal), d[1:5, ], deriv = 1)": lambda: (
        with_covariates().derivative(DATA[:5])
    ),
    "predict(deconv_reg(y ~ w + sd + factor(k), d, normal), d[1:5, ])": lambda: (
        with_covariates().predict(DATA[:5])
    ),
    "residuals(deconv_reg(d$y, w, normal, covariates = d$u, endog_sd = 0.1))": lambda: (
        ds.DeconvReg(DATA.y, w, NORMAL, covariates=DATA.u, endog_sd=0.1).fit().resid
    ),
    "fitted(deconv_reg(d$y, d[1:2], bw = 1, degree = 0, ridge = 0.01))": lambda: (
        ds.DeconvReg.from_replicates(DATA[["w", "w2"]], DATA.y, degree=0).fit(1, 0.01).fittedvalues
    ),
    "deconv_mle(w, error_laplace(sd = d$sd), bounds = c(0, Inf))": lambda: ds.DeconvMLE(
        w, ds.Laplace(sd=sd), bounds=(0, None)
    ).fit(),
    'prob(deconv_mle(w, normal), 9, interval = "confidence")': lambda: (
        ds.DeconvMLE(w, NORMAL).fit().get_prob(9).summary_frame()[LIMITS]
    ),
    "coef(summary(deconv_glm(y ~ w + k, d, list(w = error_normal(sd = sd)))))[, 2:3]": lambda: (
        ds.DeconvGLM.from_formula("y ~ w + k", DATA, {"w": ds.Normal(sd="sd")})
        .fit()
        .summary_frame()[["coef", "std_err"]]
    ),
    "vcov(deconv_mle(w ~ k, d, normal, subset = y > -1))": lambda: (
        ds.DeconvMLE.from_formula("w ~ k", DATA[DATA.y > -1], NORMAL).fit().cov_params()
    ),
    "covariance(deconv_joint(~ w + w2, d, normal))": lambda: (
        ds.DeconvJoint(DATA[["w", "w2"]], NORMAL).fit().cov()
    ),
    "predict(fit, at, deriv = 1, raw = TRUE)": lambda: kde().evaluate(AT, raw=True, deriv=1),
    'predict(fit, at, "confidence", level = 0.9, se.fit = TRUE)': lambda: (
        kde().get_prediction(AT).summary_frame(0.1)[[*LIMITS, "mean_se"]]
    ),
    "confint(cdf, simultaneous = TRUE)": lambda: cdf().conf_int(simultaneous=True),
    "prob(fit, lower = at)": lambda: cdf().prob(lower=AT),
    'prob(cdf, 6, 9, interval = "confidence")': lambda: (
        cdf().get_prob(6, 9).summary_frame()[LIMITS]
    ),
    "quantile(cdf, c(0.1, 0.9))": lambda: cdf().quantile([0.1, 0.9]),
    'quantile(cdf, 0.5, interval = "confidence")': lambda: (
        cdf().get_quantile(0.5).summary_frame()[LIMITS]
    ),
    "posterior(fit, c(7, 12), at)": lambda: kde().posterior([7, 12], AT),
    "posterior_mean(fit)": lambda: kde().posterior_mean(),
    "simulate(fit, 5, seed = 2)": lambda: kde().rvs(5, rng=2),
    "as.data.frame(fit)": lambda: kde().to_frame(),
}
SPLINES = [k for k, code in enumerate(CASES) if "deconv_reg" in code and "bw =" not in code]


def flat(value):
    if hasattr(value, "support"):
        return np.hstack([value.support, value.predict(), getattr(value, "bw", []), value.nobs])
    return np.ravel(value, order="F")


@pytest.fixture(scope="module")
def in_python():
    return [flat(case()) for case in CASES.values()]


def write_splines():
    """Called in the Python that R has started."""
    for number in SPLINES:
        flat(list(CASES.values())[number]()).tofile(f"beside {number}")


def test_r_matches_python(transport, run_r, tmp_path, in_python):
    np.ascontiguousarray(DATA, float).tofile(tmp_path / "data")
    lines = [SETUP, *(f"keep({i}, {code})" for i, code in enumerate(CASES))]
    if transport == "Rscript":
        lines.append("reticulate::py_run_file(commandArgs(TRUE))$write_splines()")
    run_r(transport, "\n".join(lines), __file__)
    for number, (code, expected) in enumerate(zip(CASES, in_python, strict=True)):
        if transport == "Rscript" and number in SPLINES:
            # Beside R's own libraries, NumPy's eigh differs in its last bits. A spline magnifies
            # those, to 2e-10 between CPUs. So R is held to Python's numbers in the same process.
            beside = np.fromfile(tmp_path / f"beside {number}")
            np.testing.assert_allclose(beside, expected, 1e-9, 1e-9, err_msg=code, strict=True)
            expected = beside
        found = np.fromfile(tmp_path / str(number))
        np.testing.assert_allclose(found, expected, 1e-12, 1e-14, err_msg=code, strict=True)

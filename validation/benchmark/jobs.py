"""What is timed. A density job is bandwidth selection plus the density on 512 points."""

from dataclasses import dataclass

from validation.benchmark import peers
from validation.benchmark.measure import PLAIN_R, PYTHON, RPY2, Task
from validation.benchmark.peers import Peer


@dataclass(frozen=True)
class Job:
    label: str
    python: str
    r: str
    #: The fastest way that a peer has to do the same job.
    peer: Peer | None = None
    #: The tables go no further, for the sake of the whole run's time. Targets may.
    largest: int = 1_000_000

    def at(self, n: int, runner: str = PYTHON) -> Task:
        return Task(runner, self.r if runner in (RPY2, PLAIN_R) else self.python, n)


def _kde(label: str, data: str, python: str, r: str, peer: Peer | None = None) -> Job:
    return Job(
        label, f"ds.DeconvKDE({data}, {python}).fit().density", f"deconv_kde({data}, {r})", peer
    )


def _option(label: str, python: str, r: str = "") -> Job:
    return _kde(label, "w", f"normal, {python}", f"normal, {r or python}")


def _selector(bw: str | float, peer: Peer | None = None) -> Job:
    python = f"ds.DeconvKDE(w, normal).fit({bw!r}, rng=0).density"
    return Job(f"bw={bw}", python, f"deconv_kde(w, normal, bw = {bw!r})", peer)


def _per_row(label: str, data: str, sd: str, peer: Peer | None = None) -> Job:
    return _kde(label, data, f"ds.Normal(sd={sd})", f"error_normal(sd = {sd})", peer)


def _method(label: str, python: str, r: str, model: str = "KDE", peer: Peer | None = None) -> Job:
    fitted = f"deconv_{model.lower()}(w, normal)"
    return Job(label, f"ds.Deconv{model}(w, normal).fit().{python}", r.format(fitted), peer)


def _quantiles(label: str, python: str, r: str = "", peer: Peer | None = None) -> Job:
    """A likelihood fit, with the intervals of three quantiles."""
    return Job(
        label,
        f"ds.DeconvMLE({python}).fit().get_quantile([0.1, 0.5, 0.9]).conf_int()",
        f"quantile(deconv_mle({r or python}), c(0.1, 0.5, 0.9), interval = 'confidence')",
        peer,
    )


def _glm(label: str, response: str, family: str, peer: Peer) -> Job:
    frame = f"pd.DataFrame(dict({response}={response}, w=w))"
    arguments = f"'{response} ~ w', {frame}, dict(w=normal), families.{family.title()}()"
    r = f"{response} ~ w, data.frame({response}, w), list(w = normal), {family}"
    python = f"ds.DeconvGLM.from_formula({arguments}).fit().bse"
    return Job(label, python, f"vcov(deconv_glm({r}))", peer)


def _joint(data: str, cov: str, peer: Peer, largest: int) -> Job:
    python = f"ds.DeconvJoint({data}, ds.MultivariateNormal(cov={cov})).fit()"
    r = f"deconv_joint({data}, error_mvnormal(cov = {cov}))"
    return Job(f"DeconvJoint, {data} variables", python, r, peer, largest)


_REPLICATES = "ds.DeconvKDE.from_replicates(np.column_stack([w, w2])).fit()"
_PERSON = ", ".join(f"X{k}=1" for k in range(1, 6))
_KERNEL = [
    _selector("pi", peers.fft()),
    _selector("cv", peers.DECONVOLVE_CV),
    _selector("normal_reference", peers.fft("bw.dnrd")),
    _selector("bootstrap", peers.DECON_BOOTSTRAP),
    *map(_selector, ["ebbsd1", "ipii1", "lsimex", "gsimex", "adaptive"]),
    _selector(0.4, peers.fft("0.4")),
    _kde(
        "Laplace error",
        "laplace",
        "ds.Laplace(sd=1)",
        "error_laplace(sd = 1)",
        peers.fft(data="laplace", error="laplacian", sd="sqrt(0.5)"),
    ),
    _per_row("One sd per row", "per_row", "s", peers.DECON_PER_ROW),
    _per_row("Sds that rise with X", "rising", "rising_sd"),
    Job(
        "Sds over six orders, conf_int",
        "ds.DeconvKDE(wide, ds.Normal(sd=wide_sd)).fit().conf_int()",
        "confint(deconv_kde(wide, error_normal(sd = wide_sd)))",
    ),
    _kde(
        "CustomError",
        "w",
        "ds.CustomError(lambda t: np.exp(-t * t / 2), sd=1)",
        "error_custom(function(t) exp(-t * t / 2), sd = 1)",
        peers.DECONVOLVE_CUSTOM,
    ),
    _kde(
        "EmpiricalError",
        "w",
        "ds.EmpiricalError(errors)",
        "error_empirical(errors)",
        peers.DECON_EMPIRICAL,
    ),
    Job(
        "Replicates",
        f"{_REPLICATES}.density",
        "deconv_kde(cbind(w, w2))",
        peers.DECONVOLVE_REPLICATES,
    ),
    Job("Replicates, summary", f"{_REPLICATES}.summary()", "summary(deconv_kde(cbind(w, w2)))"),
    _kde("Heavy tails, outliers", "heavy", "normal", "normal", peers.fft(data="heavy")),
    _option("Weights", "weights=s"),
    _option("Bounds", "bounds=(0, None)", "bounds = c(0, Inf)"),
    _kde(
        "Log transform",
        "positive",
        "ds.Normal(sd=0.2), transform='log'",
        "error_normal(sd = 0.2), transform = 'log'",
    ),
    _option("Sinc kernel", "kernel='sinc'"),
    _option("Flat-top kernel", "kernel='flat-top'"),
    _method("DeconvCDF", "cdf", "{}", "CDF", peers.DECON_CDF),
]
_LIKELIHOOD = [
    _method("DeconvMLE", "density", "{}", "MLE", peers.G_NORMAL),
    _quantiles("Quantiles", "w, normal"),
    _quantiles("Quantiles, heavy tails", "heavy, normal"),
    _quantiles("Quantiles, rounded", "rounded, normal"),
    _quantiles(
        "Quantiles, censored", "w, normal, censored=(2, None)", "w, normal, censored = c(2, Inf)"
    ),
    _quantiles(
        "Quantiles, sd a function of X",
        "positive, ds.Normal(sd=lambda x: 0.2 * x), bounds=(0, None)",
        "positive, error_normal(sd = function(x) 0.2 * x), bounds = c(0, Inf)",
    ),
    _quantiles("Quantiles, unknown error", "w, ds.UnknownError()", "w, error_unknown()"),
    _quantiles(
        "Quantiles, counts", "counts, ds.Poisson()", "counts, error_poisson()", peers.G_POISSON
    ),
    _quantiles("Quantiles, survey", "w, normal, weights=s, strata=stratum, clusters=cluster"),
    Job(
        "Quantiles, five covariates",
        "ds.DeconvMLE(shifted, normal, exog=pd.DataFrame(exact, columns=[f'X{k + 1}' for k in "
        f"range(5)])).fit().given({_PERSON}).get_quantile([0.1, 0.5, 0.9]).conf_int()",
        "quantile(given(deconv_mle(shifted ~ X1 + X2 + X3 + X4 + X5, data.frame(shifted, exact), "
        f"normal), {_PERSON}), c(0.1, 0.5, 0.9), interval = 'confidence')",
        peers.METAFOR,
        largest=100_000,
    ),
    Job(
        "Table of effects",
        "ds.DeconvMLE(effects, ds.Normal(sd=s)).fit().get_posterior().summary_frame()",
        "get_posterior(deconv_mle(effects, error_normal(sd = s)))",
        peers.EBNM,
    ),
    _joint("two", "cov2", peers.BOVY_2, 100_000),
    _joint("five", "cov5", peers.BOVY_5, 10_000),
]
_REGRESSION = [
    Job(
        "DeconvReg",
        "ds.DeconvReg(y, w, normal).fit().predict()",
        "deconv_reg(y, w, normal)",
        peers.DECON_CURVE,
        largest=100_000,
    ),
    Job(
        "DeconvReg, bw=simex",
        "ds.DeconvReg(y, w, normal).fit('simex').predict()",
        "deconv_reg(y, w, normal, bw = 'simex')",
        peers.DECON_CURVE,
    ),
    _glm("DeconvGLM, linear", "line", "gaussian", peers.MECOR),
    _glm("DeconvGLM, logistic", "ill", "binomial", peers.SIMEX),
]
_RESULTS = [
    _method("evaluate, 1e6 points", "evaluate(many)", "predict({}, many)"),
    _method("conf_int", "conf_int()", "confint({})"),
    _method("Band", "conf_int(simultaneous=True)", "confint({}, simultaneous = TRUE)"),
    _method("get_prob", "get_prob(6).conf_int()", "prob({}, 6, interval = 'confidence')", "CDF"),
    _method(
        "get_quantile",
        "get_quantile(0.9).conf_int()",
        "quantile({}, 0.9, interval = 'confidence')",
        "CDF",
    ),
    _method("posterior", "posterior(5)", "posterior({}, 5)", peer=peers.DECON_POSTERIOR),
    _method("posterior_mean", "posterior_mean()", "posterior_mean({})"),
    _method("rvs, 10,000 draws", "rvs(10_000)", "simulate({}, 1e4)"),
    _method("summary", "summary()", "summary({})"),
    _method("save", "save(path)", "saveRDS({}, path, compress = FALSE)"),
]
JOBS = {job.label: job for job in [*_KERNEL, *_LIKELIHOOD, *_REGRESSION, *_RESULTS]}

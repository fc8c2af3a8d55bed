"""The peers' code for each job."""

from dataclasses import dataclass

from validation.benchmark.measure import BOVY, Task


@dataclass(frozen=True)
class Peer:
    package: str
    code: str
    #: Larger samples take the peer minutes to hours, or crash it.
    largest: int = 1_000_000

    def at(self, n: int) -> Task:
        return Task(self.package, self.code, n)


def fft(bw: str = "bw.dmise", data: str = "w", error: str = "normal", sd: str = "1") -> Peer:
    h = f"{bw}({data}, {sd}, error = '{error}')" if bw.startswith("bw.") else bw
    return Peer("decon", f"DeconPdf({data}, {sd}, error = '{error}', bw = {h}, fft = TRUE)")


def _direct(call: str, data: str) -> Peer:
    bw = "bw.dmise(w, 1, error = 'normal')"
    return Peer("decon", f"{call}({data}, error = 'normal', bw = {bw})", 10_000)


def _deconvolve(arguments: str) -> Peer:
    points = "seq(min(w), max(w), length = 512)"
    return Peer("deconvolve", f"deconvolve(w, {arguments}, xx = {points})", 500)


_NORMAL = "errortype = 'norm', sd_U = 1"

DECON_DEFAULT = Peer("decon", "DeconPdf(w, 1, error = 'normal')", 10_000)
DECON_BOOTSTRAP = Peer("decon", fft("bw.dboot1").code, 10_000)
DECON_PER_ROW = Peer("decon", _direct("DeconPdf", "per_row, s").code, 500)
DECON_CDF = _direct("DeconCdf", "w, 1")
DECON_CURVE = _direct("DeconNpr", "w, 1, y")
DECON_EMPIRICAL = Peer("decon", "npdenest(w, errors)", 10_000)
DECON_POSTERIOR = Peer("decon", "DeconCPdf(w, 1, 5, error = 'normal', bw1 = 'dmise', fft = TRUE)")
DECONVOLVE_DEFAULT = _deconvolve(_NORMAL)
DECONVOLVE_CV = _deconvolve(f"{_NORMAL}, bw = bandwidth(w, {_NORMAL}, algorithm = 'CV')")
DECONVOLVE_CUSTOM = _deconvolve("phiU = function(t) exp(-t * t / 2), sd_U = 1")
DECONVOLVE_REPLICATES = _deconvolve("w2")
DECONVOLVE_CURVE = Peer("deconvolve", f"reg_deconvolve(y, w, {_NORMAL}, n_cores = 1)", 500)
G_NORMAL = Peer("deconvolveR", "deconv(seq(0, 15, length = 100), w, family = 'Normal')")
G_POISSON = Peer(
    "deconvolveR",
    "deconv(seq(0.1, 15, length = 100), y = tabulate(counts + 1, 41), n = 41, ignoreZero = FALSE)",
)
ASHR = Peer("ashr", "ash(effects, s)", 100_000)
EBNM = Peer("ebnm", "ebnm_point_normal(effects, s, output = ebnm_output_all())")
METAFOR = Peer("metafor", "rma(shifted, vi = rep(1, length(shifted)), mods = exact)", 500)
MECOR = Peer("mecor", "mecor(line ~ MeasErrorRandom(w, variance = 1), data.frame(line, w))", 10_000)
SIMEX = Peer("simex", "simex(glm(ill ~ w, binomial, data.frame(ill, w), x = TRUE), 'w', 1)", 1000)
BOVY_2 = Peer(BOVY, "extreme_deconvolution(two, cov2)", 10_000)
BOVY_5 = Peer(BOVY, "extreme_deconvolution(five, cov5)", 1000)

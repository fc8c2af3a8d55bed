"""The speeds and sizes that the package must keep to."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from validation.benchmark import peers
from validation.benchmark.jobs import JOBS
from validation.benchmark.measure import BASELINE, Cost, Task
from validation.benchmark.peers import Peer

_MILLION = 1_000_000
# Ten times the rows may take this many times as long, as they no longer fit the caches.
_LINEAR = 15


@dataclass(frozen=True)
class Target:
    """A job's time over another task's, or the reverse, or else its peak memory."""

    job: str
    n: int
    what: str
    other: Task | None = None
    #: Bounds on the speed-up over `other`, or on the time in units of it, or on the megabytes.
    #: With neither, the speed-up is only reported.
    least: float = 0.0
    most: float = math.inf

    @property
    def tasks(self) -> list[Task]:
        return [JOBS[self.job].at(self.n), *filter(None, [self.other])]

    def value(self, costs: Mapping[Task, Cost]) -> float:
        ours = costs.get(self.tasks[0], Cost())
        if self.other is None:
            return ours.megabytes
        ratio = ours.seconds / costs.get(self.other, Cost()).seconds
        return ratio if self.most < math.inf else 1 / ratio

    def verdict(self, costs: Mapping[Task, Cost]) -> str:
        if any(task not in costs for task in self.tasks):
            return "not run"
        if not self.least <= self.value(costs) <= self.most:
            return "MISSED"
        return "met" if self.least or self.most < math.inf else ""


def _faster(job: str, n: int, peer: Peer, name: str, least: float = 0.0) -> Target:
    return Target(job, n, f"Times as fast as {name}", peer.at(n), least)


def _since_first_release(job: str, n: int, most: float) -> Target:
    return Target(job, n, f"Time over version {BASELINE}'s", JOBS[job].at(n, BASELINE), most=most)


def _scales(job: str, megabytes: float | None = 1000) -> Iterator[Target]:
    tenth = JOBS[job].at(_MILLION // 10)
    yield Target(job, _MILLION, "Time over that of a tenth of the rows", tenth, most=_LINEAR)
    if megabytes:
        yield Target(job, _MILLION, "Peak MB", most=megabytes)


_COVARIATES, _EFFECTS = "Quantiles, five covariates", "Table of effects"
_TWO, _FIVE = "DeconvJoint, two variables", "DeconvJoint, five variables"
TARGETS = [
    _faster("bw=pi", _MILLION, peers.fft(), "decon's FFT path", 3),
    _faster("bw=pi", 10_000, peers.DECON_DEFAULT, "decon's default"),
    _faster("bw=pi", 500, peers.DECONVOLVE_DEFAULT, "deconvolve's default"),
    *(_since_first_release("bw=pi", n, 1.15) for n in (500, _MILLION)),
    *(_since_first_release(job, _MILLION, 0.5) for job in ("bw=lsimex", "Replicates")),
    *(
        _faster(_EFFECTS, n, peers.ASHR, "ashr", least)
        for n, least in {1000: 2, 10_000: 10, 100_000: 50}.items()
    ),
    Target(_EFFECTS, _MILLION, "Peak MB", most=500),
    Target(
        _COVARIATES, 10_000, "Time over that without them", JOBS["Quantiles"].at(10_000), most=20
    ),
    *_scales(_COVARIATES, megabytes=None),
    _faster("DeconvGLM, logistic", 1000, peers.SIMEX, "simex", 50),
    *_scales("DeconvGLM, logistic"),
    _faster("DeconvReg", 500, peers.DECONVOLVE_CURVE, "reg_deconvolve", 1000),
    *_scales("DeconvReg"),
    *(_faster(_TWO, n, peers.BOVY_2, "extreme deconvolution", 50) for n in (1000, 10_000)),
    _faster(_FIVE, 1000, peers.BOVY_5, "extreme deconvolution", 20),
    *_scales(_TWO),
]

"""Print the tables of docs/evidence/speed.md. All but --python-only needs R and the peers."""

import argparse
import math
import tempfile
from pathlib import Path

from validation.benchmark import jobs, measure
from validation.benchmark.jobs import JOBS

# A job of ours, its size, and a peer's slower default path.
AGAINST_DEFAULTS = [
    ("bw=pi", 500, jobs.DECONVOLVE_DEFAULT, "deconvolve's default"),
    ("bw=cv", 500, jobs.DECONVOLVE_CV, "deconvolve's cross-validation"),
    ("bw=pi", 10_000, jobs.DECON_DEFAULT, "decon's default"),
    ("DeconvMLE", 500, jobs.DECONVOLVE_DEFAULT, "deconvolve's default"),
    ("bw=adaptive", 500, jobs.DECONVOLVE_DEFAULT, "deconvolve's default"),
    ("DeconvReg", 500, jobs.DECONVOLVE_REG, "reg_deconvolve's default"),
    *(("Table of units", n, jobs.ASHR, "ashr's default") for n in (1000, 10_000, 100_000)),
]
# Jobs whose cost is also shown as a multiple of the default fit's.
AGAINST_PLUG_IN = ["One sd per row", "bw=ebbsd1", "bw=ipii1", "Band, 1,000 resamples", "DeconvMLE"]


def figure(value: float) -> str:
    if math.isnan(value):
        return ""
    return f"{value:,.0f}" if value >= 10 else f"{value:.1f}" if value >= 1 else f"{value:.2f}"


def print_table(title: str, columns: list[str], rows: dict[str, list[float]]) -> None:
    print(f"### {title}\n\n| Job | {' | '.join(columns)} |\n|---{'|--:' * len(columns)}|")
    for label, values in rows.items():
        print(f"| {label} | {' | '.join(map(figure, values))} |")
    print(flush=True)


def report(labels: list[str], sizes: list[int], with_r: bool, folder: Path) -> None:
    chosen = [JOBS[label] for label in labels]
    defaults = [row for row in AGAINST_DEFAULTS if row[0] in labels and with_r]
    multiples = [label for label in AGAINST_PLUG_IN if label in labels and "bw=pi" in labels]
    ours = [(job.python, n) for job in chosen for n in sizes]
    ours += [(JOBS[label].python, n) for label, n, _, _ in defaults]
    ours += [(JOBS[label].python, n) for label in ["bw=pi", *multiples] for n in (500, 10**6)]
    python, memory = measure.in_python(ours, folder)
    rpy2, plain, peers = {}, {}, {}
    if with_r:
        in_r = [(job.r, n) for job in chosen for n in sizes] + [(JOBS["bw=pi"].r, 500)]
        rpy2, plain = measure.in_r("rpy2", in_r, folder), measure.in_r("R", in_r, folder)
        theirs = [
            (p.code, n) for job in chosen for n in sizes if (p := job.peer) and n <= p.largest
        ]
        theirs += [(peer.code, n) for _, n, peer, _ in defaults]
        peers = measure.in_r("peers", theirs, folder)

    print_table(
        "Against the peers' defaults",
        ["Ours (ms)", "Theirs (ms)", "Times faster"],
        {
            f"{label}, n = {n:,}, against {name}": [1e3 * mine, 1e3 * other, other / mine]
            for label, n, peer, name in defaults
            for mine, other in [(python[JOBS[label].python, n], peers[peer.code, n])]
        },
    )
    default = JOBS["bw=pi"]
    print_table(
        "As a multiple of the default fit",
        ["n = 500", "n = 1,000,000"],
        {
            label: [python[JOBS[label].python, n] / python[default.python, n] for n in (500, 10**6)]
            for label in multiples
        },
    )
    print_table(
        "Added by R to the default fit (ms)",
        ["n = 500", "n = 1,000,000"],
        {
            name: [
                1e3 * (times.get((default.r, n), math.nan) - python[default.python, n])
                for n in (500, 10**6)
            ]
            for name, times in {"rpy2": rpy2, "Plain R": plain}.items()
        },
    )
    for n in sizes:
        rows = {}
        for job in chosen:
            mine = python[job.python, n]
            other = peers.get((job.peer.code, n), math.nan) if job.peer else math.nan
            times = [mine, rpy2.get((job.r, n), math.nan), plain.get((job.r, n), math.nan), other]
            label = (
                job.label if math.isnan(other) or not job.peer else f"{job.label} ({job.peer.name})"
            )
            rows[label] = [*(1e3 * t for t in times), other / mine, memory[job.python, n]]
        columns = ["Python (ms)", "rpy2", "Plain R", "Fastest peer", "Times faster", "Peak (MB)"]
        print_table(f"n = {n:,}", columns, rows)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m validation.benchmark", description=__doc__)
    parser.add_argument(
        "--jobs", nargs="+", choices=JOBS, metavar="JOB", help="labels from the tables"
    )
    parser.add_argument("--sizes", nargs="+", type=int, default=[100, 10_000, 1_000_000])
    parser.add_argument("--python-only", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        report(options.jobs or list(JOBS), options.sizes, not options.python_only, Path(name))
        if not options.jobs:
            mapped = {f"n = {n:,}": list(measure.mapped_fit(n, Path(name))) for n in (10**7, 10**8)}
            print_table("A memory-mapped array", ["Seconds", "Peak (MB)"], mapped)
            ratio = measure.import_ratio(Path(name))
            print(f"Importing takes {ratio:.2f} times as long as importing numpy and pandas.")


if __name__ == "__main__":
    main()

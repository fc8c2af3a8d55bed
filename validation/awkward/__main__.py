"""Run awkward inputs through every model and option, and list any that fail."""

import argparse
import re
import sys
import time
from collections import Counter

from joblib import Parallel, delayed
from tqdm import tqdm

from validation.awkward.suite import CHECKS, DEFAULT, outcome

parser = argparse.ArgumentParser(prog="python -m validation.awkward", description=__doc__)
parser.add_argument("--inputs", type=int, default=300)
parser.add_argument("--first", type=int, default=0, help="the first seed")
parser.add_argument("--models", nargs="+", choices=CHECKS, default=list(DEFAULT))
parser.add_argument("--jobs", type=int, default=-1, help="worker processes")
options = parser.parse_args()


def timed(name: str, seed: int) -> tuple[str, str, float]:
    start = time.process_time()
    return *outcome(name, seed), time.process_time() - start


seeds, failures = range(options.first, options.first + options.inputs), 0
for name in options.models:
    work = Parallel(options.jobs, return_as="generator")(delayed(timed)(name, s) for s in seeds)
    results = list(tqdm(work, name, len(seeds), disable=None))
    seconds, seed = max((result[2], seed) for seed, result in zip(seeds, results, strict=True))
    print(f"{name}: {dict(Counter(r[0] for r in results))}; slowest {seconds:.1f} s (seed {seed})")
    refusals = Counter(
        re.split(r"[\d(:]", text)[0] for kind, text, _ in results if kind == "refused"
    )
    for start, count in refusals.most_common():
        print(f"  refused {count}: {start}...")
    for kind, text, _ in results:
        if kind == "failed":
            failures += 1
            print(f"  FAILED {text}")
sys.exit(failures > 0)

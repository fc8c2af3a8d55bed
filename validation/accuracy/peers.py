"""The R packages at their defaults: run live, or replayed from the errors that they reached."""

import json
import math
import time
from pathlib import Path

import numpy as np
import pandas as pd
from tqdm import tqdm

from validation.accuracy.trials import Trial
from validation.crosscheck import session

RECORD = Path(__file__).with_name("peers.csv")
VERSIONS = Path(__file__).with_name("peer_versions.json")
# decon and deamer take a Laplace error's scale, and deconvolve its sd.
CALLS = {
    "deconvolve": "deconvolve::deconvolve(w, xx = x, errortype = family, sd_U = sd)$pdf",
    "decon": """decon::DeconPdf(
        w, scale, x, error = if (family == "normal") "normal" else "laplacian")$y""",
    "deamer": """deamer::deamerKE(
        w, mu = 0, sigma = scale, noise.type = if (family == "normal") "Gaussian" else "Laplace",
        grid.length = length(x), from = min(x), to = max(x))$f""",
}


def _run(trial: Trial) -> dict[str, float]:
    data = trial.draw()
    sd = float(data.error.sd)
    variables: session.Variables = {
        "w": data.w,
        "x": trial.density.grid(),
        "family": trial.family,
        "sd": sd,
        "scale": sd if trial.family == "normal" else sd / math.sqrt(2),
    }
    row = {"sample_sd": float(data.w.std())}
    for peer, call in CALLS.items():
        start = time.process_time()
        code = f"list(f = tryCatch({call}, error = function(e) NaN))"
        estimate = session.evaluate(code, variables)["f"]
        row[f"{peer} seconds"] = round(time.process_time() - start, 3)
        row[peer] = trial.squared_error(estimate)
    return row


def record(trials: list[Trial]) -> None:
    versions = {name: v for peer in CALLS for name, v in session.versions(peer).items()}
    rows = {trial.key: _run(trial) for trial in tqdm(trials, "Running R", disable=None)}
    pd.DataFrame(rows).T.to_csv(RECORD, index_label="trial", float_format="%.6g")
    VERSIONS.write_text(json.dumps(versions, indent=1) + "\n", "utf-8")


def replay(trials: list[Trial]) -> pd.DataFrame:
    """The recorded rows for these trials. A squared error is missing where the peer failed."""
    rows = pd.read_csv(RECORD, index_col="trial")
    known = [trial for trial in trials if trial.key in rows.index]
    rows = rows.loc[[trial.key for trial in known]]
    if not np.allclose(rows.pop("sample_sd"), [t.draw().w.std() for t in known], rtol=1e-5, atol=0):
        raise session.CrosscheckError(
            "The samples differ from those that the peers were given. Record again with --live."
        )
    return rows

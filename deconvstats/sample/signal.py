"""The check that the error is not too large to have given these values."""

import math

import numpy as np

from deconvstats._arrays import even
from deconvstats.sample.sample import Sample

# Valid data fail less often than this.
_CHANCE = 1e-4
# Each of these shares of the rows is tried.
_SHARES = np.array([0.5, 0.8, 0.95, 1.0])
# An estimated error may be too wide by this many of its standard errors.
_STANDARD_ERRORS = 4.0
# Values this many error sds apart are tied but for float noise.
_FLOAT_NOISE = 1e-9


def check_signal(sample: Sample) -> None:
    if (sds := crowding(sample, _CHANCE)) is not None:
        raise ValueError(
            f"The error (sd {sds[0]:.4g}) varies far more than the observations do (sd about "
            f"{sds[1]:.4g}), which leaves no signal. Check that the error sd is an sd rather "
            "than a variance, in the data's units after any transform; or, for replicates, that "
            "each row holds only one subject's readings."
        )


def crowding(sample: Sample, chance: float) -> tuple[float, float] | None:
    """The error's sd and the values', if they are more crowded than it allows but by `chance`.

    Adding X cannot crowd the values: no interval holds more of W than its best place holds of U.
    That is so for any X and any error, with or without a variance.
    """
    data, error = sample.observations, sample.error
    x, sd = data.layout.subsample, data.levels.row_sd
    # Values that are all equal may have been rounded to any step.
    # Zeros may be exact, and too few to be recognised as such.
    if data.layout.constant or len(x := x[x != 0]) < 3:
        return None
    typical = sd if isinstance(sd, float) else float(np.median(sd[:: len(sd) // 1000 | 1]))
    width = float(x[-1 - len(x) // 10] - x[len(x) // 10])
    if width and not 1e-100 < width < 1e100:
        raise ValueError(f"The data's spread, {width:.2g}, is too extreme. Change their unit.")
    if width >= 2.6 * typical or not error.additive or sample.recording.material:
        return None
    sds = np.quantile(sd, even(0.0, 0.95, 20))[:, None, None]
    t = np.array([0.5 / typical])
    doubt = np.linalg.norm(error.perturbations(t, np.array(typical)).real) / 0.25
    counts = np.minimum(np.ceil(_SHARES * len(x)), len(x)).astype(np.intp)
    spans = np.array([(x[k - 1 :] - x[: len(x) - k + 1]).min() for k in counts.tolist()])
    # Nor do a few tied values show their step, but it may be as wide as the gaps between them.
    gaps = np.diff(x)
    apart = gaps > _FLOAT_NOISE * typical
    step = 0.0 if apart.all() or not apart.any() else gaps[apart].min()
    spans += max(step, sample.recording.width(float(x[len(x) // 2])))
    spans *= math.exp(_STANDARD_ERRORS * doubt)
    sds = np.maximum(sds, 1e-9 * typical)
    starts = sds * even(-1.5, 1.5, 31)[:, None] - spans / 2
    held = (
        (error.cdf_given(starts + spans, sds) - error.cdf_given(starts, sds))
        .max(axis=1)
        .mean(axis=0)
    )
    # Chernoff's bound. Two rows are spent on placing the interval.
    seen, held = (counts - 2) / (len(x) - 2 + 1e-9), held.clip(1e-300, 1 - 1e-12)
    seen = np.clip(seen, held, 1 - 1e-12)
    surprise = seen * np.log(seen / held) + (1 - seen) * np.log((1 - seen) / (1 - held))
    crowded = (len(x) - 2) * surprise.max() > math.log(len(x) / chance)
    return (typical, width / 2.56) if crowded else None

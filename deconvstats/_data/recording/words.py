"""How a summary words a recording, in the user's units."""

import math

import numpy as np

from deconvstats._data.recording.lattice import Rounding
from deconvstats._data.recording.limits import Limit, Pile
from deconvstats._data.scale import Scale


def rounding(found: Rounding) -> str:
    steps = [(share, lattice.describe()) for share, lattice in found.parts]
    steps += [(found.unrounded, "unrounded")] * bool(steps and found.unrounded)
    return ", ".join(f"{text} ({percent(p)})" if len(steps) > 1 else text for p, text in steps)


def limits(
    found: tuple[Limit, ...], declared: tuple[float, ...], share: float, scale: Scale, own: bool
) -> str:
    """`share` is that of the rows past the declared limits, which may be the user's `own`."""
    texts = [f"{_number(limit.at, scale)} ({percent(limit.pile.share)})" for limit in found]
    if given := [z for z in declared if math.isfinite(z)]:
        span = " to ".join(dict.fromkeys(_number(z, scale) for z in (min(given), max(given))))
        texts.append(f"{span} ({percent(share)}{', as given' * own})")
    return ", ".join(texts)


def piles(found: tuple[Pile, ...], scale: Scale) -> str:
    return ", ".join(f"{percent(pile.share)} at {_number(pile.value, scale)}" for pile in found)


def percent(share: float) -> str:
    return "<0.1%" if 0 < share < 0.001 else f"{share:.1%}"


def _number(z: float, scale: Scale) -> str:
    return f"{scale.inverse(np.array([z]))[0]:.5g}"

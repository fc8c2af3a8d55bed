"""From a model's sample to a fitted distribution."""

import math
from collections.abc import Sequence

import numpy as np
from scipy import special

from deconvstats._arrays import Floats
from deconvstats._data.tally import Sketch
from deconvstats._likelihood import convergence
from deconvstats._likelihood.averaging import LEVELS
from deconvstats._likelihood.constants import (
    DRAWS,
    LEAST_FLOOR_RELIABILITY,
    MOST_DEPENDENT_ROWS,
)
from deconvstats._likelihood.counts import CountSegment, counted_by_size
from deconvstats._likelihood.fit import LikelihoodFit
from deconvstats._likelihood.grid import lay_out, sd_strata
from deconvstats._likelihood.ladder import learnt_error
from deconvstats._likelihood.masses import Masses
from deconvstats._likelihood.piece import Piece, averaged, bump
from deconvstats._likelihood.segments import Segment, split, whole
from deconvstats._likelihood.strata import counted
from deconvstats._likelihood.survey import share_effect
from deconvstats.errors.count_base import Counts
from deconvstats.priors import DEFAULT, PriorFamily
from deconvstats.sample import Sample


def fit_distribution(
    sample: Sample,
    priors: Sequence[PriorFamily] = DEFAULT,
    spike: float | None = None,
    for_shares: bool = False,
    floored: bool = True,
) -> LikelihoodFit:
    """X may equal `spike` exactly. It is in the units of the observations.

    A fit `for_shares` has wider intervals where the shape is in doubt than a regression needs.
    If `floored`, exact zeros at the lower end take any mass that the shapes put below them.
    """
    null = None if spike is None else float(sample.to_working(np.array([spike]))[0])
    counts = isinstance(sample.error, Counts)
    everything = CountSegment.whole(sample) if counts else whole(sample)
    segments = list(split(everything))
    large = [segment for segment in segments if segment.large]
    grids = [lay_out(segment) for segment in large]
    scale = min(grid.warp.scale for grid in grids)
    sd = sample.observations.levels.row_sd
    dependent_rows = min(everything.sketch.total, MOST_DEPENDENT_ROWS) * sample.dependent
    least, most = float(np.min(sd)), float(np.max(sd))
    sd_edges = sd_strata(least, most, everything.as_row_sd(scale), dependent_rows)
    strata = (counted_by_size if counts else counted)(sample, large, grids, sd_edges)
    parts = zip(large, grids, strata, strict=True)
    pieces = [
        averaged(*next(parts), priors, null, for_shares)
        if segment.large
        else bump(segment, everything.local_scale, null)
        for segment in segments
    ]
    zero = sample.recording.exact
    if floored and zero is not None and zero <= sample.recording.extent[0]:
        pieces = [piece.floored(zero) for piece in pieces]
    models = [
        {"segment": number} | row
        for number, piece in enumerate(piece for piece in pieces if piece.models)
        for row in piece.models
    ]
    stuck = [row["model"] for row in models if not row["converged"]]
    convergence.warn_of_models(stuck, stacklevel=3)
    selection = _selection(pieces, len(sd_edges) - 1)
    rungs = [(k, p.size * own, p.size * wider) for p in pieces for k, own, wider in p.rungs]
    masses = joined(pieces, _shares(pieces, share_effect(sample, segments)))
    return LikelihoodFit(
        masses=masses,
        draw_weights=max(pieces, key=lambda piece: piece.size).draw_weights,
        sd_cuts=sd_edges[1 : len(selection)],
        selection=selection,
        bulk=everything.bulk,
        scale=grids[np.argmax([segment.sketch.total for segment in large])].standard.scale,
        effective_rows=float(sample.observations.effective_rows),
        model_names=tuple(str(row.pop("model")) for row in models),
        model_numbers=np.array([list(row.values()) for row in models], np.float64),
        # No constant X gives rows in segments that lie too far apart for the error to bridge.
        heterogeneity=pieces[0].heterogeneity if len(pieces) == 1 else math.inf,
        error=learnt_error(rungs, sample.error.mean) if rungs else None,
        reliability=_reliability(masses, everything) if for_shares else 1.0,
    )


def _reliability(masses: Masses, everything: Segment) -> float:
    """The rows' mean, which is their share of the information that exact values would have."""
    x, data = np.append(masses.centres, masses.places[0]), everything.sample.observations
    mass, unit = np.append(masses.cells[0], masses.shares[0]), float(np.ptp(masses.edges))
    # In its own range, so that no square overflows.
    spread = unit * math.sqrt(np.cov((x - x[0]) / unit, aweights=mass + 1e-100, ddof=0))
    sd = data.levels.row_sd
    sds = sd if isinstance(sd, float) else Sketch.of(sd, data.rows.multiplier).quantile(LEVELS)
    middle = np.full(np.size(sds), np.clip(everything.deciles[5], *everything.bounds))
    own = spread / np.hypot(spread, everything.sample.error.sd_at(middle, sds))
    return max(float(np.mean(own**2)), LEAST_FLOOR_RELIABILITY)


def _shares(pieces: list[Piece], design_effect: float) -> Floats:
    """Each piece's share in the estimate, and then in each draw, where they are Dirichlet."""
    shares = np.ones((len(pieces), DRAWS + 1, 1))
    for number, piece in enumerate(pieces if len(pieces) > 1 else []):
        # Each takes the levels in its own order: any odd stride visits them all.
        levels = LEVELS[np.arange(DRAWS) * (74 * number + 99) % DRAWS]
        size = max(piece.size / design_effect, 1e-100)
        shares[number, :, 0] = np.append(size, special.gammaincinv(size, levels))
    return np.asarray(shares / shares.sum(axis=0))


def joined(pieces: list[Piece], shares: Floats) -> Masses:
    """With a cell of no mass between each two."""
    cells = [np.pad(p.cells * s, ((0, 0), (1, 0))) for p, s in zip(pieces, shares, strict=True)]
    return Masses(
        np.concatenate([piece.edges for piece in pieces]),
        np.concatenate([np.arange(len(piece.edges)) == 0 for piece in pieces])[1:],
        np.hstack(cells)[:, 1:],
        np.hstack([piece.places for piece in pieces]),
        np.hstack([piece.shares * share for piece, share in zip(pieces, shares, strict=True)]),
    )


def _selection(pieces: list[Piece], strata: int) -> Floats:
    """Strata of the sd by cells and then atoms. A stratum with no rows takes after the nearest."""
    rows = []
    for number in range(strata if any(piece.selection for piece in pieces) else 1):
        cells, atoms = [], []
        for piece in pieces:
            size, row = piece.cells.shape[1], np.ones(piece.cells.shape[1] + piece.shares.shape[1])
            if piece.selection:
                row = piece.selection[min(piece.selection, key=lambda k: abs(k - number))]
            cells.append(np.append(1.0, row[:size]))
            atoms.append(row[size:])
        rows.append(np.concatenate([*cells, *atoms])[1:])
    return np.array(rows)

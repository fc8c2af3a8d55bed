"""From the rows to their `Recording`."""

import math
from dataclasses import replace
from typing import Protocol

import numpy as np

from deconvstats._arrays import Floats, Indices, Mask, Numbers
from deconvstats._data.observations import Observations
from deconvstats._data.recording.causes import explain
from deconvstats._data.recording.censoring import Censoring
from deconvstats._data.recording.counts import LEAST_MARGIN, Ties, shows_ties
from deconvstats._data.recording.find_rounding import find_rounding
from deconvstats._data.recording.gaps import MOST_CODES, codes, may_be_code
from deconvstats._data.recording.heaps import with_round_heaps
from deconvstats._data.recording.lattice import Lattice, Rounding
from deconvstats._data.recording.limits import Pile
from deconvstats._data.recording.model import Recording
from deconvstats._data.recording.piles import PileSearch
from deconvstats._data.recording.ratings import Ratings, evident_ends, uneven_levels
from deconvstats._data.recording.series import (
    Averaged,
    Logs,
    closed_ends,
    in_own_units,
    lifted,
    lifted_logs,
    series,
    strays,
)
from deconvstats._data.recording.shares import with_shares
from deconvstats._data.scale import Scale
from deconvstats._data.tally import Sketch

# Unless some value has this share of the rows, the subsample might not have shown it.
_COMMONEST_SHARE = 0.005
# With an error below this share of the values' spread, a pile can be a true spike of X.
_TINY_ERROR = 1e-3
# Single precision keeps a code to this share of its size.
_PRINTED = 1e-6
# Fewer distinct values than this may not show their lattice without the piles.
_FEW_VALUES = 10
# Rounding that adds less than this share to the variance of X is never material.
_SLIGHT_VARIANCE = 0.01
# A default bandwidth starts to resolve steps of this many sds of X, times n ** -0.2.
_RESOLVED_STEP = 3.0


class Error(Protocol):
    """What is needed of an error model."""

    additive: bool
    ties_by_nature: bool

    def cf_given(self, t: Floats, sd: float | Floats) -> Numbers: ...

    def sd_at(self, x: Floats, sd: float | Floats) -> Floats: ...


def recognise(
    data: Observations,
    error: Error,
    scale: Scale,
    censoring: Censoring | None = None,
    given: Floats | None = None,
    averaged: Averaged | None = None,
) -> Recording:
    """`censoring` covers all rows, weightless ones too.

    With the values as `given`, their form may show codes, or a scale and its ends. Otherwise
    they may be `averaged` from readings on a known lattice.
    """
    values, weights, sds = data.rows.values, data.rows.multiplier, data.levels.row_sd
    rough = sds if isinstance(sds, float) else float(sds[:: len(sds) // 500 | 1].min())
    ordered = data.layout.subsample
    middle = ordered[len(ordered) // 2 :][:1]
    suspect = given is not None and any(map(may_be_code, scale.inverse(np.array(data.layout.ends))))
    tied = censoring is not None or shows_ties(ordered, float(error.sd_at(middle, rough)[0]))
    if not (tied or suspect):
        return Recording(scale, extent=(float(ordered[0]), float(ordered[-1])))
    sd = (
        sds
        if isinstance(sds, float)
        else float(Sketch.of(sds, weights).quantile(np.array([0.5]))[0])
    )
    if not error.additive:
        sd = float(error.sd_at(data.quantiles(np.array([0.5])) + data.origin, sd)[0])
    recording, count = Recording(scale, sd=sd), len(values)
    if censoring is not None:
        declared, classes = censoring.classes()
        recording = replace(recording, declared=declared, classes=classes)
        recording = replace(recording, row_limits=None if classes is None else censoring)
        censoring = censoring.select(data.used)
        shares, count = censoring.shares(values, weights, LEAST_MARGIN * sd)
        recording = replace(recording, censored=tuple(shares.tolist()), material=bool(shares.any()))
    ties = Ties.of(data, sd, scale, censoring, count)
    missing = _coded(data, ties, recording, censoring, count) if suspect and sd else ()
    ties = _without(missing, ties)
    as_read = tied and not averaged and not error.ties_by_nature
    lattice = series(ties.values, ties.rows) if as_read else None
    if lattice and sd:
        missing += _piles(ties, strays(lattice, ties.values, ties.rows))
        ties = _without(missing, ties)
    extent = float(ties.working[0]), float(ties.working[-1])
    recording = replace(recording, imputed=missing, extent=extent, margin=ties.margin)
    recording = replace(recording, material=recording.material or bool(missing))
    if not tied or ties.rows.max() < ties.least_pile(_COMMONEST_SHARE):
        return recording
    if averaged:  # The readings were judged already, and their means tie by nature.
        return replace(recording, rounding=averaged.rounding(), material=True)
    if error.ties_by_nature:
        rounding = _shared_rounding(ties, rough)
        return _explained(replace(recording, rounding=rounding), ties, 0 * ties.rows, data, error)
    if lattice:
        return _in_series(lattice, recording, ties, data, error)
    rounding, surplus = _rounding_and_surplus(ties, error, recording)
    if given is not None and sd:
        for mark in scale.inverse(np.array([pile.value for pile in missing])).tolist():
            given = given[abs(given - mark) > _PRINTED * abs(mark)]
        if (ratings := Ratings.of(given)) and not rounding.lattices:
            rounding = ratings.rounding
        ends = evident_ends(ties, rounding, ratings)
        sds = error.sd_at(ties.working, sd) * scale.slope(ties.working)
        if not ratings and (uneven := uneven_levels(ties, rounding, sds)):
            rounding, surplus = Rounding((uneven,), (1.0,), 0.0), 0 * surplus
            ends = np.array([0, -1])[closed_ends(ties.rows)]
        surplus = _with_ends(surplus, ends, ties, recording)
    return _explained(replace(recording, rounding=rounding), ties, surplus, data, error)


def _shared_rounding(ties: Ties, least_sd: float) -> Rounding:
    """A step that all the values share. One within the precise rows' error may be their own."""
    found = find_rounding(ties.with_rows(np.minimum(ties.rows, 1)), Rounding())
    shared = len(found.lattices) == 1 and not found.unrounded
    return found if shared and found.finest(ties.values).max() > least_sd else Rounding()


def _piles(ties: Ties, chosen: Mask) -> tuple[Pile, ...]:
    return tuple(map(Pile, ties.working[chosen].tolist(), ties.shares[chosen].tolist()))


def _without(piles: tuple[Pile, ...], ties: Ties) -> Ties:
    for pile in piles:
        ties = ties.with_rows(ties.rows * (abs(ties.working - pile.value) > ties.margin))
    return ties


def _in_series(
    lattice: Lattice, known: Recording, ties: Ties, data: Observations, error: Error
) -> Recording:
    logs, ties = (
        replace(known, scale=Logs(known.scale)),
        replace(ties, values=lifted_logs(ties.values)),
    )
    rounding = Rounding((lifted(lattice),), (1.0,), 0.0)
    surplus = np.zeros(len(ties.rows))
    if known.sd:
        surplus = _pile_search(ties, rounding, error, logs).surplus()
        surplus = _with_ends(surplus, np.array([0, -1])[closed_ends(ties.rows)], ties, known)
    rounding = with_shares(rounding, ties.with_rows(ties.rows - surplus))
    found = _explained(replace(logs, rounding=rounding), ties, surplus, data, error)
    return replace(found, scale=known.scale, rounding=in_own_units(rounding))


def _with_ends(surplus: Floats, ends: Indices, ties: Ties, known: Recording) -> Floats:
    """With piles at these ends too, unless a limit is declared there or no value would be left."""
    ends, surplus = ends[np.equal(known.censored, 0)[ends]], surplus.copy()
    if not np.delete(surplus, ends).all():
        surplus[ends] = ties.rows[ends]
    return surplus


def _explained(
    recording: Recording, ties: Ties, surplus: Floats, data: Observations, error: Error
) -> Recording:
    """With the causes of the piles, and whether they or the rounding matter."""
    scale, rounding = recording.scale, recording.rounding
    if surplus.any():
        points = data.rows.points()
        mean = float(points.weight.sum(axis=0) @ points.position) + data.layout.centre
        median = float(data.quantiles(np.array([0.5]))[0]) + data.layout.centre
        causes = explain(ties, surplus, rounding, scale, mean, median)
        first, last = ties.working[surplus == 0][[0, -1]].tolist()
        recording = replace(
            recording,
            floors=tuple(causes.floors),
            ceilings=tuple(causes.ceilings),
            imputed=(*recording.imputed, *causes.imputed),
            zeros=causes.zeros,
            spikes=tuple(causes.spikes),
            extent=(first, last),
        )
    if error.additive and isinstance(data.levels.row_sd, float):
        recording = replace(recording, is_the_error=_is_the_error(recording, error))
    material = _piles_matter(recording, data.effective_rows)
    rest = ties.with_rows(ties.rows - surplus)
    material |= _rounding_matters(recording, rest, data.effective_rows)
    return replace(recording, material=recording.material or material)


def _coded(
    data: Observations, ties: Ties, known: Recording, censoring: Censoring | None, count: int
) -> tuple[Pile, ...]:
    """The piles that are codes for missing values."""
    ties = ties.with_whole_ends(data, known.scale, censoring, count, MOST_CODES + 1)
    # A declared limit is one of the levels that a code is judged beside.
    reached = np.greater(known.censored, 0) & (known.classes is None)
    limits = known.scale.inverse(np.array(known.declared[0])[reached])
    places = np.array([0, len(ties.rows)])[reached]
    rows = np.insert(ties.rows, places, np.array(known.censored)[reached] * len(data.rows.values))
    sides = tuple(np.array([-1, 1])[~reached].tolist())
    coded = codes(np.insert(ties.values, places, limits), rows, sides)
    return _piles(ties, coded[int(reached[0]) :][: len(ties.rows)])


def _rounding_and_surplus(ties: Ties, error: Error, known: Recording) -> tuple[Rounding, Floats]:
    """Piles pass for heaps, and heaps for piles, so each is judged in turn without the other."""
    # The first search does not see the two commonest values in full.
    rows = np.minimum(ties.rows, np.sort(ties.rows)[-3:][0])
    rounding = find_rounding(ties.with_rows(rows), Rounding())
    if rounding.lattices and rounding.unrounded:
        # Nor may a pile off the lattices count as many unrounded rows.
        rows[rounding.catchment(ties.values) == 0] = 1
        rounding = find_rounding(ties.with_rows(rows), rounding)
    surplus = np.zeros(len(ties.rows))
    # Each value counts once, or a distant code would make any error look tiny.
    spread = np.ptp(np.quantile(ties.working, [0.25, 0.75]))
    for _ in range(2):
        if known.sd > _TINY_ERROR * spread:
            surplus = _pile_search(ties, rounding, error, known).surplus()
        rest, before = ties.with_rows(ties.rows - surplus), rounding
        afresh = surplus.any() and len(rest.rows) >= _FEW_VALUES
        rounding = find_rounding(rest, Rounding() if afresh else rounding)
        # Heaps whose shares were too low have left piles too.
        heaped_piles = surplus.any() and len(rounding.lattices) > 1
        if len(rounding.lattices) == len(before.lattices) and not heaped_piles:
            break
    # Piles among the other values, and on their lattice, may be heaps after all.
    inner = (surplus > 0) & (surplus < ties.rows) & (rounding.catchment(ties.values) > 0)
    if not rounding.lattices:
        return rounding, surplus
    rest = ties.with_rows(ties.rows - surplus * ~inner)
    cut_off = np.greater(known.censored, 0) | (surplus[[0, -1]] > 0)
    heaped = with_round_heaps(rest, rounding, ties.values[inner], cut_off)
    # Zero alone may hint at a wider lattice, but must not raise the shares of the known ones.
    alone = inner.any() and (np.abs(ties.values[inner]) <= ties.margin).all()
    wider = heaped.lattices[-1].step > 1.5 * rounding.lattices[-1].step
    if heaped is rounding or (alone and not wider):
        return rounding, surplus
    if known.sd > _TINY_ERROR * spread:
        surplus = _pile_search(ties, heaped, error, known).surplus()
    return find_rounding(ties.with_rows(ties.rows - surplus), heaped), surplus


def _pile_search(ties: Ties, rounding: Rounding, error: Error, known: Recording) -> PileSearch:
    sd, scale = known.sd, known.scale
    # At this frequency a normal's cf is 0.01, and a Laplace's 0.18 and a uniform's -0.17.
    cf = error.cf_given(np.array([3 / sd]), sd)[0] if error.additive else 1.0
    smooth, edged = abs(cf) < 0.04, cf.real < -0.1
    zero = np.abs(ties.working - scale.forward(np.zeros(1))) <= ties.margin
    # An error that vanishes at an end has left no rows missing beyond it.
    open_ends = error.sd_at(ties.working[[0, -1]], sd) > _TINY_ERROR * sd
    sides = tuple(np.array([-1, 1])[open_ends & np.equal(known.censored, 0)].tolist())
    return PileSearch(ties, rounding, sd * scale.slope(ties.working), smooth, edged, zero, sides)


def _is_the_error(recording: Recording, error: Error) -> bool:
    """Whether the error is uniform over exactly one step."""
    parts = recording.rounding.parts
    if recording.scale.name or not parts or parts[0][1].warped or not recording.sd:
        return False
    share, lattice = max(parts, key=lambda part: part[0])
    if share < 0.9 or abs(recording.sd * math.sqrt(12) / lattice.step - 1) > 0.03:
        return False
    turns = np.array([0.5, 1.0, 1.5])
    cf = error.cf_given(2 * np.pi * turns / lattice.step, recording.sd)
    return bool(np.abs(cf - np.sinc(turns)).max() < 0.05)


def _piles_matter(recording: Recording, n: float) -> bool:
    """Whether they hold more than a share's standard error, or lie far from their true place."""
    piles, (first, last) = recording.piles, recording.extent
    far = any(not first - recording.sd <= pile.value <= last + recording.sd for pile in piles)
    return far or sum(pile.share for pile in piles) > 0.5 / math.sqrt(n)


def _rounding_matters(recording: Recording, ties: Ties, n: float) -> bool:
    """Whether it widens the estimate by more than its noise, or the estimate would show steps."""
    if not recording.sd or not ties.spread:
        return False
    z = np.array([ties.quantile(q) for q in (0.1, 0.3, 0.5, 0.7, 0.9)])
    x, unit = recording.scale.inverse(z), recording.scale.slope(z) * ties.spread
    noise = min(recording.sd / ties.spread, 1.0)
    signal, added, resolved = max(1 - noise**2, 0.2), 0.0, 0.0
    for share, lattice in recording.rounding.parts:
        step = math.sqrt(np.mean((lattice.steps(x) / unit) ** 2))
        added += share * step**2 / 12
        resolved += share * (step > max(noise, _RESOLVED_STEP * math.sqrt(signal) * n**-0.2))
    return added > max(math.sqrt(2 / n), _SLIGHT_VARIANCE * signal) or resolved > 2 / math.sqrt(n)

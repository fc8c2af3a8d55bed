"""The usual shapes on a second scale, where repeated readings show that errors multiply.

X may then be simple in its own units or in logs, whichever of those the model works on.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from deconvstats._arrays import Floats
from deconvstats.priors.base import Cells, Fitted, Prior, PriorFamily, Search

#: Below about this share of a typical X the log gives way to a line, so that zero has a place.
_LINEAR = 0.02


@dataclass(frozen=True, eq=False)
class OtherScale(PriorFamily):
    """It follows other families, whose best fit gives the centre and spread.

    Parameters
    ----------
    ratios : ndarray
        The cells' edges over a typical X, in the readings' own units.
    logs : bool
        Whether the shapes are for the log of X, or for X in those units.
    families : sequence of PriorFamily
    """

    ratios: Floats
    logs: bool
    families: Sequence[PriorFamily]

    def search(self, search: Search) -> Iterator[Fitted]:
        cells, mass = search.cells, max(search.fits, key=lambda fit: fit.score).mass
        edges = np.arcsinh(self.ratios / _LINEAR) if self.logs else np.append(0.0, self.ratios[1:])
        low, centre, high = np.interp([0.16, 0.5, 0.84], np.append(0.0, mass.cumsum()), edges)
        slope = np.interp(centre, edges[1:], np.diff(edges) / cells.widths)
        # As on the first scale, X keeps some spread where the error seems to explain it all.
        scale = max((high - low) / 2, slope * cells.noise / 2)
        own = replace(
            cells,
            edges=(edges - centre) / scale,
            bounded=(not self.logs, cells.bounded[1]),
            noise=cells.noise * slope / scale,
            null=None,
        )
        for family in self.families:
            for fit in family.search(
                _Search(search, own, search.nobs, "logs" if self.logs else "own units")
            ):
                assert isinstance(fit, _Seen)
                yield fit.whole


class _Rescaled(Prior):
    def __init__(self, prior: Prior, cells: Cells, label: str) -> None:
        self._prior, self._cells = prior, cells
        self.name, self.size, self.weight = f"{label}: {prior.name}", prior.size, prior.weight

    def mass(self, theta: Floats, cells: Cells) -> Floats:
        return self._prior.mass(theta, self._cells)

    def jacobian(self, theta: Floats, cells: Cells) -> tuple[Floats, Floats]:
        return self._prior.jacobian(theta, self._cells)


@dataclass(eq=False)
class _Seen:
    """A fit as its family knows it, with the family's own prior."""

    prior: Prior
    theta: Floats
    mass: Floats
    llf: float
    value: float
    score: float
    whole: Fitted


@dataclass(eq=False)
class _Search:
    """The same likelihood, with the cells measured on the other scale."""

    plain: Search
    cells: Cells
    nobs: float
    label: str

    @property
    def fits(self) -> Sequence[Fitted]:
        return self.plain.fits

    def fit(self, prior: Prior, start: Floats) -> Fitted:
        fit = self.plain.fit(_Rescaled(prior, self.cells, self.label), start)
        return _Seen(prior, fit.theta, fit.mass, fit.llf, fit.value, fit.score, fit)

    def llf(self, masses: Floats) -> Floats:
        return self.plain.llf(masses)

    def shortfall(self, mass: Floats) -> Floats:
        return self.plain.shortfall(mass)

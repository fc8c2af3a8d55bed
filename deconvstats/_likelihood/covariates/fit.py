"""What a fit with covariates holds: coefficients and shapes, as an estimate and paired draws."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from deconvstats._arrays import Floats, Mask, even
from deconvstats._io.storage import Savable
from deconvstats._likelihood.covariates.forms import Form
from deconvstats._likelihood.covariates.patterns import Groups
from deconvstats._likelihood.covariates.terms import Term, extended
from deconvstats._likelihood.fit import LikelihoodFit

# The CDF is tabulated at this many points in each cell, and is as good as straight between them.
_FINER = 4


@dataclass(frozen=True, eq=False, repr=False)
class Basis(Savable, saved_as="CovariateBasis"):
    """Maps the design to a constant and uncorrelated columns with mean zero and unit variance."""

    origin: Floats
    rotation: Floats
    #: The terms that the rows called for, which follow the design's own columns.
    added: tuple[Term, ...] = ()

    def __call__(self, matrix: Floats) -> Floats:
        matrix = extended(matrix, self.added)
        basis = np.ones((len(matrix), 1 + self.rotation.shape[1]), order="F")
        basis[:, 1:] = (matrix - self.origin) @ self.rotation
        return basis


@dataclass(frozen=True, eq=False, repr=False)
class Shape(Savable, saved_as="CovariateShape"):
    """The distribution of E in some of the rows."""

    fit: LikelihoodFit
    #: Where in the basis those rows fix the location of E, and its spread. E's own draws carry the
    #: error there, so the coefficients' draws pivot on these and are independent of them.
    pivots: Floats
    #: The places of the atoms that no covariate moves, and the values of X that they stand for.
    pins: Floats

    @cached_property
    def _is_pinned(self) -> Mask:
        """Pins by the estimate and draws by atoms."""
        return np.asarray(self.fit.masses.places == self.pins[0, :, None, None])

    @cached_property
    def pinned(self) -> Floats:
        """The pins' masses, with a row for the estimate and for each draw."""
        return np.asarray((self._is_pinned * self.fit.masses.shares).sum(axis=2).T)

    @property
    def heights(self) -> Floats:
        """How high E lies in each draw."""
        deciles = self.fit.estimate.quantile(even(0.1, 0.9, 9))
        return np.asarray(-self.fit.draws.cdf(deciles).sum(axis=0))

    @cached_property
    def table(self) -> tuple[Floats, Floats]:
        """Values of E, and for each row the mass below them that is not pinned."""
        masses = self.fit.masses
        size = len(masses.edges)
        nodes = np.interp(even(0, size - 1, _FINER * (size - 1) + 1), np.arange(size), masses.edges)
        below, total = masses.cdf(nodes).T, masses.cells.sum(axis=1) + masses.shares.sum(axis=1)
        below[:, -1] = total
        below -= self.pinned @ ((nodes >= self.pins[0, :, None]) | (nodes == nodes[-1]))
        below[:, 0] = 0.0
        return nodes, np.maximum.accumulate(below, axis=1)


@dataclass(frozen=True)
class Solution(Savable, saved_as="CovariateSolution"):
    """What the `Equations` need, beside the coefficients, to give each row's residual again."""

    pinned: float | None
    variance: float
    floor: float
    dependent: bool


@dataclass(frozen=True, eq=False, repr=False)
class ConditionalFit(Savable, saved_as="ConditionalFit"):
    form: Form
    basis: Basis
    #: The coefficients of the predictor and of the log spread, in the estimate and in each draw.
    location: Floats
    spread: Floats
    groups: Groups
    #: One for each group, and then that of all the rows, for those that are in no group.
    shapes: tuple[Shape, ...]
    #: For the columns of the design as they were given.
    params: Floats
    covariance: Floats
    #: The degrees of freedom of their t statistics.
    freedom: float
    converged: bool
    #: Without it, a subgroup is as the model has it.
    solution: Solution | None = None

    def placed(
        self,
        basis: Floats,
        shape: Shape,
        draws: slice | np.ndarray = slice(None),
        departure: Floats | None = None,
    ) -> tuple[Floats, Floats]:
        """The shift and the stretch: the chosen draws, of which 0 is the estimate, by rows.

        A `departure` adds to each draw's predictor and to its log spread.
        """
        level, wider = (0.0, 0.0) if departure is None else departure[:, draws, None]
        location, spread = self.location[draws], self.spread[draws]
        unit: float | Floats = 1.0
        if self.form.free_spread:
            unit = self.form.placed(basis[:, 0], basis @ self.spread[0])[1]
        moved = (location - self.location[0]) @ shape.pivots[0]
        widened = (spread - self.spread[0]) @ shape.pivots[1]
        change = (location - self.location[0]) @ basis.T - moved[:, None] * unit + level
        return self.form.placed(
            basis @ self.location[0] + self.form.plausible(change),
            spread @ basis.T - widened[:, None] + wider,
        )

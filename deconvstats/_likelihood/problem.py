"""One segment's likelihood, with the cells, atoms and layers that its priors are given."""

from dataclasses import dataclass, replace

from deconvstats._arrays import Floats
from deconvstats._likelihood.objective import Likelihood
from deconvstats.priors.atoms import Atoms
from deconvstats.priors.base import Cells
from deconvstats.priors.layer import Layer


@dataclass(frozen=True, eq=False)
class Places:
    """Standardised values that X may take exactly. They follow the cells in the likelihood."""

    values: Floats
    #: The atoms that every model has, by number, with first guesses at their shares.
    certain: dict[int, float]
    #: The numbers of the bounds, and of zero if it is inside.
    bounds: list[int]
    zero: int | None
    #: The bounds at which an atom is worth trying even without a sharp peak, with first guesses.
    piles: dict[int, float]
    #: The number of the certain atom that the user declared as a spike.
    null: int | None = None
    #: Whether the only certain atom is a pile of zeros that may all be censored or rounded instead.
    doubted: bool = False
    #: Whether zeros are a part of the error model, whose own chance of them is uncertain.
    own_zeros: bool = False


@dataclass(frozen=True, eq=False)
class Problem:
    likelihood: Likelihood
    cells: Cells
    #: The standardised error sd in each cell.
    sd: Floats
    places: Places
    #: Any layers that follow the atoms.
    layers: list[Layer]
    #: Whether the rows vary less than the error alone would. Their misfit then bends no shape.
    crowded: bool = False
    #: Whether most rows were rounded to steps that are wider than the error.
    coarse: bool = False

    def atoms(self, known: dict[int, float], free: dict[float, float]) -> Atoms:
        places = self.places
        return Atoms(self.cells, len(places.values), places.certain | known, free, places.null)

    def beside(self, null: int | None) -> Cells:
        """The cells, for priors that are fitted beside the nulls at the atom with this number."""
        return self.cells if null is None else replace(self.cells, null=self.places.values[null])

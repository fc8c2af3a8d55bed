"""Normal errors of several variables at once."""

from typing import Any, Self, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from deconvstats._arrays import Floats, Indices, Mask, chunks, read_only
from deconvstats._data.alignment import positions
from deconvstats._data.checks import as_floats, index_of
from deconvstats._data.frames import as_pandas, column_labels, is_xarray
from deconvstats._io.storage import Computed
from deconvstats._io.withheld import Withheld, withheld
from deconvstats._wording import position, say, shown
from deconvstats.errors.keywords import by_name

#: The most variables of a joint distribution.
MOST_VARIABLES = 10
# On the scale of correlations: what rounding a matrix to about six digits can do to it.
_SLACK = 1e-5


class MultivariateNormal(Computed, saved_as="MultivariateNormal"):
    """Normal measurement error in several variables, for `DeconvJoint`.

    Parameters
    ----------
    cov : array-like or DataFrame
        The errors' covariance: one matrix, or one per row, as an array of shape (rows, variables,
        variables). A variance of zero means that the variable is exact. Entries for a value that
        is missing may be NaN. A DataFrame's labels are matched to the variables' names.

    Attributes
    ----------
    cov : ndarray
        The matrix, or the matrices.
    names : tuple of str or None
        The variables, if `cov` came with labels.
    index : pandas.Index or None
        The rows, if `cov` is an xarray with coordinates for them.

    Examples
    --------
    >>> ds.MultivariateNormal(cov=[[4, 1], [1, 1]])
    MultivariateNormal(sd=2, 1)
    """

    cov: Floats
    names: tuple[str, ...] | None
    index = cast("pd.Index[Any] | None", None)  # Not annotated, since it is not saved.

    @by_name
    def __init__(self, *, cov: ArrayLike) -> None:
        self.names = None
        if is_xarray(cov) and np.ndim(cov) == 3:
            self.index, (cov, self.names) = index_of(cov), _labelled_stack(cov)
        cov = cov if column_labels(cov) is None else as_pandas(cov)
        if isinstance(cov, pd.DataFrame) and cov.columns.is_unique:
            self.names = tuple(map(str, cov.columns))
            if len(cov) == len(self.names) and set(cov.index) == set(cov.columns):
                cov = cov.loc[cov.columns]
        self.cov = as_floats(cov, "cov")
        shape = self.cov.shape
        if len(shape) not in (2, 3) or shape[-1] != shape[-2] or not self.cov.size:
            raise ValueError(
                "cov must be a square matrix, or one per row with shape (rows, variables, "
                f"variables), but has shape {shown(shape)}. For sds alone, use "
                f"{say('ds.Normal(sd=...)')}."
            )
        check_variables(shape[-1], "cov")
        for part in chunks(len(self.stack), shape[-1]):
            _repair(self.stack[part], part.start if len(shape) == 3 else None)
        read_only(self.cov)

    @property
    def stack(self) -> Floats:
        """`cov` with three axes, of which the first has length one if all rows share it."""
        return self.cov if self.cov.ndim == 3 else self.cov[None]

    @property
    def sd(self) -> Floats:
        """The variables' sds: one set, or one per row."""
        return np.asarray(np.sqrt(self.cov.diagonal(axis1=-2, axis2=-1)))

    def of_rows(self, which: Indices | Mask) -> Self:
        """The same error for some of its rows.

        Parameters
        ----------
        which : ndarray
            Their positions, or a mask.

        Returns
        -------
        MultivariateNormal
            Of this class.
        """
        state = self.saved_state()
        return self.restored({k: v[which] if np.ndim(v) == 3 else v for k, v in state.items()})

    def rowless_state(self) -> dict[str, Any]:
        return {k: withheld(v) for k, v in self.saved_state().items() if np.ndim(v) == 3}

    def __repr__(self) -> str:
        if isinstance(self.cov, Withheld):
            return "MultivariateNormal(cov=<one per row>)"
        sds = np.atleast_2d(self.sd)
        ends = zip(np.fmin.reduce(sds), np.fmax.reduce(sds), strict=True)
        text = (" to ".join(dict.fromkeys(f"{end:.4g}" for end in pair)) for pair in ends)
        return f"MultivariateNormal(sd={', '.join(text)})"


class ReadingsError(MultivariateNormal, saved_as="ReadingsError"):
    """The error of subjects' mean readings, as learnt from the readings."""

    cov: Floats
    names: tuple[str, ...] | None
    #: The covariance of one reading's errors, and the share of each entry in each row's `cov`.
    reading_cov: Floats
    shares: Floats
    #: The sampling covariance of the lower triangle of `reading_cov`.
    doubt: Floats
    notes: tuple[str, ...]
    #: Rows by variables: their parts in the error of each log variance, until a model reads them.
    scores = cast("Floats | None", None)  # Not annotated, since it is not saved.

    def widened(self, factors: Floats) -> Self:
        """The same error, with each variable's standard errors so many times as large."""
        each = np.sqrt(np.outer(factors, factors))[np.tril_indices(len(factors))]
        return self.restored(self.saved_state() | {"doubt": self.doubt * np.outer(each, each)})


def check_variables(count: int, name: str) -> None:
    if not 2 <= count <= MOST_VARIABLES:
        remedy = (
            f"Use {say('DeconvMLE')} for one."
            if count < 2
            else "Variables are columns; choose fewer."
        )
        raise ValueError(
            f"A joint distribution has 2 to {MOST_VARIABLES} variables, but {say(name)} has "
            f"{count:,}. {remedy}"
        )


def _repair(stack: Floats, first: int | None) -> None:
    """Undo rounding in place, and refuse any worse fault. `first` is the first row's position."""

    def refuse(faulty: Any, fault: str) -> None:
        if faulty.any():
            row = None if first is None else first + int(faulty.argmax())
            where = "" if row is None else f" of the row at position {position(row)}"
            raise ValueError(f"The error covariance{where} {fault}")

    refuse(
        np.isinf(stack).any(axis=(1, 2)),
        f"is infinite. For an unknown value, make it {say('NaN')}.",
    )
    variances = stack.diagonal(axis1=1, axis2=2)
    refuse((variances < 0).any(axis=1), "is not positive semi-definite: a variance is negative.")
    sds = np.sqrt(np.nan_to_num(variances))
    scale = sds[:, None] * sds[..., None]
    known = ~(np.isnan(stack) | np.isnan(variances)[:, None] | np.isnan(variances)[..., None])
    given = np.where(known, stack, 0.0)
    lopsided = np.abs(given - given.swapaxes(1, 2)) > _SLACK * scale
    refuse(lopsided.any(axis=(1, 2)), "is not symmetric. Give both triangles of the matrix.")
    correlation = (
        (given + given.swapaxes(1, 2)) / 2 / np.maximum(scale, 1e-150 * np.abs(given) + 1e-300)
    )
    if stack.shape[1] == 2:
        lowest = 1 - np.abs(correlation[:, 0, 1])
    else:
        lowest = np.linalg.eigvalsh(correlation)[:, 0]
    refuse(
        lowest < -_SLACK,
        "is not positive semi-definite. Check that it holds variances, not sds, and that its "
        "correlations are possible together.",
    )
    shrunk = correlation / (1 - np.minimum(lowest, 0.0))[:, None, None] * scale
    np.copyto(stack, shrunk, where=known & ~np.eye(stack.shape[1], dtype=bool))


def _labelled_stack(cov: Any) -> tuple[Any, tuple[str, ...] | None]:
    """An xarray of matrices, with their rows in the order of their columns, and those names."""
    down, across = (cov.indexes.get(dim) for dim in cov.dims[1:])
    stack = as_pandas(cov)[:, positions(down, across, "the rows of cov", "its columns")]
    names = down if across is None else across
    return stack, None if names is None else tuple(map(str, names))

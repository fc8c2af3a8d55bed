"""What all counts share: a size for each row, and the checks of the data."""

from abc import abstractmethod
from typing import Any, ClassVar, NoReturn, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from deconvstats._arrays import Floats, read_only
from deconvstats._data.checks import index_of
from deconvstats._io.withheld import Withheld
from deconvstats._wording import position, say
from deconvstats.errors.base import ErrorModel, column_of
from deconvstats.errors.parameters import Parameter, as_parameter, parameter_text

# A count that was computed, as a share times its total is, may miss a whole number by this share.
_WHOLE = 1e-9


class Counts(ErrorModel):
    """A count out of a row's size: its exposure, or its trials.

    To the engines, W is count / size, and a row's `sd` is size ** -0.5, which is the sd of W where
    `unit_variance` is one. So a size of zero is an infinite sd.
    """

    additive = False
    #: The name of the size.
    keyword: ClassVar[str]
    _meaning: ClassVar[str]
    size: Parameter

    def __init__(self, size: ArrayLike | str) -> None:
        given = as_parameter(size, self.keyword)
        self._set(size=given, _sd=given, index=index_of(size))
        if isinstance(given, str | Withheld):
            return
        sizes = np.atleast_1d(given)
        refuse_rows(np.isinf(sizes), sizes, f"{self.keyword} must be finite", "Correct that row.")
        possible = self.usual_size(sizes)
        remedy = f"For a time or an area, use {say('Poisson(exposure=)')}."
        refuse_rows(_differ(sizes, possible), sizes, f"{self.keyword} must be whole", remedy)
        with np.errstate(divide="ignore"):
            columns = {"size": possible, "_sd": 1 / np.sqrt(possible)}
        self._set(**{k: read_only(v) if np.ndim(given) else v.item() for k, v in columns.items()})

    @abstractmethod
    def unit_variance(self, x: Floats) -> Floats:
        """The variance of a count of size one.

        Parameters
        ----------
        x : ndarray
            Values of X.

        Returns
        -------
        ndarray
        """

    @abstractmethod
    def at_most(self, count: Floats, x: Floats, size: float | Floats) -> Floats:
        """P(count or fewer | X = x).

        Parameters
        ----------
        count, x, size : ndarray
            Whole counts, values of X and sizes. All three broadcast.

        Returns
        -------
        ndarray
        """

    @abstractmethod
    def integral(self, count: Floats, x: Floats, size: float | Floats) -> Floats:
        """An antiderivative of `at_most` in x.

        Parameters
        ----------
        count, x, size
            As for `at_most`.

        Returns
        -------
        ndarray
        """

    def usual_size(self, mean: Floats) -> Floats:
        """The possible size that is nearest to a mean of sizes.

        Parameters
        ----------
        mean : ndarray
            Any positive numbers.

        Returns
        -------
        ndarray
        """
        return mean

    def room(self, x: Floats) -> Floats:
        """The distance to the nearer limit of X.

        Parameters
        ----------
        x : ndarray
            Values of X.

        Returns
        -------
        ndarray
        """
        return np.asarray(np.minimum(x, self.limits[1] - x))

    def rates(self, counts: Floats) -> Floats:
        """W, which is zero where the size is.

        Parameters
        ----------
        counts : ndarray
            One for each row.

        Returns
        -------
        ndarray
        """
        size = np.asarray(self.size)
        return np.asarray(np.rint(counts, dtype=np.float64) / np.where(size > 0, size, np.inf))

    def sd_at(self, x: Floats, sd: float | Floats) -> Floats:
        # At a limit the count is certain, yet it places X only to within about 1 / size.
        return np.asarray(sd * np.sqrt(self.unit_variance(x).clip(0.0) + sd**2))

    def cdf_at(self, w: Floats, x: Floats, sd: float | Floats) -> Floats:
        size = self.usual_size(np.asarray(sd) ** -2.0)
        return self.at_most(np.floor(w * size * (1 + 1e-14)), x, size)

    def cf_given(self, t: Floats, sd: float | Floats) -> NoReturn:
        raise TypeError("Counts have no error that is added to X, so no characteristic function.")

    @property
    def sd(self) -> float | Floats:
        """One over the root of the size: a number, or one per observation."""
        if isinstance(self.size, str):
            raise ValueError(
                f"{self.keyword} is the text {self.size!r}. A column name works only with "
                f"{say('from_formula')}; otherwise pass a number, or the column itself."
            )
        return super().sd

    def shifted(self, mean: float) -> NoReturn:
        raise TypeError("Counts have no error that is added to X, so it cannot be shifted.")

    def row_columns(self) -> "dict[str, Floats | pd.Series[float]]":
        if np.ndim(self.sd) == 0:
            return {}
        size = np.asarray(self.size)
        return {self.keyword: size if self.index is None else pd.Series(size, self.index)}

    def with_row_columns(self, columns: dict[str, Floats]) -> Self:
        return self.restored(columns)

    def for_frame(self, data: pd.DataFrame) -> Self:
        if not isinstance(self.size, str):
            return self
        return self.restored({self.keyword: column_of(data, self.size, self.keyword)})

    def check(self, observed: Floats, **unsuited: Any) -> None:
        """Refuses what are not counts of these sizes, and any of these options that is given.

        Parameters
        ----------
        observed : ndarray
            One value for each row.
        **unsuited
            A model's options that counts cannot have.
        """
        for option in (name for name, value in unsuited.items() if value is not None):
            raise ValueError(
                f"{option}= is for measurements, and counts are taken as they are. Leave it out."
            )
        remedy = "Pass the numbers of events, not rates, shares or missing-value codes."
        refuse_rows(observed < 0, observed, "Counts must not be negative", remedy)
        counts = np.rint(observed)
        refuse_rows(_differ(observed, counts), observed, "Counts must be whole numbers", remedy)
        self._check_sizes(counts)

    @abstractmethod
    def _check_sizes(self, counts: Floats) -> None:
        """Refuses counts that their sizes cannot give."""

    def notes(self) -> list[str]:
        return [f"X is {self._meaning}."]

    def saved_state(self) -> dict[str, Any]:
        return {self.keyword: self.size}

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.keyword}={parameter_text(self.size)})"


def refuse_counts(error: ErrorModel | None) -> None:
    """For the kernel estimators."""
    if isinstance(error, Counts):
        raise TypeError(
            f"A kernel estimate needs an error that is added to X, and {type(error).__name__} "
            f"counts have none. Use {say('DeconvMLE')}, which fits their rates by likelihood."
        )


def _differ(values: Floats, rounded: Floats) -> np.ndarray:
    return np.asarray(np.abs(values - rounded) > _WHOLE * (1 + values))


def refuse_rows(wrong: np.ndarray, values: Floats, rule: str, remedy: str) -> None:
    if (rows := np.flatnonzero(wrong)).size:
        raise ValueError(
            f"{rule}, but the value at position {position(rows[0])} is "
            f"{values[rows[0]]:.12g} ({len(rows):,} such in all). {remedy}"
        )

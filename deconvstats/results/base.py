"""What every results object offers."""

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

from deconvstats._data.partitioned import Partitioned
from deconvstats._io import files
from deconvstats._io.storage import fields_of
from deconvstats._io.withheld import Withheld, stripped
from deconvstats._version import __version__

if TYPE_CHECKING:
    from deconvstats._io.summary import Summary


@dataclass(frozen=True, eq=False, repr=False)
class BaseResults(ABC):
    """A fitted model. It is read-only, and safe to share between threads.

    Attributes
    ----------
    model : model
        What was fitted. Results read only its `sample`, and the names of its options.
    version : str
        The release of deconvstats that made the fit.
    saved_summary : tuple or None
        In loaded results, the summary's rows and notes as they were saved.
    kept : dict
        After `without_data`, the answers that took the rows to compute.
    attachment : str
        Text that another language's interface saved with the fit, such as R's formula.
    title : str
        The heading of the summary.
    """

    model: Any
    version: str = field(default=__version__, kw_only=True)
    saved_summary: tuple[dict[str, str], Sequence[str]] | None = field(default=None, kw_only=True)
    kept: Mapping[str, Any] = field(default_factory=dict, kw_only=True)
    attachment: str = field(default="", kw_only=True)
    title: ClassVar[str]

    @property
    def nobs(self) -> int:
        """The number of observations used."""
        return len(self.model.sample.observed)

    def summary(self) -> "Summary":
        """What an analyst checks: the data, the error and the fit.

        Returns
        -------
        Summary
            Print it, or use `as_text`, `as_html`, `as_latex` or `as_csv`.
        """
        from deconvstats._io.summary import Summary

        rows, notes = self._summary_parts()
        return Summary(self.title, rows, list(notes), self._summary_table())

    def _summary_table(self) -> list[list[str]]:
        """Any coefficients: the headings, and a row for each."""
        return []

    def _summary_parts(self) -> tuple[dict[str, str], Sequence[str]]:
        return self.saved_summary or (self._summary_rows(), self._notes())

    @abstractmethod
    def _summary_rows(self) -> dict[str, str]: ...

    @abstractmethod
    def _notes(self) -> list[str]: ...

    def without_data(self) -> Self:
        """The same fit with nobody's readings, labels, weights or sds in it, to share or store.

        It gives the same estimates, intervals and summary, and posteriors for new readings. What
        needs the rows, such as their own posteriors, residuals or the interval of a joint box,
        raises a ValueError, and plots show no rows. This is no formal guarantee of privacy: the
        data's median and extremes remain, and an estimate shows where an outlier lies.

        Returns
        -------
        results
            Of this class. Its file usually takes about a megabyte, at any number of rows.
        """
        if isinstance(self.model.sample.observed, Withheld):
            return self
        # An attachment may hold the rows' names.
        return stripped(replace(self._with_answers(), attachment=""))

    def _with_answers(self) -> Self:
        return replace(self, saved_summary=self._summary_parts(), kept=self._to_keep())

    def _to_keep(self) -> dict[str, Any]:
        return {}

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the answers and the data to a file that `deconvstats.load` reads.

        Whatever is usually left until it is asked for, such as the intervals, is computed first.
        A fit to Dask data is saved `without_data`.

        Parameters
        ----------
        path : str or path
            The file, which is replaced if it exists. A leading "~" is the home folder.
        """
        fit = self.without_data() if isinstance(self.model.sample.observed, Partitioned) else self
        files.save(replace(fit, saved_summary=self._summary_parts()), path)

    def __getstate__(self) -> dict[str, Any]:
        # What is cached is rebuilt on use.
        return fields_of(self)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.nobs:,} observations, {self.model.sample.error!r}>"

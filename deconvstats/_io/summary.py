"""A statsmodels summary in which users' text stays text in every format."""

import csv
import html
import io
import re
import textwrap
from collections.abc import Callable, Sequence

from deconvstats._io.statsmodels import SimpleTable
from deconvstats._io.statsmodels import Summary as StatsmodelsSummary

_LATEX = str.maketrans(
    {mark: "\\" + mark for mark in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)


class Summary(StatsmodelsSummary):  # type: ignore[misc]
    """Labelled values and notes, with `as_text`, `as_html`, `as_latex` and `as_csv`."""

    def __init__(
        self,
        title: str,
        rows: dict[str, str],
        notes: list[str],
        table: Sequence[Sequence[str]] = (),
    ) -> None:
        """A `table` of coefficients has its headings first, and a name first in each row."""
        super().__init__()
        self.title, self.notes = title, notes
        self.table = [[" ".join(cell.split()) for cell in row] for row in table]
        self.rows = {label: " ".join(value.split()) for label, value in rows.items()}
        self.tables += [self._table(str), *self._coefficients(str)]
        if notes:
            self.add_extra_txt([textwrap.fill(note, 78) for note in notes])

    def _table(self, escape: Callable[[str], str]) -> SimpleTable:
        return SimpleTable(
            [[escape(value)] for value in self.rows.values()],
            stubs=[escape(label) + ":" for label in self.rows],
            title=self.title,
            txt_fmt={"data_aligns": "r", "colsep": "   ", "table_dec_below": "="},
        )

    def _coefficients(self, escape: Callable[[str], str]) -> list[SimpleTable]:
        if not self.table:
            return []
        (_, *headings), *rows = ([escape(cell) for cell in row] for row in self.table)
        layout = {"data_aligns": "r", "header_align": "r", "colsep": "  ", "table_dec_below": "="}
        return [SimpleTable([r[1:] for r in rows], headings, [r[0] for r in rows], txt_fmt=layout)]

    def as_html(self) -> str:
        notes = "".join(f"\n<p>{html.escape(note)}</p>" for note in self.notes)
        tables = self._table(html.escape), *self._coefficients(html.escape)
        return "\n".join(table.as_html() for table in tables) + notes

    def as_latex(self) -> str:
        rows = [f"{k.translate(_LATEX)} & {v.translate(_LATEX)} \\\\" for k, v in self.rows.items()]
        head = rf"\multicolumn{{2}}{{c}}{{{self.title}}} \\"
        table = [r"\begin{tabular}{lr}", head, r"\hline", *rows, r"\hline", r"\end{tabular}"]
        if self.table:
            # The braces keep a name that starts with a bracket from being an argument of \\.
            head, *rows = (
                " & ".join("{" + c.translate(_LATEX) + "}" for c in row) + r" \\"
                for row in self.table
            )
            columns = "l" + "r" * (len(self.table[0]) - 1)
            table += [
                "",
                rf"\begin{{tabular}}{{{columns}}}",
                head,
                r"\hline",
                *rows,
                r"\hline",
                r"\end{tabular}",
            ]
        return "\n\n".join(["\n".join(table), *(note.translate(_LATEX) for note in self.notes)])

    def as_csv(self) -> str:
        rows = [
            (self.title, ""),
            *self.rows.items(),
            *self.table,
            *(("Note", note) for note in self.notes),
        ]
        text = io.StringIO()
        # A leading quote keeps spreadsheets from running a name such as "=A1" as a formula.
        csv.writer(text, lineterminator="\n").writerows(
            [re.sub(r"^(?![-+]?[\d.]+(e[-+]?\d+)?$)(?=[-+=@])", "'", cell) for cell in row]
            for row in rows
        )
        return text.getvalue()

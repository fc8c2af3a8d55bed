"""Tables in Markdown, and their place in the manual's pages."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd


def markdown(table: pd.DataFrame) -> str:
    def text(value: Any) -> str:
        return value if isinstance(value, str) else "" if np.isnan(value) else f"{value:z.2f}"

    header = [table.index.name or "", *table.columns]
    rows: list[Any] = [header, ["---"] + ["---:"] * table.shape[1], *table.itertuples()]
    return "\n".join(f"| {' | '.join(map(text, row))} |" for row in rows)


def fill(page: Path, tables: Mapping[str, pd.DataFrame]) -> None:
    """Replace the table that follows each comment <!-- table: name -->, for the names given."""

    def filled(found: re.Match[str]) -> str:
        return f"{found[1]}{markdown(tables[found[2]])}\n" if found[2] in tables else found[0]

    marked = re.compile(r"(<!-- table: (\w+) -->\n\n)(?:\|.*\n)+")
    page.write_text(marked.sub(filled, page.read_text("utf-8")), "utf-8")

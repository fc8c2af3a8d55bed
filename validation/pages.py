"""Run the Python examples of manual pages. As a command, it redraws the figures that they save."""

import contextlib
import re
import sys
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def examples(page: Path) -> list[str]:
    return re.findall(r"^```python\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def run(page: Path) -> dict[str, Any]:
    """The names that the page's examples define, when run in order."""
    namespace: dict[str, Any] = {}
    for example in examples(page):
        exec(compile(example, str(page), "exec"), namespace)
    return namespace


if __name__ == "__main__":
    for name in sys.argv[1:]:
        path = Path(name).resolve()
        with contextlib.chdir(ROOT / "docs" / "images"):
            run(path)

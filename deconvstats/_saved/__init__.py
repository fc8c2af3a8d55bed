"""How models and results are saved and loaded, which they need not know themselves."""

import os
from pathlib import Path
from typing import IO, Any

from deconvstats._io import files
from deconvstats._saved import format1, format5, forms, stand_ins  # noqa: F401 - they register
from deconvstats.results.base import BaseResults


def load(path: str | os.PathLike[str]) -> Any:
    """Read results that `save` wrote. The file holds no code, so it is safe to open.

    Parameters
    ----------
    path : str or path
        The file, from this release or an earlier one. A leading "~" is the home folder.

    Returns
    -------
    results
        Of the class that was saved. Their `version` is that of the release that fitted them.
    """
    with Path(path).expanduser().open("rb") as file:
        return read(file, str(path))


def read(file: IO[bytes], name: str) -> BaseResults:
    # Fields that were added after format 2 have defaults.
    migrations: dict[int, dict[str, Any]] = {
        1: format1.MAKERS,
        2: {},
        3: {},
        4: {},
        5: format5.MAKERS,
        6: {},
        7: {},
    }
    results: BaseResults = files.read(file, name, migrations, BaseResults)
    return results

"""All that is used of statsmodels. It is slow to import, so import this only where it is needed."""

import warnings
from typing import Any

# Its import puts filters ahead of the user's, whose "ignore" or "error" would then do nothing.
with warnings.catch_warnings():
    from statsmodels.iolib.summary import Summary
    from statsmodels.iolib.table import SimpleTable
    from statsmodels.tools.sm_exceptions import (
        ConvergenceWarning,
        ModelWarning,
        PerfectSeparationError,
    )

# Behind the user's, its own filter still lets every fit warn.
warnings.simplefilter("always", ModelWarning, append=True)

__all__ = ["ConvergenceWarning", "PerfectSeparationError", "SimpleTable", "Summary", "families"]


def families() -> Any:
    """That module, which takes twice as long again to import."""
    from statsmodels.genmod import families

    return families

"""Warnings that a fit did not converge. Their `stacklevel` counts from whoever asks for one."""

import warnings
from collections.abc import Sequence

from deconvstats._wording import say


def warn(message: str, stacklevel: int) -> None:
    from deconvstats._io.statsmodels import ConvergenceWarning

    warnings.warn(message, ConvergenceWarning, stacklevel=stacklevel + 1)


def warn_of_models(stuck: Sequence[object], stacklevel: int) -> None:
    """If there are any."""
    if stuck:
        warn(
            f"The fit did not converge for {stuck}. See its weight in {say('`models`')}.",
            stacklevel + 1,
        )

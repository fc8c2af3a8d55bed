"""The table of checks. A new feature adds its checks here."""

from validation.crosscheck import (
    coefficients,
    densities,
    distributions,
    effects,
    estimated_errors,
    faults,
    local_selectors,
    regression,
    selectors,
)

AGREEMENTS = [
    *densities.CHECKS,
    *selectors.CHECKS,
    *local_selectors.CHECKS,
    *distributions.CHECKS,
    *estimated_errors.CHECKS,
    *regression.CHECKS,
    *effects.CHECKS,
    *coefficients.CHECKS,
]
FAULTS = [*faults.CHECKS, *coefficients.FAULTS]
CHECKS = {check.name: check for check in AGREEMENTS + FAULTS}

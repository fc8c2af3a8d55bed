"""The table of checks. A new feature adds its checks here."""

from validation.crosscheck import densities, faults, local_selectors, selectors

AGREEMENTS = [*densities.CHECKS, *selectors.CHECKS, *local_selectors.CHECKS]
FAULTS = faults.CHECKS
CHECKS = {check.name: check for check in AGREEMENTS + FAULTS}

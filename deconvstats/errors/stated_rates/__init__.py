"""Rates, shares and other means of a few trials, given with a normal error's sds."""

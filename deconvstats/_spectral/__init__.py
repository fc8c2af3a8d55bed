"""The spectral core: the only code that reads the observations.

rows -> points (binning) -> spectrum -> curves
"""

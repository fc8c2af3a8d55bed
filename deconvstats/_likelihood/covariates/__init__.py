"""Covariates of the distribution of X, which move and stretch a shape E.

The coefficients come from estimating equations (mean, equations, uncertainty), with any terms that
the formula lacks (lack_of_fit, terms). The engine fits E to what they leave (residuals, rows,
groups). Each draw of E is paired with one of the coefficients (fit). Any set of rows then has a
distribution (mixture), which its own residuals correct (departures). Start at engine.py.
"""

"""Density deconvolution by averaging likelihood fits.

The observations are split at wide gaps and binned. Every candidate model is then a vector of masses
on one grid of cells, so all share one multinomial likelihood. Each is fitted under a normal prior,
and the fits are averaged by their marginal likelihood.
"""

"""Cross-checks against the R packages deconvolve and decon, and against the papers in R."""

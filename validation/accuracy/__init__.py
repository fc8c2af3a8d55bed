"""How close each estimator comes to known densities, beside the R packages."""

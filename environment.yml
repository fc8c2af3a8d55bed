# R and both ways of reaching it, for `make test`. pip adds this package and its dependencies.
name: deconvstats
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip
  - r-base=4.5
  - r-knitr
  - r-reticulate>=1.41
  - r-rmarkdown
  - r-testthat>=3.2
  - rpy2>=3.6
  - uv
  # The packages whose habits the R tests try.
  - r-flexmix
  - r-generics
  - r-ggplot2
  - r-haven
  - r-metafor
  - r-units

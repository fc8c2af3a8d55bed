"""The accuracy and speed of DeconvReg, beside a naive smoother and the R packages."""

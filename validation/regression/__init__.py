"""The accuracy of DeconvReg, beside a naive smoother and the R packages."""

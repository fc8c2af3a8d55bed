"""The accuracy of the CDF and the coverage of intervals, by simulation."""

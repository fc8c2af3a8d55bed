"""Evidence for the package: cross-checks, simulation studies and benchmarks."""

"""The package's version, which every fit records."""

__version__ = "0.8.0"

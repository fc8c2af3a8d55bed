"""Achilleos and Delaigle's simulation study: `python -m validation.study`."""

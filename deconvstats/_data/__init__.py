"""What goes into a fit: checked rows, error models and kernels."""

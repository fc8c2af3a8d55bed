"""Random awkward inputs through every model: each must give a sound result or a clear error."""

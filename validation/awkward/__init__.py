"""Random awkward inputs through the defaults: each must give a sound result or a clear error."""

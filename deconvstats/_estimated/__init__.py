"""Error models that are estimated from data."""

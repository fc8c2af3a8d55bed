"""The distribution of a subject's readings given their level. Start at `law.py` and `fit.py`."""

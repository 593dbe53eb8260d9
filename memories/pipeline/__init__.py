"""Background work. `run.py` tells a run's life in order, from its arrival to its lessons."""

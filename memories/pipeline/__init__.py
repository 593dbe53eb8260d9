"""Background work. Start at `run.py`, which lists a run's stages in order."""

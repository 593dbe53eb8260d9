"""Telling people what needs them, through Apprise. Start at `sending.py`."""

"""A simulation that shows the loop at work. Only `hosting` bypasses the public API."""

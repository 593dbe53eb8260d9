"""Template filters that draw lift and errors."""

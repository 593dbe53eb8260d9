"""Whether memory makes a real model better at its tasks. It uses the public API and commands alone."""

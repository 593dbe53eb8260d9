"""Middleware in front of Django's views, and the health and metrics routes."""

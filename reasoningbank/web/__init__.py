"""What a request passes before Django's views, and the health and metrics routes."""

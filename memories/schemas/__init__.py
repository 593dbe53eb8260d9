"""Pydantic models of what callers send and receive, shared by the API, pages, commands and MCP."""

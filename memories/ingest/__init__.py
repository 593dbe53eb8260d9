"""Storing what agents send: runs, OpenTelemetry spans and checkpoints."""

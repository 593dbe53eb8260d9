"""Reads OpenTelemetry traces: each span is decoded and redacted, and one trace's spans become a run."""

"""Why runs fail: patterns across a domain, the guardrails made of them, and a run beside its twin."""

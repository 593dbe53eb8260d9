"""What people review: contradictions, pending and harmful memories, and unlabelled runs."""

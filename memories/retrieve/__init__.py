"""Finding the memories for a task or an error."""

"""The rules for judging, learning and ranking, as pure functions: no database, model calls or Django."""

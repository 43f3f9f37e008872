"""Learning from unlabelled rows: a teacher labels them, and any recipe trains on the result."""

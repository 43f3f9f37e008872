"""Scoring files: streamed in bounded memory, on every core, one shard at a time."""

"""Frozen data that knows nothing of files or formats."""

"""Reasoning about every call at once: diff, invariants and lint."""

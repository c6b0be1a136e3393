"""Decide a call as the runtime does."""

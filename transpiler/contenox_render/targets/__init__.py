"""What we know of each runtime that enforces a policy."""

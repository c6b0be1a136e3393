"""The shell operators: what a shell call runs, and whether an allowlist covers it."""

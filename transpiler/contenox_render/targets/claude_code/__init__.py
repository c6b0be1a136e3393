"""Claude Code: its settings, its rules and its hooks."""

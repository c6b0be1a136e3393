"""Claude Code: its hook events and its settings files."""

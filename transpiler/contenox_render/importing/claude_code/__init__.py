"""The importer of Claude Code's `settings.json`."""

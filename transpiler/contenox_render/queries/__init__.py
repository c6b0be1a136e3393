"""The commands that only describe a workspace: `list`, `show`, `explain` and `schema`."""

"""The file system; TOML, YAML and JSON with ranges; edits."""

"""Parse TOML, YAML and JSON into nodes that keep their place in the text."""

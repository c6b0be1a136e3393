"""cookie-agent's layered `config.toml`: checked, merged and shown without its secrets."""

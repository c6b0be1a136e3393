"""`harden`: edit `agents.toml` so that no tool or command reaches secrets or an agent's own permissions unasked."""

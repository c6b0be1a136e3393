"""Is there a call like this that these rules let through? A confirmed example, a proof of none, or "cannot tell"."""

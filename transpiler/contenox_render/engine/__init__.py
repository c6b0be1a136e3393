"""How a policy decides a call, exactly as contenox 1.0.0 does."""

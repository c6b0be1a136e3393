"""contenox 1.0.0: its rule order, chains, JSON, engine, tools and lookup."""

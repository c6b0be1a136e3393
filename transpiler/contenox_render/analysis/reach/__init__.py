"""What an agent can reach, by any route: the loosest action over all calls that have an effect."""

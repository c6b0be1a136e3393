"""What an agent can do by any route, for `audit` and for the commands that build on it."""

"""The edits that close the routes to secrets, to an agent's own rules, and to what the user denies."""

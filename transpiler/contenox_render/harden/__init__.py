"""`harden`: the smallest edits that close the routes to secrets and to permission files."""

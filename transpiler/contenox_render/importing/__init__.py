"""`import`: rules from elsewhere, as an envelope."""

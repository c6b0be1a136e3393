"""What changed in effect."""

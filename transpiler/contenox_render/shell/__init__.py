"""What a command line holds."""

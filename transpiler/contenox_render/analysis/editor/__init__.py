"""What an editor asks about a place in a file that is being typed."""

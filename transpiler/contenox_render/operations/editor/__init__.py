"""What an editor asks of a project whose files may be unsaved, and may not load."""

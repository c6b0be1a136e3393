"""What an editor shows and offers for our files."""

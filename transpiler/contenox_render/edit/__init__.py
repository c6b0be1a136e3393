"""The one way to change a user's file: describe the edit, apply it in memory, and save it."""

"""`lint`: find what does not do what it seems to, and fix it."""

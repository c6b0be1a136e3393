"""`diff`: what changed in effect between two versions of the policies."""

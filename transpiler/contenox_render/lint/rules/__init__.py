"""One module for each lint rule, named after its code."""

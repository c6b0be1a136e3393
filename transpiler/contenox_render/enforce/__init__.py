"""Getting a policy enforced: `exec`, `install`, `status`, `export` and `hook`."""

"""`test`: the tests and invariants in `policy-tests.toml`."""

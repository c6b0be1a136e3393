"""One module a command: it parses, calls an operation, and exits."""

"""`sandbox`: run a command under the engine, and clean up after it."""

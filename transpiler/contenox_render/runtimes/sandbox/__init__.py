"""Work out what a policy's sandbox hides and protects on this machine."""

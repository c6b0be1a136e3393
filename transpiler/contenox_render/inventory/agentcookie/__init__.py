"""agentcookie's manifests: read, found and formatted. The files that they name are never opened."""

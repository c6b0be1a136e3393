"""From resolved settings to rules, chains, bytes and files."""

"""`replay`: past calls, judged by a policy."""

"""Past calls, judged by a policy of today."""

"""A report as text, Markdown, SARIF or a workflow command."""

"""The language server: a front end over `operations/editor/`. Only this package imports pygls."""

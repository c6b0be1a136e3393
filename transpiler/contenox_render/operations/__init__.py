"""One module a verb: a Project in, a typed report out. No printing, and no exit codes."""

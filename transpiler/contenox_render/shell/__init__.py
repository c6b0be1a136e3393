"""Read shell lines: as contenox does (`line`), and as bash does, for the hook (`bash`). What commands can do."""

"""The file system as a protocol: the disk, a git revision, and either under unsaved text."""

"""`render`: write the policies and chains into a folder."""

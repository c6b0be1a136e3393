"""Is there a call like this that these rules let through?"""

"""One file a rule. `rules.py` lists them, and `subject.py` is what they look at."""

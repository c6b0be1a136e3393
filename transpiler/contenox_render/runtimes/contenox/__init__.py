"""What contenox does around a policy: its tools, which file it loads, and its history."""

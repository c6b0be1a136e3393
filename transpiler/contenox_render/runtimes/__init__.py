"""The programs that enforce a policy, each as data and a thin adapter."""

"""Turning rules from elsewhere into an envelope."""

"""Inheritance and overlays: pure functions from model to model."""

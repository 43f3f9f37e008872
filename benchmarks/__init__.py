"""Measurements of shallows beside its peers."""

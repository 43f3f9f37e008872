"""Putting a tree of frozen parts in a file and getting it back, whatever the parts are."""

"""Strings to ragged ids."""

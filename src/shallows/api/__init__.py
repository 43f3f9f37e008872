"""The commands as Python functions, with the same words as the command line."""

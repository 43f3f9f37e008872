"""Trainers of the models that sum a table's rows over a text's entries."""

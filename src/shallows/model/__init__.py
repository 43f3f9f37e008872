"""Fitted models: a scorer turns inputs into scores, and a decision turns scores into answers."""

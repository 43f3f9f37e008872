"""Fitting the deep models. PyTorch runs their encoders; tables, heads, losses and Adam are the shallow models'."""

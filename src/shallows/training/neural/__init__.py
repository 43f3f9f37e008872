"""Fitting the deep models, which need PyTorch."""

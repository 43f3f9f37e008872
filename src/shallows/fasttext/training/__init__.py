"""Training models in fastText's own format, with its tokens, hashes and arguments."""

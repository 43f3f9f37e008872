"""fastText's own hashing, pooling and losses, to the bit."""

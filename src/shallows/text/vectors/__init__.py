"""Pretrained word vectors, from whichever file, folder or name holds them."""

# The value of a recipe's `vectors` setting that stands for the table downloaded on first use.
DEFAULT_VECTORS = "default"

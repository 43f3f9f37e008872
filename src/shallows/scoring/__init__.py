"""A saved model over files, shards or HTTP, in bounded memory."""

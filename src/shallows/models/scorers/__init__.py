"""Each kind of scorer, and the parts that they are made of."""

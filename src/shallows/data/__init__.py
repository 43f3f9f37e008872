"""Two jobs, one after the other.

Bytes to batches of records: `sources`, `places`, `content`, `streams`, `formats`, and `tables`, which joins them.
Batches to examples: `inference` makes a schema from a sample, or `binding` applies a model's; `loading` follows it.
"""

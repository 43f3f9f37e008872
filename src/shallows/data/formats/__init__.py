"""One reader for each format. Each turns a source into batches of records."""

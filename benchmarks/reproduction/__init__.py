"""The published tables, rerun one small cell at a time, and the page that reports them."""

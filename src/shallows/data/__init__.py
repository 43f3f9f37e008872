"""Any source to examples or records."""

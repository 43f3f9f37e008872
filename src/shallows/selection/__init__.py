"""All that is chosen or judged on held-out rows: splits, the search, blends and thresholds."""

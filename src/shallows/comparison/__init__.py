"""All that is chosen or judged on held-out rows: search, blends, thresholds, reports and studies."""

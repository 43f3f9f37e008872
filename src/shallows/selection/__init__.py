"""Everything that is chosen on held-out rows: settings, blends, thresholds and the best model."""

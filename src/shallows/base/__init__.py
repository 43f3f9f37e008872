"""What every other package stands on: errors, threads, clocks, flat arrays, safe files and frozen parts."""

"""Threads, memory and progress: what every layer needs from the process it runs in."""

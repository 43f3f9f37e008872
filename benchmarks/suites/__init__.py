"""One module for each suite, with a function `run(bench)`."""

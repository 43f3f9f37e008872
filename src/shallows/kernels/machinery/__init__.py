"""All that reaches into Numba or LLVM: compiling, caching, arenas, pinned arguments and vector instructions."""

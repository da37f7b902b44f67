"""Closure phases and log closure amplitudes, in NumPy over the samples of a plan."""

"""Fits of a user's function: the best values, their errors, and samples of the posterior."""

"""Spectra, matched filters and dirty cubes: a line's data, with no fit."""

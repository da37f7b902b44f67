"""Dirty images of `Visibilities`, and the search for point sources in them."""

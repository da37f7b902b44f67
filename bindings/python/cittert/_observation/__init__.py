"""`Visibilities` and `read`: the facade of the layers below."""

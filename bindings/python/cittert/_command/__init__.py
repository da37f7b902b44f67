"""The `cittert` command."""

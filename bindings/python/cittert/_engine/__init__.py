"""The thin wrapper of the core: models, the instrument, options, plans and automatic differentiation."""

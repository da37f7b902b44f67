"""Reading and writing files, one module to a format. These deal in plain `Columns`, and never in `Visibilities`."""

"""The command's work on spectral lines: finding one, its spectrum, and the fit of a rotating disc."""

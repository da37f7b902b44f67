"""An observation as it is held, what is done to it, and the instrument that it states."""

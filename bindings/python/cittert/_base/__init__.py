"""What every layer needs: notices, pickling, conversion, foreign arrays, display, and files on disk."""

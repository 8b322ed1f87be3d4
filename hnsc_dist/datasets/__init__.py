"""Studies that need no files of the user's own."""

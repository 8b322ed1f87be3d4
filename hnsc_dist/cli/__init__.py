"""The command: arguments, progress and errors."""

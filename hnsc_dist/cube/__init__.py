"""The cube: its schema, and how to write it, open it, select a cohort and reduce over it."""

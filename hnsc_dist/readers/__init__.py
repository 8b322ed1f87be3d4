"""A user's file to a labeled table, and the identifiers in it."""

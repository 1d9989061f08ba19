"""The types, settings and errors that every other part shares."""

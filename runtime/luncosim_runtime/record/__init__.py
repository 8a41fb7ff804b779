"""A run as one SQLite file. docs/records.md gives the format."""

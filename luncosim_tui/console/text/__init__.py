"""Lines, columns and numbers, measured in character cells."""

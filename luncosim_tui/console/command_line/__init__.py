"""The `:` line: what is typed, what it means, and what may come next."""

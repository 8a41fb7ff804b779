"""From text to a tree: `lexer`, then `parser`. `program` is the result, with what preflight asks of it."""

"""Whether the units of expressions agree. It needs no parser, so a scene's wires and scripts are judged by it too."""

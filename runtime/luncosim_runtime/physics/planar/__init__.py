"""Physics in the vertical plane, on pymunk. Each body starts at angle zero, whatever its authored attitude."""

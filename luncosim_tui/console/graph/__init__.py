"""The connection graph.

The whole drawing is made in steps: `layers` gives each node a column, `placement` gives it rows, `routing` leads the
wires between columns and `drawing` turns that into characters. A small pane shows `neighbours` instead.
"""

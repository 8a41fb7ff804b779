"""The clock, the port table, wires and events, and the order in which a tick visits them."""

"""The log of events, prints, commands and faults."""

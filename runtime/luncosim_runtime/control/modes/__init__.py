"""What a session can hold. Each is a `Mode`, so that a handler reads it without asking which it is.

mode                          the protocol
live_run, open_record         a run; a record, at one moment
requirements_only, no_run     requirements with no run; a run or a record that is loading, or was refused
transport, pacer              whether time moves, and how fast; how a run keeps up with that
"""

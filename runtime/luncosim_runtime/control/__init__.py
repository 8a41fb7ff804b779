"""The ways into a run. All go through one table of commands.

table      each command's handler
session    a run with its pace, and what a screen needs of it
headless   `run`, `verify` and `check`
server     the background process, on a Unix socket
"""

"""The ways into a run. All go through one table of commands.

table                      how a command finds its handler
session, loader            what commands are sent to; how it is filled
modes/                     what a session holds: a live run, an open record, or requirements with no run
handlers/                  one function for each command
readers/                   what the handlers read of a run, a record or the requirements
server/                    the background process, with its sockets and HTTP
jobs/                      what the command line does without a background process
experiments/               a Modelica model with no scene of its own
"""

"""The background process.

process, connections            its event loop; its sockets
requests, seats, command_log    each request's sender and result; the consoles; their lines in the log
http_api, access, event_stream  HTTP; who may use it; its stream of events and ports
"""

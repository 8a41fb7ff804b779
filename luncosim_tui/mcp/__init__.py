"""The command table as MCP tools.

tools    what each tool takes and does
runs     the run that they speak to
server   the protocol, which alone needs the SDK
"""

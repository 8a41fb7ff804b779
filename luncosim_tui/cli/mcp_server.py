"""The `mcp` command."""

import asyncio
from argparse import Namespace
from importlib.util import find_spec

from luncosim_core.diagnostics import InputError, error
from luncosim_core.launch import Launch
from luncosim_tui.cli.output import Output


def serve_mcp(options: Namespace, launch: Launch, output: Output) -> int:
    if not (find_spec("mcp") and find_spec("mcp_types")):  # the second came with version 2
        fix = "install it with `pip install 'luncosim-tui[mcp]'`"
        raise InputError(error("missing-extra", f"the MCP server needs version 2 of the MCP SDK; {fix}"))
    from luncosim_tui.mcp.server import serve

    asyncio.run(serve(launch, options.run, options.readonly))
    return 0

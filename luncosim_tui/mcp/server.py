"""Speaks MCP on standard input and output."""

import asyncio
import os
import signal
from importlib.metadata import version
from typing import Any

import msgspec
from mcp import types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server

from luncosim_core.commands import CommandError
from luncosim_core.diagnostics import InputError
from luncosim_core.launch import Launch
from luncosim_tui.mcp.runs import Runs
from luncosim_tui.mcp.tools import Arguments, Toolbox

_INSTRUCTIONS = """\
These tools operate one run of a simulated space mission. They join the live run; load_scene, if offered, starts one.
describe lists the prims, ports and wires. An entity is named by its prim path or its id.
A change takes effect at the next tick, is recorded, and makes the run a what-if that counts as no evidence.
step_physics replies after its first tick; get_status shows how far the run is.
"""


async def serve(launch: Launch, run: str, readonly: bool) -> None:
    """Until the client closes standard input."""
    runs = Runs(run, readonly)

    def leave(number: int) -> None:
        runs.close()
        os._exit(128 + number)  # the SDK reads standard input on a thread that cannot be cancelled

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, leave, number)
    try:
        async with stdio_server() as (incoming, outgoing):
            server = _server(Toolbox(runs, launch, readonly))
            await server.run(incoming, outgoing, server.create_initialization_options())
    finally:
        runs.close()


def _server(toolbox: Toolbox) -> Server[Any]:
    listed = [
        types.Tool(
            name=name,
            description=tool.description,
            input_schema=tool.input,
            annotations=types.ToolAnnotations(read_only_hint=not tool.changes_run, open_world_hint=False),
        )
        for name, tool in toolbox.tools.items()
    ]

    async def list_tools(
        _context: ServerRequestContext[Any], _page: types.PaginatedRequestParams | None
    ) -> types.ListToolsResult:
        return types.ListToolsResult(tools=listed)

    async def call_tool(_context: ServerRequestContext[Any], call: types.CallToolRequestParams) -> types.CallToolResult:
        text = msgspec.json.encode(await asyncio.to_thread(_reply, toolbox, call.name, call.arguments or {})).decode()
        reply = msgspec.json.decode(text)
        content = types.TextContent(type="text", text=text)
        return types.CallToolResult(content=[content], structured_content=reply, is_error="error" in reply)

    return Server(
        "luncosim-tui",
        version=version("luncosim-tui"),
        instructions=_INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def _reply(toolbox: Toolbox, name: str, arguments: Arguments) -> dict[str, Any]:
    try:
        return {"data": toolbox.use(name, arguments)}
    except CommandError as problem:
        return {"error": str(problem), "error_code": problem.code}
    except InputError as problem:
        return {"error": str(problem), "error_code": CommandError.BAD_PARAMETERS}
    except OverflowError:
        return {"error": f"{name}: a whole number is beyond 64 bits", "error_code": CommandError.BAD_PARAMETERS}
    except OSError as problem:
        return {"error": str(problem), "error_code": CommandError.INTERNAL}

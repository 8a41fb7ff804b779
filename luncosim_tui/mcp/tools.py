"""One tool for each command in the table, and those that choose a command or a run."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from inspect import cleandoc
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct

from luncosim_core.commands import CommandError
from luncosim_core.diagnostics import advice
from luncosim_core.launch import Launch
from luncosim_runtime.control.handlers.schema import schema
from luncosim_tui.mcp.runs import Runs

Arguments = dict[str, Any]
Parsed = TypeVar("Parsed", bound=Struct)


@dataclass(frozen=True)
class Tool:
    description: str
    input: dict[str, Any]  # a JSON Schema
    changes_run: bool
    use: Callable[[Arguments], Any]


class ExecuteCommand(Struct, forbid_unknown_fields=True):
    """Send any command or query by the name that discover_schema gives it."""

    command: Annotated[str, Meta(description="Such as SetPort")]
    params: Arguments = {}


# It has no field for trust, libraries or an output path: those are for whoever starts the server.
class LoadScene(Struct, forbid_unknown_fields=True):
    """Start a run and speak to it from now on. It replaces the run that load_scene last started."""

    path: Annotated[str, Meta(description="A scene, a Twin folder or a shipped mission, such as lander-rover")]
    until: (
        Annotated[float, Meta(ge=0, le=1e12, description="The mission time to end at, in seconds")]
        | Annotated[str, Meta(description="The date to end at, in ISO 8601")]
        | None
    ) = None
    values: Annotated[dict[str, str], Meta(description="/Prim.attribute to its new value")] = {}
    variants: Annotated[dict[str, str], Meta(description="/Prim:set to its choice")] = {}
    seed: Annotated[int, Meta(ge=0, lt=10**18)] = 0
    paused: Annotated[bool, Meta(description="Wait at tick 0, instead of playing in real time")] = False


class Toolbox:
    def __init__(self, runs: Runs, launch: Launch, readonly: bool) -> None:
        self._runs, self._launch, self._schema = runs, launch, schema()
        tools = {
            _snake_case(name): Tool(each.description, each.input, each.changes_run, partial(self._send, name))
            for name, each in self._schema.schemas.items()
        }
        tools["read_port"] = tools["get_port"]
        tools["execute_command"] = _tool(ExecuteCommand, self._execute, changes_run=not readonly)
        tools["load_scene"] = _tool(LoadScene, self._load, changes_run=True)
        self._withheld = {name for name, tool in tools.items() if readonly and tool.changes_run}
        self.tools = {name: tools[name] for name in sorted(tools.keys() - self._withheld)}

    def use(self, name: str, arguments: Arguments) -> Any:
        if name in self._withheld:
            raise CommandError(f"{name} would change a run, and this server is read-only", CommandError.FORBIDDEN)
        if name not in self.tools:
            fix = advice(name, self.tools, "list the tools")
            raise CommandError(f"there is no tool {name}; {fix}", CommandError.UNKNOWN_COMMAND)
        return self.tools[name].use(arguments)

    def _send(self, command: str, parameters: Arguments) -> Any:
        if command == "DiscoverSchema" and not parameters:  # which needs no run
            return self._schema
        return self._runs.call(command, parameters)

    def _execute(self, asked: ExecuteCommand) -> Any:
        if asked.command == "LoadScene":
            return self.use("load_scene", asked.params)
        return self._send(asked.command, asked.params)

    def _load(self, asked: LoadScene) -> Any:
        launch = msgspec.structs.replace(
            self._launch,
            target=asked.path,
            until=asked.until,
            values=asked.values,
            variants=asked.variants,
            seed=asked.seed,
        )
        return self._runs.load(launch, asked.paused)


def _tool(kind: type[Parsed], use: Callable[[Parsed], Any], *, changes_run: bool) -> Tool:
    def checked(arguments: Arguments) -> Any:
        try:
            asked = msgspec.convert(arguments, kind)
        except msgspec.ValidationError as problem:
            raise CommandError(f"{_snake_case(kind.__name__)}: {problem}") from None
        return use(asked)

    _, parts = msgspec.json.schema_components([kind])
    return Tool(cleandoc(kind.__doc__ or ""), parts[kind.__name__], changes_run, checked)


def _snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()

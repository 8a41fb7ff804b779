"""Writes the reference pages of this folder from the code: `python docs/reference/generate.py`."""

import argparse
import inspect
import re
import tempfile
import tomllib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import msgspec
from msgspec import inspect as types

from luncosim_core.commands import Command, Describe, reply_type
from luncosim_core.readings import PortInfo
from luncosim_runtime.control.handlers import TABLE
from luncosim_tui import client
from luncosim_tui.cli.arguments import parser_of
from luncosim_tui.cli.help import JOBS, examples_of

HERE = Path(__file__).parent
LIBRARY = HERE.parents[1] / "scenarios" / "models" / "Lunar"
_MODEL = re.compile(r'^(partial )?model \w+ "(.*)"$', re.MULTILINE)
_DECLARED = re.compile(
    r"(?P<role>parameter|input|output) \w+ (?P<name>\w+(?:\[\w+\])?)(?P<attributes>\(.*?\)(?= =| \"|;))?"
    r'(?: = (?P<default>[^"]+?))?(?: "(?P<meaning>.*)")?;'
)


def pages() -> dict[Path, str]:
    parts = {"cli": _command_line(), "commands": _commands(), "ports": _ports(), "library": _library()}
    notice = "<!-- Written by generate.py. Change the code, then run that. -->"
    return {HERE / f"{name}.md": "\n\n".join([notice, *filter(None, blocks)]) + "\n" for name, blocks in parts.items()}


def _table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Empty if there are no rows."""
    head, *lines = ("| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in [heads, *rows])
    return "\n".join([head, "|---" * len(heads) + "|", *lines]) if lines else ""


def _code(*texts: str) -> str:
    return ", ".join(f"`{text}`" for text in texts if text)


def _command_line() -> Iterator[str]:
    yield "# Command line reference"
    yield "[The command line](../cli.md) explains targets, what-ifs, exit codes and JSON."
    yield _table(("Command", "Job"), ((f"[`{name}`](#{name})", _sentence(job)) for name, job in JOBS.items()))
    for name in JOBS:
        yield from _usage(name, parser_of(name), "##")


def _usage(name: str, parser: argparse.ArgumentParser, level: str) -> Iterator[str]:
    yield f"{level} {name}"
    if inner := next((item for item in parser._actions if isinstance(item, argparse._SubParsersAction)), None):
        for word, command in inner.choices.items():
            yield from _usage(f"{name} {word}", command, f"{level}#")
        return
    yield parser.description or ""
    yield "\n".join(["```sh", *map(str.strip, examples_of(name).splitlines()[1:]), "```"])
    yield _table(("Argument", "Meaning"), (_argument(action) for action in parser._actions if action.dest != "help"))


def _sentence(text: str) -> str:
    return (text[:1].upper() + text[1:]).replace("%%", "%").replace("*", r"\*")


def _argument(action: argparse.Action) -> tuple[str, str]:
    value = "|".join(action.choices) if action.choices else str(action.metavar or action.dest.upper())
    forms = {0: "", 2: f"{value} {value}", "?": f"[{value}]", "*": f"[{value}...]", "+": f"{value}..."}
    usage = " ".join([*action.option_strings[-1:], forms.get(action.nargs, value)]).strip()
    notes = (
        _sentence(action.help or ""),
        "Required" * (action.required and bool(action.option_strings)),
        "Can be repeated" * isinstance(action, argparse._AppendAction),
    )
    return _code(usage), ". ".join(filter(None, notes))


def _commands() -> Iterator[str]:
    yield "# Command reference"
    yield (
        "[The control surface](../control.md) says how to send these, and explains the [flags](../control.md#flags). "
        "A field with no default is required. In Python, import them from `luncosim_core.commands`."
    )
    for heading, changes in ("Commands", True), ("Queries", False):
        yield f"## {heading}"
        kinds = (kind for _, (kind, _) in sorted(TABLE.items()) if kind.changes_run == changes)
        yield _table(("Name", "Does", "Fields", "Reply", "Flags"), map(_command, kinds))


def _command(kind: type[Command[Any]]) -> tuple[str, ...]:
    fields = [_code(_field(field)) for field in msgspec.structs.fields(kind)]
    flags = {
        "what-if": kind.changes_simulation,
        "no scripts": kind.operators_only,
        "no control needed": kind.changes_run and not kind.needs_control,
        f"hazard: {kind.hazard[:1].lower()}{kind.hazard[1:]}": kind.hazard,
        f"ignores {_code(*kind.ignores)}": kind.ignores,
    }
    reply = _type(types.type_info(reply_type(kind)))
    return (
        f"`{kind.__name__}`",
        " ".join(inspect.cleandoc(kind.__doc__ or "").split()),
        "<br>".join(fields),
        _code(reply * (reply != "null")),
        "<br>".join(flag for flag, is_set in flags.items() if is_set),
    )


def _field(field: msgspec.structs.FieldInfo) -> str:
    text = f"{field.name}: {_type(types.type_info(field.type))}"
    if field.required:
        return text
    default = field.default_factory() if callable(field.default_factory) else field.default
    return f"{text} = {msgspec.json.encode(default).decode()}"


def _type(kind: types.Type) -> str:
    """As JSON sees it."""
    match kind:
        case types.UnionType():
            return " or ".join(map(_type, kind.types))
        case types.LiteralType():
            return " or ".join(f'"{value}"' for value in kind.values)
        case types.ListType() | types.VarTupleType():
            return f"[{_type(kind.item_type)}, ...]{_range(kind.min_length, kind.max_length, ' items')}"
        case types.TupleType():
            return f"[{', '.join(map(_type, kind.item_types))}]"
        case types.DictType():
            return f"{{name: {_type(kind.value_type)}}}"
        case types.IntType() | types.FloatType():
            return ("integer" if isinstance(kind, types.IntType) else "number") + _range(kind.ge, kind.le)
        case types.StrType():
            return "text" + _range(kind.min_length, kind.max_length, " characters")
        case types.StructType() | types.DataclassType():
            return kind.cls.__name__
    return {types.BoolType: "boolean", types.NoneType: "null", types.AnyType: "any"}[type(kind)]


def _range(low: float | None, high: float | None, unit: str = "") -> str:
    ends = [f"{word} {end:.15g}" for word, end in (("from", low), ("to", high)) if end is not None]
    return f" ({' '.join(ends)}{unit})" if ends else ""


def _ports() -> Iterator[str]:
    yield "# Port reference"
    yield (
        "The ports that the runtime gives to prims, on either engine. [parts.usda](parts.usda) shows how to write each "
        "kind. Models have their own: see [the library](library.md). Where an input shares an output's name, its full "
        "name is `/Prim.inputs:NAME`."
    )
    described: list[PortInfo] = []
    for scene in (HERE / "parts.usda", HERE / "orbiter.usda", HERE / "follower.usda"):
        with tempfile.TemporaryDirectory() as folder, client.load(scene, until=0, out=f"{folder}/r") as run:
            described += run.call(Describe()).ports
    prims = defaultdict(list)
    for port in described:
        name = port.name.partition(".")[2].removeprefix("inputs:")
        prims[port.prim.removeprefix("/Parts/")].append((name, port.direction, port.unit, port.frame))
    for prim, words in tomllib.loads((HERE / "ports.toml").read_text(encoding="utf-8")).items():
        yield f"## {words['heading']}"
        yield words["about"]
        ports = [port for port in prims[prim] if port not in prims[words.get("besides")]]
        yield _table(("Ports", "Direction", "Unit", "Frame", "Meaning"), _explained(prim, ports, words["ports"]))


def _explained(prim: str, ports: Sequence[tuple[str, ...]], meanings: dict[str, str]) -> Iterator[Sequence[str]]:
    left = {(name, unit, frame): [way for other, way, *_ in ports if other == name] for name, _, unit, frame in ports}
    for globs, meaning in meanings.items():
        rows = defaultdict(list)
        for name, unit, frame in [port for port in left if any(fnmatchcase(port[0], glob) for glob in globs.split())]:
            rows[", ".join(sorted(left.pop((name, unit, frame)))), unit, frame].append(name)
        if not rows:
            raise LookupError(f"ports.toml: {prim} has no port {globs}; remove its meaning")
        yield from ((_code(*names), *facts, meaning) for facts, names in rows.items())
    if left:
        raise LookupError(f"ports.toml: {prim} has no meaning for {[name for name, *_ in left]}; add one")


def _library() -> Iterator[str]:
    yield "# Component library"
    yield (
        "Each part is at `lunco://models/Lunar/PACKAGE/NAME.mo`, and a model of yours can name it as "
        "`Lunar.PACKAGE.NAME`. A scene sets a parameter as it does an input, with `inputs:NAME`. Parts with connectors "
        "join in [networks](../networks.md). An electrical part has one pin, and returns through the chassis."
    )
    for file in sorted(LIBRARY.glob("*/*.mo")):
        if model := _MODEL.search(file.read_text(encoding="utf-8")):
            yield f"## {file.parent.name}.{file.stem}"
            yield f"{model[2]}." + " It is partial: extend it." * bool(model[1])
            yield _table(("Name", "Kind", "Unit", "Default", "Meaning"), _declarations(file))


def _declarations(file: Path) -> Iterator[Sequence[str]]:
    """The library has one declaration on each line. A model with connectors cannot be compiled alone to list them."""
    public = re.split(r"^(?:protected|equation)$", file.read_text(encoding="utf-8"), flags=re.MULTILINE)[0]
    for line in map(str.strip, public.splitlines()):
        if base := re.fullmatch(r"extends (?:Lunar\.(\w+)\.)?(\w+);", line):
            yield from _declarations(LIBRARY / (base[1] or file.parent.name) / f"{base[2]}.mo")
        elif connector := re.fullmatch(r'(Pin|HeatPort) (\w+)(?: "(.*)")?;', line):
            yield _code(connector[2]), f"connector ({connector[1]})", "", "", connector[3] or ""
        elif found := _DECLARED.fullmatch(line):
            unit = re.search(r'unit = "(.*?)"', found["attributes"] or "")
            default = _code(found["default"]) if found["role"] != "output" else ""
            yield _code(found["name"]), found["role"], unit[1] if unit else "", default, found["meaning"] or ""
        elif line.startswith(("extends", "parameter", "input", "output")):
            raise ValueError(f"{file}: cannot read `{line}`; write one plain declaration on each line")


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")

"""`diff`."""

from argparse import Namespace
from pathlib import Path

import msgspec

from luncosim_core.launch import Launch
from luncosim_runtime.record.diff import Difference, EventChange, VerdictChange, compare, described
from luncosim_runtime.record.restore_sources import PastRun
from luncosim_tui.cli.output import Output

_MOST_LINES = 40  # of a section other than the sources


def diff(options: Namespace, _launch: Launch, output: Output) -> int:
    with PastRun(Path(options.records[0])) as a, PastRun(Path(options.records[1])) as b:
        found = compare(a, b)
    sections = {
        "sources": [f"{it.name} {it.change}\n{it.diff}" for it in found.sources],
        "parameters": _shortened([*map(change_line, found.parameters)]),
        "environment": [*map(change_line, found.environment)],
        "commands": _shortened([*map(change_line, found.commands)]),
        "ports": _shortened([*map(change_line, found.ports)]),
        "first divergence": [str(found.divergence or "none in the shared ports or the events")],
        "events": _shortened([*map(_event_line, found.events)]),
        "verdicts": [*map(change_line, found.verdicts)],
    }
    text = "\n".join("\n  ".join([f"{title}:", *lines]) for title, lines in sections.items() if lines)
    output.reply({"status": "ok"} | msgspec.structs.asdict(found), text)
    return 0


def change_line(change: Difference) -> str:
    return f"{change.name}: {_shown(change.a)} -> {_shown(change.b)}"


def _shown(value: object) -> str:
    if isinstance(value, VerdictChange):
        return value.status + ("" if value.margin is None else f", margin {value.margin:.6g} {value.unit}".rstrip())
    return "nothing" if value is None else f"{value!s:.200}"


def _event_line(change: EventChange) -> str:
    sides = " -> ".join(described(event) for event in (change.a, change.b) if event)
    return f"{change.change}: {sides}" + f"  ({change.source})" * bool(change.source)


def _shortened(lines: list[str]) -> list[str]:
    more = len(lines) - _MOST_LINES
    return lines[:_MOST_LINES] + [f"and {more} more; --json has them all"] * (more > 0)

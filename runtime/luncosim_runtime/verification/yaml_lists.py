"""Adds an item to a YAML list that people also edit, in the list's own style."""

import fcntl
import math
import textwrap
from collections.abc import Mapping
from pathlib import Path

import yaml

from luncosim_core.diagnostics import InputError, Location, error


def append_item(file: Path, item: Mapping[str, object]) -> None:
    with file.open("a+b") as stream:
        fcntl.flock(stream, fcntl.LOCK_EX)
        stream.seek(0)
        before = stream.read().decode()
        try:
            at, addition = _insertion(before, dict(item))
            old, new = (yaml.load(text, yaml.BaseLoader) for text in (before, before[:at] + addition + before[at:]))
            is_kept = isinstance(new, list) and len(new) == len(old or ()) + 1 and new[-1] == item
        except yaml.YAMLError:
            is_kept = False
        if not is_kept:
            message = "this file is not a list of `- requirement:` items, so nothing was added; make it one"
            raise InputError(error("bad-signoff", message, Location(str(file), 1)))
        stream.truncate(len(before[:at].encode()))
        stream.write((addition + before[at:]).encode())


def _insertion(text: str, item: dict[str, object]) -> tuple[int, str]:
    tokens = list(yaml.scan(text, yaml.BaseLoader))
    end = next(token for token in tokens if isinstance(token, yaml.DocumentEndToken | yaml.StreamEndToken))
    *_, previous, last = None, *tokens[: tokens.index(end)]
    newline = "\r\n" if "\r\n" in text else "\n"
    if previous and isinstance(last, yaml.FlowSequenceEndToken):
        written = yaml.safe_dump(item, default_flow_style=True, sort_keys=False, allow_unicode=True, width=math.inf)
        comma = "" if isinstance(previous, yaml.FlowSequenceStartToken | yaml.FlowEntryToken) else ","
        return previous.end_mark.index, f"{comma}\n  {written.rstrip()}".replace("\n", newline)
    column = next((token.start_mark.column for token in tokens if isinstance(token, yaml.BlockEntryToken)), 0)
    written = textwrap.indent(yaml.safe_dump([item], sort_keys=False, allow_unicode=True, width=100), " " * column)
    at = end.start_mark.index
    return at, ("\n" * bool(end.start_mark.column) + written).replace("\n", newline)

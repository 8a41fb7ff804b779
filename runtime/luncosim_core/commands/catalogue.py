"""Every command's type by its name, for the front doors where people type them."""

from contextlib import suppress
from functools import cache
from typing import Any, get_type_hints

import msgspec

from luncosim_core.commands.base import Command


@cache
def command_types() -> dict[str, type[Command[Any]]]:
    own = (kind for kind in Command.__subclasses__() if kind.__module__.startswith(f"{__package__}."))
    return dict(sorted((kind.__name__, kind) for kind in own))


def parameter(command: str, key: str, text: str) -> object:
    """JSON where it reads as JSON, unless the command takes only text there."""
    kind = command_types().get(command)
    if kind and get_type_hints(kind).get(key) is str:
        return text
    with suppress(msgspec.DecodeError):
        return msgspec.json.decode(text)
    return text

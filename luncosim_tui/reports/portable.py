"""A report is passed on, so it names no folder of the machine that wrote it."""

import re
from collections.abc import Mapping
from pathlib import Path, PurePath
from typing import Any, TypeVar

import msgspec

Data = TypeVar("Data", bound=msgspec.Struct)
_PATH_KEYS = ("file", "record", "root")
_AUTHORED_KEYS = ("text", "id", "name", "ports")


def portable(data: Data, folders: Mapping[Path, str]) -> Data:
    """Each folder gives way to what stands for it. Any other file keeps its name alone."""
    stand_ins = {f"{form}/": text for folder, text in folders.items() for form in (folder.absolute(), folder.resolve())}
    inside = re.compile(rf"(?<![\w/.])(?:{'|'.join(map(re.escape, sorted(stand_ins, key=len, reverse=True)))})")

    def cleaned(value: Any, key: str) -> Any:
        if isinstance(value, dict):
            return {name: it if name in _AUTHORED_KEYS else cleaned(it, name) for name, it in value.items()}
        if isinstance(value, list | tuple):
            return [cleaned(it, key) for it in value]
        if not isinstance(value, str):
            return value
        text = inside.sub(lambda match: stand_ins[match[0]], value)
        return PurePath(text).name if key in _PATH_KEYS and text.startswith("/") else text

    return msgspec.convert(cleaned(msgspec.to_builtins(data), ""), type(data))

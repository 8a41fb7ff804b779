"""The data files that a model names. Only those inside its Twin and its libraries are ever opened."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from urllib.parse import unquote

from luncosim_core.diagnostics import InputError, advice, error
from luncosim_core.text import MAX_SOURCE_BYTES
from luncosim_runtime.modelica.model import ModelSource

_URI = re.compile(r"([A-Za-z][A-Za-z0-9+.-]+):/+(.*)", re.DOTALL)


def package_in(name: str) -> str:
    """The top-level class that a `modelica://` address starts with; empty for any other name."""
    scheme, rest = _split(name)
    return re.split(r"[./]", rest)[0] if scheme == "modelica" else ""


def is_absolute(name: str) -> bool:
    scheme, rest = _split(name)
    return scheme == "file" or (not scheme and rest.startswith("/"))


def find_data(
    name: str,
    source: ModelSource,
    beside: Sequence[Path],
    packages: Mapping[str, Path],
    digest: Callable[[Path], str],
) -> list[Path]:
    """Each file that the name could mean. They have one content. `packages` has the file of each top-level class."""
    twin = source.twin or source.file.absolute().parent
    roots = [Path(os.path.realpath(root)) for root in (twin, *source.roots)]
    places = _places(name, source.base, [twin, *(file.absolute().parent for file in beside)], packages)
    named = list(dict.fromkeys(Path(os.path.normpath(place)) for place in places))
    inside = [path for path in named if any(map(Path(os.path.realpath(path)).is_relative_to, roots))]
    is_linked_out = any(path not in inside and any(map(path.is_relative_to, roots)) for path in named)
    if is_linked_out or not inside:
        message = f"{name} leads outside the Twin; copy it in, or pass its folder with --library"
        raise InputError(error("outside-twin", message))
    found = list(filter(os.path.isfile, inside))
    if not found:
        near = [it.name for path in inside if os.access(path.parent, os.R_OK) for it in path.parent.glob("*")]
        remedy = advice(inside[0].name, sorted(near), f"put it at {' or '.join(map(str, inside))}")
        raise InputError(error("missing-asset", f"the data file {name} does not exist; {remedy}"))
    if other := next((file for file in found if digest(file) != digest(found[0])), None):
        message = f"{name} could be {found[0]} or {other}, which differ; rename one, or use modelica://Package/path"
        raise InputError(error("modelica", message))
    return found


def read_data(file: Path) -> bytes:
    try:
        if file.stat().st_size > MAX_SOURCE_BYTES:
            raise InputError(error("too-large", f"{file} is larger than {MAX_SOURCE_BYTES >> 20} MiB; thin it out"))
        return file.read_bytes()
    except OSError as problem:
        raise InputError(error("unreadable", f"cannot read {file} ({problem.strerror}); check it")) from None


def _split(name: str) -> tuple[str, str]:
    name = name.replace("\\", "/")
    return (uri[1].lower(), unquote(uri[2])) if (uri := _URI.fullmatch(name)) else ("", name)


def _places(name: str, base: Path, folders: Sequence[Path], packages: Mapping[str, Path]) -> list[Path]:
    scheme, rest = _split(name)
    if scheme not in ("", "file", "modelica") or "\0" in rest or not rest:
        raise InputError(error("modelica", f"{name!r} names no file here; give a path, or modelica://Package/path"))
    if is_absolute(name):
        return [base / rest.removeprefix("localhost/").lstrip("/")]
    if not scheme:
        return [folder / rest for folder in folders]
    class_name, _, path = rest.partition("/")
    top, *inner = class_name.split(".")
    if top not in packages:
        message = f"{name} starts with {top}, which is no package; add the folder that holds it to [modelica] paths"
        raise InputError(error("missing-asset", message))
    folder = packages[top].absolute().parent
    while inner and os.path.isdir(folder / inner[0]):  # noqa: PTH112 (a class with no folder has that of its file)
        folder /= inner.pop(0)
    return [folder / path.lstrip("/")]

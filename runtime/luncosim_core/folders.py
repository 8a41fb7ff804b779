"""Where caches, records and sockets live."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import platformdirs

_APP = "luncosim-tui"


def state_folder(kind: str) -> Path:
    folder = platformdirs.user_state_path(_APP) / kind
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def cache_path(kind: str, name: str) -> Path:
    return platformdirs.user_cache_path(_APP) / kind / name


def read_cache(kind: str, name: str) -> bytes | None:
    try:
        return cache_path(kind, name).read_bytes()
    except OSError:
        return None


def write_cache(kind: str, name: str, content: bytes) -> None:
    """A cache that cannot be written only costs time, so that is not an error."""
    path = cache_path(kind, name)
    with suppress(OSError):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_whole(path, content)


def write_whole(path: Path, content: bytes) -> None:
    with writing_whole(path) as file:
        file.write(content)


@contextmanager
def writing_whole(path: Path) -> Iterator[BinaryIO]:
    """Whole or not at all, so that two processes can fill one folder."""
    partial = path.with_name(f"{path.name}.{os.getpid()}.partial")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with partial.open("wb") as file:
            yield file
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)

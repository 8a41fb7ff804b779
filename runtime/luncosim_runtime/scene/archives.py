"""Takes plain files out of a tar or zip archive. No link is ever made, so no path can leave the folder."""

import lzma
import shutil
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from msgspec import Struct

from luncosim_runtime.scene.downloads import is_inside

MAX_UNPACKED_BYTES = 32 * 2**30
MAX_MEMBERS = 200_000
MAX_DEPTH = 100
_MAX_GROWTH = 200  # text packs about ten to one
_ALWAYS_ALLOWED_BYTES = 256 * 2**20
_DAMAGED = (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, UnicodeError)


class ArchiveError(Exception):
    pass


class _Member(Struct, frozen=True):
    name: str
    size: int
    is_folder: bool
    open: Callable[[], IO[bytes] | None] | None  # None for a link or a device


def unpack(archive: Path, folder: Path, only: str) -> tuple[Path, list[str]]:
    """Returns what to put in place, without the one top folder that most archives have, and the links left out."""
    room = min(MAX_UNPACKED_BYTES, max(_ALWAYS_ALLOWED_BYTES, _MAX_GROWTH * archive.stat().st_size))
    left_out, total = [], 0
    folder.mkdir()
    try:
        for count, member in enumerate(_members(archive), 1):
            total += member.size
            if count > MAX_MEMBERS or total > room:
                raise ArchiveError(f"the archive holds over {MAX_MEMBERS} files or {room / 2**20:.0f} MiB")
            path = PurePosixPath(member.name.replace("\\", "/"))
            if path.parts and not (is_inside(str(path)) and len(path.parts) <= MAX_DEPTH):
                raise ArchiveError(f"the archive's {member.name[:200]!r} leaves its folder or lies too deep")
            below_top = PurePosixPath(*path.parts[1:])
            if member.is_folder or (only and not (path.is_relative_to(only) or below_top.is_relative_to(only))):
                continue
            if member.open and (content := member.open()):
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                with content, (folder / path).open("wb") as file:
                    shutil.copyfileobj(content, file)
            else:
                left_out.append(member.name)
    except _DAMAGED as problem:
        raise ArchiveError(f"this is not a whole tar or zip archive ({problem})") from None
    tops = sorted(folder.iterdir())
    root = tops[0] if len(tops) == 1 and tops[0].is_dir() else folder
    for found in (root / only, folder / only) if tops else ():
        if found.exists():
            return found, left_out
    raise ArchiveError(f"the archive has no plain file {only}".rstrip())


def _members(archive: Path) -> Iterator[_Member]:
    if tarfile.is_tarfile(archive):
        with tarfile.open(archive) as tar:
            for entry in tar:
                reader = partial(tar.extractfile, entry) if entry.isreg() else None
                yield _Member(entry.name, entry.size, entry.isdir(), reader)
        return
    with zipfile.ZipFile(archive) as zipped:
        for info in zipped.infolist():
            is_link = stat.S_ISLNK(info.external_attr >> 16)
            yield _Member(info.filename, info.file_size, info.is_dir(), None if is_link else partial(zipped.open, info))

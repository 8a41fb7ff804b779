"""A bundle as it travels, and as it lies on a worker: each file at the user's path, below one folder."""

from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from luncosim_core.folders import cache_path, write_whole
from luncosim_core.studies import StudyJob


class BundleEntry(Struct, frozen=True):
    kind: Literal["file", "empty", "folder", "link", "model"]
    name: str  # an absolute path, or a model's key in the cache
    content: bytes = b""
    target: str = ""  # of a link


class Header(Struct, frozen=True):
    job: StudyJob
    shared_cache: str


class Unpacked:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.sources = folder / "sources"

    def put(self, entries: Iterable[BundleEntry]) -> None:
        for entry in entries:
            if entry.kind == "model":
                in_cache = cache_path("modelica", PurePosixPath(entry.name).name).parts[-3:]
                write_whole(self.folder.joinpath("cache", *in_cache), entry.content)
                continue
            path = self.path(entry.name)
            if entry.kind == "folder":
                path.mkdir(parents=True, exist_ok=True)
            elif entry.kind == "file" or (entry.kind == "empty" and not path.exists()):
                write_whole(path, entry.content)
            elif entry.kind == "link" and not path.is_symlink():
                path.parent.mkdir(parents=True, exist_ok=True)
                path.symlink_to(self.path(entry.target))

    def path(self, name: str) -> Path:
        path = PurePosixPath(name)
        if not path.is_absolute() or ".." in path.parts:
            raise ValueError(f"{name!r} is not a plain absolute path")
        return self.sources.joinpath(*path.parts[1:])

    def job(self, header: Header) -> StudyJob:
        launch = header.job.launch
        libraries = [str(self.path(library)) for library in launch.libraries]
        return replace(header.job, launch=replace(launch, target=str(self.path(launch.target)), libraries=libraries))

    def environment(self, header: Header) -> dict[str, str]:
        """It keeps a trial to the bundle, and all that it writes to this folder."""
        own = {"XDG_CACHE_HOME": "cache", "XDG_STATE_HOME": "state", "TMPDIR": "."}
        shared = {"LUNCOSIM_CACHE": str(self.path(header.shared_cache))}
        return {name: str(self.folder / part) for name, part in own.items()} | shared

"""Which copy of the Modelica Standard Library a Twin's models see. Nothing here reaches the network."""

import os
from contextlib import suppress
from pathlib import Path

from luncosim_core.diagnostics import InputError
from luncosim_runtime.scene.downloads import STANDARD, Download, listed_downloads, standard_downloads


def holds_standard_library(folder: Path) -> bool:
    """A package's folder may carry its version: "Modelica 4.0.0"."""
    with suppress(OSError):
        return any(
            it.name.partition(" ")[0] == STANDARD and (it / "package.mo").is_file()
            for it in (folder, *folder.iterdir())
        )
    return False


def fetched_standard_library(twin_root: Path, wanted: str = "") -> Path | None:
    """The one that the Twin lists. If it lists none, one of the user's: the version wanted, its kin or the newest."""
    listed: list[Download] = []
    with suppress(InputError):  # `luncosim-tui assets` reports it
        listed = [it for it in listed_downloads(twin_root) if it.key == STANDARD or holds_standard_library(it.path)]

    def nearness(download: Download) -> tuple[bool, bool, str]:
        version = download.entry.version
        return version == wanted, version.partition(".")[0] == wanted.partition(".")[0], version

    usable = filter(_is_usable, listed or sorted(standard_downloads(), key=nearness, reverse=True))
    return next((download.path for download in usable), None)


def _is_usable(download: Download) -> bool:
    """An outdated copy is another version than the Twin asks for. A Twin may come with links in its .cache."""
    is_inside = Path(os.path.realpath(download.path)).is_relative_to(download.cache)
    return is_inside and holds_standard_library(download.path) and download.state() != "outdated"

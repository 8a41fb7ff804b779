"""The files behind a run, named and digested so that another checkout, on any system, gets the same answers."""

import hashlib
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.metadata import version
from pathlib import Path

from luncosim_runtime.scene.assets import AssetError, Assets
from luncosim_runtime.scene.twin import MANIFEST
from luncosim_runtime.verification.fingerprints import digest

_LIBRARY = "lunco://"
_TOOL = "luncosim-tui"


def content_digest(content: bytes) -> str:
    # Git may have given a text file a Windows checkout's line ends. No text has a null.
    text = content if b"\0" in content else content.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")
    return hashlib.sha256(text).hexdigest()[:16]


class Sources:
    def __init__(self, assets: Assets) -> None:
        self._assets = assets
        self._now = cache(self._digest_now)

    def name(self, file: Path) -> str:
        """A library's file goes by its address, so that another library in front of it counts as a change."""
        for library in self._assets.libraries:
            if file.is_relative_to(library):
                return _LIBRARY + file.relative_to(library).as_posix()
        root = self._assets.twin.root
        return file.relative_to(root).as_posix() if file.is_relative_to(root) else str(file)

    def digests(self, contents: Iterable[tuple[Path, bytes]]) -> dict[str, str]:
        files = {self.name(file): content_digest(content) for file, content in contents}
        return files | {name: self._now(name) for name in (MANIFEST, _TOOL)}

    def changed(self, digests: Mapping[str, str]) -> list[str]:
        return [name for name, recorded in digests.items() if self._now(name) != recorded]

    def _digest_now(self, name: str) -> str:
        twin = self._assets.twin
        if name == _TOOL:
            return version(_TOOL)
        if name == MANIFEST:  # only what a run reads of it
            return digest(twin.manifest.name, twin.manifest.modelica, twin.manifest.children, twin.manifest.settings)
        try:
            return content_digest(self._assets.resolve(name, twin.root / MANIFEST).read_bytes())
        except (AssetError, OSError):
            return ""

"""The files that one run reads, as they were when it read them."""

from collections.abc import Mapping
from pathlib import Path
from time import time_ns

from luncosim_runtime.evidence.sources import Sources, content_digest
from luncosim_runtime.evidence.store import Lookup
from luncosim_runtime.policy.modules import read_module
from luncosim_runtime.run.setup import Setup
from luncosim_runtime.scene.assets import Assets
from luncosim_runtime.scene.twin import MANIFEST

_UNKNOWN = b"\0"  # no file's digest will match this


class Inputs:
    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._imported: set[Path] = set()
        files = (setup.assets.twin.root / MANIFEST, *setup.assembly.files, *setup.plan.files)
        self.contents = {file: file.read_bytes() for file in files if file.is_file()}
        self._ran = {file: self._if_unedited(file, self.contents) for file in setup.assembly.files}
        self._digests = Sources(_plain(setup)).digests(self._ran.items())

    def read_module(self, address: str, importer: str) -> tuple[str, str]:
        """A script may compute a module's name, so only the run knows all that it imports."""
        name, text = read_module(self._setup.assets, address, importer)
        self._imported.add(file := Path(name))
        if self._ran.get(file) != _UNKNOWN:
            try:
                self._ran[file] = self._if_unedited(file, {file: file.read_bytes()})
            except OSError:
                self._ran[file] = _UNKNOWN
        return name, text

    def fingerprints(self) -> tuple[dict[str, str], tuple[Lookup, ...]]:
        assets = self._setup.assets
        # The layer of a variant that was not chosen is looked up, but plays no part.
        used = {address: file for address, file in assets.lookups().items() if file is None or file in self._ran}
        sources = Sources(_plain(self._setup))
        modules = {
            sources.name(file): content_digest(content) for file, content in self._ran.items() if file in self._imported
        }
        return self._digests | modules, sources.lookups(used)

    def _if_unedited(self, file: Path, contents: Mapping[Path, bytes]) -> bytes:
        """A file that was saved since loading began may not be what runs. A future time is another machine's clock."""
        unedited = file in contents and not self._setup.began_ns <= file.stat().st_mtime_ns <= time_ns()
        return contents[file] if unedited else _UNKNOWN


def _plain(setup: Setup) -> Assets:
    """What fingerprinting looks up is no input of the run, so it must not be noted."""
    return Assets(setup.assets.twin, [Path(library) for library in setup.launch.libraries])

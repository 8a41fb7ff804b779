"""Takes layers out of a .usdz package. A member is named as if its package were a folder."""

import posixpath
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from shutil import copyfileobj
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from luncosim_core.diagnostics import InputError, Location, error

SUFFIX = ".usdz"
_LAYERS = (".usda", ".usdc", ".usd")


class Package:
    def __init__(self, file: Path) -> None:
        self.file = file
        with self._opened() as archive:
            members = [member for member in archive.infolist() if not member.is_dir()]
        self._members = {posixpath.normpath(member.filename): member for member in members}
        self.root = next(iter(self._members), "")
        if not self.root.endswith(_LAYERS):
            raise self._refusal("the package's first file is not a USD layer")
        if any(member.compress_type != zipfile.ZIP_STORED or member.flag_bits & 1 for member in members):
            raise self._refusal("the package is compressed or encrypted, which .usdz forbids")

    def find(self, address: str, written_in: str) -> str | None:
        """Beside the layer that names it, or else, unless it starts with a dot, beside the package's first layer."""
        address = address.replace("\\", "/")
        anchors = (written_in,) if address.startswith(("./", "../")) else (written_in, self.root)
        names = (posixpath.normpath(posixpath.join(posixpath.dirname(anchor), address)) for anchor in anchors)
        return next((name for name in names if name in self._members), None)

    @contextmanager
    def extracted(self, name: str) -> Iterator[Path]:
        """The member as a file for a while. No name from the package is ever a path on disk."""
        if name not in self._members or not name.endswith(_LAYERS):
            raise self._refusal(f"the package has no layer {name!r:.200}, and packages do not nest")
        with TemporaryDirectory() as folder:
            file = Path(folder) / "layer.usd"
            with self._opened() as archive, archive.open(self._members[name]) as content, file.open("wb") as copy:
                copyfileobj(content, copy)
            try:
                yield file
            except InputError as problem:
                moved = (
                    replace(
                        found,
                        message=f"in {name:.200}, line {found.line or 1}: {found.message}",
                        file=str(self.file),
                        line=0,
                    )
                    for found in problem.diagnostics
                )
                raise InputError(*moved) from None

    @contextmanager
    def _opened(self) -> Iterator[zipfile.ZipFile]:
        try:
            with zipfile.ZipFile(self.file) as archive:
                yield archive
        except (zipfile.BadZipFile, OSError, EOFError, ValueError, NotImplementedError) as problem:
            raise self._refusal(f"this is not a whole .usdz package ({problem!s:.200})") from None

    def _refusal(self, message: str) -> InputError:
        return InputError(error("bad-usd", f"{message}; export it again", Location(str(self.file))))

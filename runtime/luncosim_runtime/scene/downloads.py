"""What an Assets.toml lists, and where each download belongs. Nothing here reaches the network."""

import hashlib
import os
import re
from pathlib import Path, PurePosixPath
from typing import Any, Literal
from urllib.parse import urlsplit

import msgspec
import platformdirs
from msgspec import Struct

from luncosim_core.diagnostics import InputError, Location, error
from luncosim_runtime.scene.twin import first_line_with, read_own_toml

LIST = "Assets.toml"
CACHE = ".cache"
STANDARD = "Modelica"  # the key that needs only a version
STANDARD_VERSIONS = ("3.2.3", "4.0.0", "4.1.0")
STANDARD_URL = "https://github.com/modelica/ModelicaStandardLibrary/archive/refs/tags/v{version}.tar.gz"
State = Literal["missing", "fetched", "outdated", "present"]
_ARCHIVE = re.compile(r".*\.(zip|tar|tar\.(gz|bz2|xz)|tgz|tbz2?)", re.IGNORECASE)


class AssetEntry(msgspec.Struct, frozen=True):
    """Other keys are other tools' own."""

    name: str
    url: str
    dest: str = ""
    extract: str = ""
    version: str = ""
    sha256: str = ""
    shared: bool = False
    process: dict[str, Any] | None = None


class Download(Struct, frozen=True):
    key: str
    entry: AssetEntry
    owner: Path  # the Twin or library that lists it
    file: Path
    is_built_in: bool = False  # no file lists it

    @property
    def cache(self) -> Path:
        return shared_cache() if self.entry.shared else self.owner / CACHE

    @property
    def path(self) -> Path:
        """In the shared cache it goes by its URL, so that one Twin cannot put a file where another looks."""
        if self.entry.dest and not self.entry.shared:
            return self.cache / self.entry.dest
        name = PurePosixPath(self.entry.extract).name or self._url_name
        return self.cache / "sources" / _short_digest(self.entry.url) / (name if is_inside(name) else "download.bin")

    @property
    def is_unpacked(self) -> bool:
        """An archive whose `dest` is an archive's name is kept whole."""
        is_archive = _ARCHIVE.fullmatch(self._url_name) and not _ARCHIVE.fullmatch(self.entry.dest)
        return bool(self.entry.extract or is_archive)

    @property
    def output(self) -> str:
        """What its recipe makes."""
        return str((self.entry.process or {}).get("output", ""))

    @property
    def receipt(self) -> Path:
        return self.cache / ".fetched" / _short_digest(str(self.path.relative_to(self.cache)))

    @property
    def identity(self) -> bytes:
        return msgspec.json.encode([self.entry.url, self.entry.extract, self.entry.version, self.entry.sha256])

    def state(self) -> State:
        """`present` is what something else put there, and no checksum can vouch for."""
        if not self.path.exists():
            return "missing"
        if self.entry.sha256 and not self.is_unpacked and self.path.is_file():
            with self.path.open("rb") as content:
                is_same = hashlib.file_digest(content, "sha256").hexdigest() == self.entry.sha256
            return "fetched" if is_same else "outdated"
        if not self.receipt.is_file():
            return "present"
        return "fetched" if self.receipt.read_bytes() == self.identity else "outdated"

    def locate(self) -> Location:
        return Location("--fetch") if self.is_built_in else _locate(self.file, self.key)

    @property
    def _url_name(self) -> str:
        return urlsplit(self.entry.url).path.rpartition("/")[2]


def shared_cache() -> Path:
    """LunCoSim's own, so that neither program downloads what the other has."""
    return Path(os.path.realpath(os.environ.get("LUNCOSIM_CACHE") or platformdirs.user_cache_path("lunco")))


def listed_downloads(owner: Path) -> list[Download]:
    """A Twin has one Assets.toml. LunCoSim's library has several, in manifests/."""
    in_library = sorted(owner.glob("manifests/*.toml")) if (owner / "vessels").is_dir() else []
    files = [file for file in (owner / LIST, *in_library) if os.path.lexists(file)]
    return [
        Download(key, _entry(file, key, table), owner, file)
        for file in files
        for key, table in read_own_toml(file, owner).items()
    ]


def standard_downloads() -> list[Download]:
    """The Modelica Standard Library's releases, which no file has to list."""
    owner = shared_cache()
    entries = (AssetEntry(**_standard(version), version=version) for version in STANDARD_VERSIONS)
    return [Download(f"{STANDARD}-{entry.version}", entry, owner, owner / LIST, is_built_in=True) for entry in entries]


def _standard(version: str) -> dict[str, Any]:
    return {"name": f"Modelica Standard Library {version}", "url": STANDARD_URL.format(version=version), "shared": True}


def is_inside(relative: str) -> bool:
    path = PurePosixPath(relative)
    return bool(path.parts) and not path.is_absolute() and ".." not in path.parts and "\0" not in relative


def _entry(file: Path, key: str, table: object) -> AssetEntry:
    def refusal(message: str) -> InputError:
        return InputError(error("bad-assets", f"{key}: {message}", _locate(file, key)))

    if key == STANDARD and isinstance(table, dict):
        if "url" not in table and table.get("version") not in STANDARD_VERSIONS:
            versions = ", ".join(f'"{version}"' for version in STANDARD_VERSIONS)
            raise refusal(f"this names no release of the standard library; give a version of {versions}, or a url")
        table = _standard(str(table.get("version", ""))) | {"shared": "dest" not in table} | table
    try:
        entry = msgspec.convert(table, AssetEntry)
        address = urlsplit(entry.url)
    except (msgspec.ValidationError, ValueError) as problem:
        reason = str(problem).replace("Object missing", "the table lacks the").replace("$.", "")
        raise refusal(f"{reason}; give each asset a table with a name and a url, as strings") from None
    dest, extract = (path.replace("\\", "/") for path in (entry.dest, entry.extract))
    entry = msgspec.structs.replace(entry, dest=dest, extract=extract, sha256=entry.sha256.strip().lower())
    if address.scheme not in ("http", "https") or not address.hostname:
        raise refusal(f"{entry.url} is not a web address; start it with https://")
    for name, path in (("dest", dest), ("extract", extract)):
        if path and not is_inside(path):
            raise refusal(f"{name} = {path!r} leaves its folder; give a relative path without ..")
    if not re.fullmatch(r"([0-9a-f]{64})?", entry.sha256):
        raise refusal("sha256 is not 64 hexadecimal digits; copy it from `sha256sum`")
    return entry


def _locate(file: Path, key: str) -> Location:
    return first_line_with(file, rf"^\s*\[?\s*[\"']?{re.escape(key)}[\"']?\s*[\].=]")


def _short_digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]

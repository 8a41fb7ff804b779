"""The XML in a .reqif or .reqifz file. Nothing is unpacked to disk, and nothing that it names is opened."""

import lzma
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath

from lxml import etree
from msgspec import Struct

from luncosim_core.diagnostics import InputError, Location, error

MAX_BYTES = 256 * 2**20
MAX_MEMBERS = 50_000


class Document(Struct, frozen=True):
    name: str
    root: etree._Element
    file: str
    lines_before: int  # the documents of an archive are numbered straight through

    @property
    def ns(self) -> str:
        return str(self.root.tag).removesuffix("REQ-IF")

    def at(self, element: etree._Element) -> Location:
        line = element.sourceline or 1
        if line > 65535 and element.text:  # from there on, libxml2 gives the line on which the first text ends
            line -= element.text.count("\n")
        return Location(self.file, self.lines_before + line)


def members_of(file: Path) -> dict[str, bytes]:
    """The files in an archive, or the file itself."""
    try:
        if file.stat().st_size > MAX_BYTES:
            raise _refusal(file, f"the file is larger than {MAX_BYTES // 2**20} MiB; export it in parts")
        if file.suffix == ".reqif":
            return {file.name: file.read_bytes()}
        with zipfile.ZipFile(file) as archive:
            entries = [entry for entry in archive.infolist() if not entry.is_dir()]
            _check(file, entries)
            return {entry.filename: archive.open(entry).read(entry.file_size) for entry in entries}
    except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, ValueError) as problem:
        raise _refusal(file, f"this is not a ZIP archive that can be read ({problem}); export it again") from None
    except OSError as problem:
        raise _refusal(file, f"cannot read the file ({problem.strerror}); check its path") from None


def documents_in(file: Path, members: dict[str, bytes]) -> Iterator[Document]:
    names = [name for name in members if name.lower().endswith(".reqif") and not name.startswith("__MACOSX/")]
    if not names:
        raise _refusal(file, "this archive holds no .reqif file; export it again")
    before = 0
    for name in names:
        yield Document(name, _parsed(file, name, members[name], before), str(file), before)
        before += members[name].count(b"\n") + 1


def source_text(file: Path) -> str:
    """With the lines that `Document.at` counts."""
    members = members_of(file)
    encodings = ((it.name, it.root.getroottree().docinfo.encoding) for it in documents_in(file, members))
    text = "\n".join(members[name].decode(encoding or "utf-8", "replace") for name, encoding in encodings)
    return text.replace("\r\n", "\n").replace("\ufeff", "")


def _check(file: Path, entries: list[zipfile.ZipInfo]) -> None:
    if len(entries) > MAX_MEMBERS or sum(entry.file_size for entry in entries) > MAX_BYTES:
        most = f"{MAX_MEMBERS} files or {MAX_BYTES // 2**20} MiB"
        raise _refusal(file, f"this archive holds more than {most}; export it in parts")
    seen: set[str] = set()
    for entry in entries:
        name, path = entry.filename, PureWindowsPath(entry.filename)
        if path.anchor or ".." in path.parts:
            raise _refusal(file, f"{name} leads outside this archive; export it again")
        if name in seen:
            raise _refusal(file, f"this archive holds {name} twice; export it again")
        if name.lower().endswith(".reqifz"):
            raise _refusal(file, f"{name} is an archive within this one; unpack it")
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # the others unpack without bound
            raise _refusal(file, f"{name} is not packed with Deflate; pack it again as a plain ZIP")
        seen.add(name)


def _parsed(file: Path, name: str, content: bytes, before: int) -> etree._Element:
    what = "this" if name == file.name else name
    if content.startswith(b"PK"):
        raise _refusal(file, f"{what} is a ZIP archive; end its name in .reqifz")
    parser = etree.XMLParser(resolve_entities=False, load_dtd=False, no_network=True)
    try:
        root = etree.fromstring(content, parser)
    except etree.XMLSyntaxError as problem:
        message = f"{what} is not well-formed XML ({problem.msg}); export it again"
        raise _refusal(file, message, before + (problem.lineno or 1)) from None
    if root.getroottree().docinfo.doctype:
        raise _refusal(file, f"{what} has a DOCTYPE, whose entities are not read; export it without one", before + 1)
    if (found := etree.QName(root).localname) != "REQ-IF":
        raise _refusal(file, f"{what} starts with <{found}>, not <REQ-IF>; export it as ReqIF 1.0 or later", before + 1)
    return root


def _refusal(file: Path, message: str, line: int = 1) -> InputError:
    return InputError(error("bad-requirements", message, Location(str(file), line)))

"""Which files hold requirements, by their names."""

import os
import re
from contextlib import suppress
from pathlib import Path

from luncosim_core.coverage import IMPRINT
from luncosim_sysml import SUFFIXES

REQIF_ENDINGS = (".reqif", ".reqifz")
SHEET_ENDINGS = (".requirements.csv", ".requirements.xlsx")
ENDINGS = (*REQIF_ENDINGS, *SHEET_ENDINGS)
LOCK_PREFIX = "~$"  # Excel keeps such a file beside a workbook that is open

_IMPRINT_WITHIN = 4096  # bytes
_NEAR_SHEET = re.compile(
    r"(^|[._ -]+)(req[a-z]*m[a-z]*|reqs|reqts)([ _-]*\(?\d+\)?| - copy| copy)?\.(?P<kind>[a-z.]+)$"
)
_SHEET_KINDS = dict.fromkeys(("csv", "tsv", "csv.txt", "csv.csv"), "csv")
_SHEET_KINDS |= dict.fromkeys(("xlsx", "xls", "xlsm", "xlsb", "ods", "xlsx.xlsx"), "xlsx")
_TELLING_WORD = re.compile(rb"\b(id|text|shall|requirement|description)\b", re.IGNORECASE)
_NEAR_REQIF = re.compile(r"[._ -](req-?ifz?|reqfi|reqiff|reqf|rifz?)(\.(xml|zip|txt))?$|\.xml$")


def is_requirement_file(file: Path) -> bool:
    return file.name.endswith(ENDINGS)


def is_model_file(file: Path) -> bool:
    return file.suffix in SUFFIXES or is_requirement_file(file)


def is_report(file: Path) -> bool:
    """Whether `report` wrote it. Text says so at its start, and an archive in the comment at its end."""
    with file.open("rb") as stream:
        content = stream.read(_IMPRINT_WITHIN)
        if content.startswith(b"PK"):
            stream.seek(max(0, stream.seek(0, os.SEEK_END) - _IMPRINT_WITHIN))
            content = stream.read()
    return IMPRINT.encode() in content


def meant_name(file: Path) -> str:
    """The name under which it would be read, if it looks like requirements and has another."""
    name = file.name.lower()
    sheet, reqif = _NEAR_SHEET.search(name), _NEAR_REQIF.search(name)
    kind = _SHEET_KINDS.get(sheet["kind"], "") if sheet else ""
    with suppress(OSError):
        if not (kind or reqif) or file.is_symlink() or not file.is_file() or is_report(file):
            return ""
        with file.open("rb") as stream:
            start = stream.read(_IMPRINT_WITHIN).replace(b"\0", b"")
        if sheet and (kind == "xlsx" or (kind and _TELLING_WORD.search(start))):
            return f"{file.name[: sheet.start()] or 'mission'}.requirements.{kind}"
        if reqif and (start.startswith(b"PK") or re.search(rb"<(\w+:)?REQ-IF\b", start)):
            return file.name[: reqif.start()] + REQIF_ENDINGS[start.startswith(b"PK")]
    return ""

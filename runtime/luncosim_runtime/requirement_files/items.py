"""A row of a sheet or an object of a ReqIF file, and what the names of its columns or attributes mean."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

from msgspec import Struct

from luncosim_core.diagnostics import Diagnostic, Location

# Names as `folded` gives them. Where an item has several, the first counts.
ID = (
    *("requirementid", "reqid", "iepuid", "puid", "id", "uid", "identifier", "requirementidentifier"),
    *("objectidentifier", "objectid", "requirementnumber", "requirementno", "reqno", "key", "reqifforeignid"),
    "issuekey",
)
TEXT = (
    *("reqiftext", "requirementtext", "text", "objecttext", "primarytext", "shallstatement", "requirementstatement"),
    *("statement", "requirement", "requirementdescription", "description", "reqifdescription"),
)
HEADING = ("reqifchaptername", "objectheading", "heading")
TITLE = ("reqifname", "title", "name", "requirementtitle", "requirementname", "summary", *HEADING)
KIND: tuple[str, ...] = (
    "type",
    "objecttype",
    "ieobjecttype",
    "artifacttype",
    "itemtype",
    "issuetype",
    "kind",
    "requirementtype",
    "reqtype",
)
KIND += ("reqifcategory",)
METHOD = ("verificationmethod", "verificationmethods", "verification", "method", "verifmethod", "vmethod")
RESULT_PREFIX = "luncosim."  # of the attributes that `report` adds

UNCOUNTED_DEMAND = "a heading or a note says 'shall', but is not counted; make it a requirement if it is one"

_HEADING_KINDS = frozenset({"heading", "header", "chapter", "section", "title", "folder", "document"})
_NOTE_KINDS = frozenset({"information", "info", "informative", "informational", "note", "comment", "rationale"})
_NOTE_KINDS |= {"figure", "picture"}
_METHODS = {"test": "test", "analy": "analyze", "inspect": "inspect", "demo": "demo"}


class Link(Struct, frozen=True):
    """Each end is an id, or a ReqIF identifier."""

    kind: str  # derive, refine or trace
    label: str
    source: str
    target: str
    at: Location


class Item(Struct):
    id: str
    at: Location
    title: str
    text: str
    attributes: tuple[tuple[str, str], ...]  # all but the id, title and text
    is_requirement: bool = True
    identifier: str = ""  # of a ReqIF object
    parent: str = ""  # the id of the requirement that it is part of
    section: str = ""  # the headings above it
    sheet: str = ""  # of a workbook


class Contents(Struct, frozen=True):
    """Of one file."""

    items: Sequence[Item] = ()
    links: Sequence[Link] = ()
    problems: Sequence[Diagnostic] = ()


@lru_cache(maxsize=4096)
def folded(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def first_of(names: Sequence[str], values: Mapping[str, str]) -> str:
    """The first of those names that has a value."""
    return next((name for name in names if values.get(name)), "")


def role_of(values: Mapping[str, str], type_name: str = "") -> str:
    """`heading` or `note` if its type says so, `requirement` if it says that, and else nothing."""
    kinds = {folded(type_name).removesuffix("type"), *(folded(values[name]) for name in KIND if name in values)}
    if not kinds.isdisjoint(_HEADING_KINDS):
        return "heading"
    if not kinds.isdisjoint(_NOTE_KINDS) or values.get("isrequirement", "").casefold() in ("false", "no", "0"):
        return "note"
    return "requirement" if any(folded(values.get(name, "")) == "requirement" for name in KIND) else ""


def demands(text: str) -> bool:
    return bool(re.search(r"\bshall\b", text, re.IGNORECASE))


@lru_cache(maxsize=256)
def methods_in(text: str) -> tuple[str, ...]:
    """As SysML names them. A choice of methods asks for none in particular."""
    words = re.findall(r"[a-z]+", text.casefold().replace("n/a", ""))
    found = (name for word in words for stem, name in _METHODS.items() if word.startswith(stem) or word == stem[0])
    return () if "or" in words else tuple(dict.fromkeys(found))

"""Reads a ReqIF file's objects, their hierarchy and their relations."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from lxml.etree import _Element

from luncosim_core.diagnostics import Diagnostic, InputError, Location, error, warning
from luncosim_runtime.requirement_files import items
from luncosim_runtime.requirement_files.documents import Document, documents_in, members_of
from luncosim_runtime.requirement_files.items import Contents, Item, Link, first_of, folded
from luncosim_runtime.requirement_files.xhtml import plain_text

_CODE = "bad-requirements"
_KINDS = ("STRING", "XHTML", "ENUMERATION", "INTEGER", "REAL", "BOOLEAN", "DATE")
_NAMED = ("ENUM-VALUE", "SPEC-OBJECT-TYPE", "SPEC-RELATION-TYPE", *(f"ATTRIBUTE-DEFINITION-{it}" for it in _KINDS))
_Value = tuple[str, str, bool]  # an attribute's name, its value, and whether that is free text


def read_reqif(file: Path) -> Contents:
    return _Reader(list(documents_in(file, members_of(file)))).contents()


class _Reader:
    def __init__(self, documents: Sequence[Document]) -> None:
        self._documents = documents
        self._names: dict[str, str] = {}
        self._defaults: dict[str, dict[str, _Value]] = {}  # by object type, then by definition
        self._items: dict[str, Item] = {}
        self._headings: set[str] = set()
        self._numbered: set[str] = set()  # those whose id is only a number within their module
        self._placed: dict[str, None] = {}
        self._parents: dict[str, str] = {}
        self._doubts: dict[str, list[Location]] = {}

    def contents(self) -> Contents:
        for document in self._documents:
            named = document.root.iter(*(document.ns + tag for tag in _NAMED))
            self._names |= {it.get("IDENTIFIER", ""): it.get("LONG-NAME", "").strip() for it in named}
        for document, kind in self._all("SPEC-OBJECT-TYPE"):
            defaults = kind.iter(f"{document.ns}DEFAULT-VALUE")
            self._defaults[kind.get("IDENTIFIER", "")] = self._values(document, (it for d in defaults for it in d))
        for document, element in self._all("SPEC-OBJECT"):
            self._add(document, element)
        for document, specification in self._all("SPECIFICATION"):
            own = self._values(document, specification.iterfind(f"{document.ns}VALUES/*")).values()
            prefix = next((text for name, text, _ in own if folded(name) == "reqifprefix"), "")
            self._place(document, specification, "", "", prefix)
        self._tell_apart()
        for child, parent in self._parents.items():
            self._items[child].parent = self._items[parent].id
        links = [self._link(document, relation) for document, relation in self._all("SPEC-RELATION")]
        return Contents([self._items[it] for it in self._placed | self._items], links, list(self._warnings()))

    def _all(self, tag: str) -> Iterator[tuple[Document, _Element]]:
        return ((document, it) for document in self._documents for it in document.root.iter(document.ns + tag))

    def _values(self, document: Document, values: Iterator[_Element]) -> dict[str, _Value]:
        found, start = {}, len(document.ns)
        for value in values:
            if not isinstance(value.tag, str):
                continue
            definition, text = "", value.get("THE-VALUE", "").strip()
            for part in value:
                tag = part.tag[start:] if isinstance(part.tag, str) else ""
                if tag == "DEFINITION":
                    definition = _reference(part)
                elif tag == "THE-VALUE":
                    text = plain_text(part)
                elif tag == "VALUES":
                    chosen = ((it.text or "").strip() for it in part.iterchildren("{*}*"))
                    text = ", ".join(sorted(self._names.get(it) or it for it in chosen))
            name = self._names.get(definition) or definition
            if not name.startswith(items.RESULT_PREFIX):
                found[definition] = name, text, value.tag.endswith(("STRING", "XHTML"))
        return found

    def _add(self, document: Document, element: _Element) -> None:
        identifier, at = element.get("IDENTIFIER", "").strip(), document.at(element)
        if not identifier:
            raise InputError(error(_CODE, "this object has no IDENTIFIER; export the file again", at))
        kind = _end(document, element, "TYPE")
        own = self._values(document, (it for each in element.iterchildren(f"{document.ns}VALUES") for it in each))
        given = [it for it in (self._defaults.get(kind, {}) | own).values() if it[1]]
        values = {folded(name): text for name, text, _ in given}
        keys = id_key, text_key, title_key = [first_of(it, values) for it in (items.ID, items.TEXT, items.TITLE)]
        text, title = values.get(text_key, ""), values.get(title_key) or element.get("LONG-NAME", "")
        role = items.role_of(values, self._names.get(kind, ""))
        if not role and not text and first_of(items.HEADING, values):
            role = "heading"
        is_deleted = values.get("reqifforeigndeleted") in ("true", "1")
        is_requirement = role in ("", "requirement") and not is_deleted
        if not is_requirement and not is_deleted and items.demands(f"{title} {text}"):
            self._doubt(items.UNCOUNTED_DEMAND, at)
        if is_requirement and not text:
            # Whichever attribute holds the statement, a change to it must be seen.
            free = (it for name, it, is_text in given if is_text and not folded(name).startswith("reqif"))
            said = sorted({*free, element.get("DESC", "").strip()} - {"", values.get(id_key), title})
            text = "\n".join(said) or title
            if said:
                self._doubt("a requirement has no ReqIF.Text, so its other texts stand for that; export one", at)
        attributes = tuple((name, it) for name, it, _ in given if folded(name) not in keys)
        item = Item(values.get(id_key, identifier), at, title, text, attributes, is_requirement, identifier)
        if id_key == "reqifforeignid" and item.id.isdecimal():
            if prefix := values.get("reqifprefix"):
                item.id = prefix + item.id
            else:
                self._numbered.add(identifier)
        first = self._items.setdefault(identifier, item)
        if (first.id, first.text, first.is_requirement) != (item.id, item.text, item.is_requirement):
            raise InputError(error(_CODE, f"{identifier} is also the object at {first.at}; export the file again", at))
        if role == "heading":
            self._headings.add(identifier)

    def _place(self, document: Document, node: _Element, parent: str, section: str, prefix: str) -> None:
        for children in node.iterchildren(f"{document.ns}CHILDREN"):
            for child in children.iterchildren(f"{document.ns}SPEC-HIERARCHY"):
                key, inner, within = _end(document, child, "OBJECT"), parent, section
                if not (item := self._items.get(key)):
                    message = "the outline lists an object that is not in the file; export the file again with it"
                    self._doubt(message, document.at(child))
                elif key in self._headings:
                    within = " / ".join(filter(None, (section, item.title or item.text)))
                elif item.is_requirement:
                    if key not in self._placed:
                        self._placed[key], item.section = None, section
                        item.id = prefix * (key in self._numbered) + item.id
                    if parent and parent != key and self._parents.setdefault(key, parent) != parent:
                        message = f"{item.id} is under two requirements; keep it under one, and link it to the other"
                        raise InputError(error(_CODE, message, document.at(child)))
                    inner = key
                elif parent:
                    self._parents.setdefault(key, parent)
                self._place(document, child, inner, within, prefix)

    def _tell_apart(self) -> None:
        """Modules that have no prefix number their objects alike. Neither may answer to the number."""
        counted = [item for item in self._items.values() if item.is_requirement]
        uses = Counter(item.id for item in counted)
        for item in (item for item in counted if uses[item.id] > 1):
            self._doubt("an id is repeated, so its objects go by their ReqIF identifiers; give each its own", item.at)
            item.attributes += (("Repeated id", item.id),)
            item.id = item.identifier

    def _link(self, document: Document, relation: _Element) -> Link:
        source, target, kind = (_end(document, relation, tag) for tag in ("SOURCE", "TARGET", "TYPE"))
        return Link("trace", self._names.get(kind, ""), source, target, document.at(relation))

    def _doubt(self, message: str, at: Location) -> None:
        self._doubts.setdefault(message, []).append(at)

    def _warnings(self) -> Iterator[Diagnostic]:
        for message, (first, *others) in self._doubts.items():
            yield warning(_CODE, message + f" ({len(others)} more like it)" * bool(others), first)


def _end(document: Document, element: _Element, tag: str) -> str:
    return next(map(_reference, element.iterchildren(document.ns + tag)), "")


def _reference(holder: _Element) -> str:
    for child in holder:
        if isinstance(child.tag, str):
            return (child.text or "").strip()
    return ""

"""Writes results into the team's own ReqIF documents. It only adds to them, so they lose nothing."""

import hashlib
import io
import re
import zipfile
from collections import Counter
from collections.abc import Mapping, Sequence
from copy import deepcopy
from pathlib import Path

from lxml import etree
from lxml.etree import _Element

from luncosim_core.coverage import CAVEAT, IMPRINT
from luncosim_core.diagnostics import InputError, Location, error
from luncosim_core.text import printable
from luncosim_runtime.requirement_files.documents import documents_in, members_of
from luncosim_runtime.requirement_files.items import RESULT_PREFIX
from luncosim_runtime.requirement_files.names import REQIF_ENDINGS
from luncosim_sysml import Catalog, Element
from luncosim_sysml.links import TraceLink

Results = Mapping[Element, Mapping[str, str]]  # for each counted requirement, the attributes to add

_NAMESPACE = "http://www.omg.org/spec/ReqIF/20110401/reqif.xsd"
_SECTIONS = ("DATATYPES", "SPEC-TYPES", "SPEC-OBJECTS", "SPEC-RELATIONS", "SPECIFICATIONS", "SPEC-RELATION-GROUPS")
_OTHERS = "other-requirements.reqif"
_RELATIONS = {"derive": "Derived from", "refine": "Refines", "trace": "Traces to"}
_RELATIONS |= {"satisfy": "Satisfies", "not satisfy": "Does not satisfy"}
_LONGEST = 32_000


def reqif_with(
    results: Results,
    catalog: Catalog,
    links: Sequence[TraceLink],
    files: Sequence[Path],
    title: str,
    now: str,
    as_archive: bool,
) -> bytes:
    """`files` are the model's. What came from SysML or a sheet gets a specification of its own.

    `links` are between counted requirements.
    """
    sources = {file: members_of(file) for file in files if file.suffix in REQIF_ENDINGS}
    names = [name for members in sources.values() for name in members]
    if len(names) > 1 and not as_archive:
        message = f"the requirements came in {len(names)} files, which one .reqif cannot keep; write a .reqifz"
        raise InputError(error("bad-option", message, Location(str(next(iter(sources))))))
    are_distinct = len({*names, _OTHERS}) > len(names)
    own = {(it.at.file, it.imported.identifier): it for it in results if it.imported and it.imported.identifier}
    content: dict[str, bytes] = {}
    editors: dict[str, _Editor] = {}
    for number, (file, members) in enumerate(sources.items(), 1):
        folder = "" if are_distinct else f"{number}-{file.stem}/"
        content |= {folder + name: member for name, member in members.items()}
        for document in documents_in(file, members):
            editors[folder + document.name] = editor = _Editor(document.root, now)
            for node in list(document.root.iter(f"{document.ns}SPEC-OBJECT")):
                found = own.get((str(file), node.get("IDENTIFIER", "").strip()))
                editor.annotate(node, results[found] if found else {})
    placed, identifiers = set(own.values()), dict[Element, str]()
    if (others := [it for it in results if it not in placed]) or not editors:
        if as_archive or not editors:
            editors[_OTHERS] = _Editor(_new_document(title, now), now)
        identifiers = list(editors.values())[-1].specify(title, {it: catalog.text(it) for it in others}, results)
    identifiers |= {element: identifier for (_, identifier), element in own.items()}
    for link in (it for it in links if Path(it.at.file) not in sources):
        list(editors.values())[-1].relate(_RELATIONS[link.kind], identifiers[link.source], identifiers[link.target])
    content |= {name: editor.encoded() for name, editor in editors.items()}
    return _archive(content) if as_archive else next(iter(content.values()))


class _Editor:
    def __init__(self, root: _Element, now: str) -> None:
        self._root, self._now, self._ns = root, now, root.tag.removesuffix("REQ-IF")
        self._known = {it.get("IDENTIFIER", ""): it for it in root.iterfind(".//*[@IDENTIFIER]")}
        self._content = self._child(self._child(root, "CORE-CONTENT", ("TOOL-EXTENSIONS",)), "REQ-IF-CONTENT")
        header = root.find(f"{self._ns}THE-HEADER/*")
        self._seed = "" if header is None else header.get("IDENTIFIER", "")
        self._templates: dict[tuple[str, str], _Element] = {}
        definitions = root.iter(f"{self._ns}ATTRIBUTE-DEFINITION-STRING")
        self._earlier = {
            (next(it.iterancestors(f"{self._ns}SPEC-OBJECT-TYPE"), it).get("IDENTIFIER", ""), name): it
            for it in definitions
            if (name := it.get("LONG-NAME", "")).startswith(RESULT_PREFIX)
        }
        self._outdated = {it.get("IDENTIFIER") for it in self._earlier.values()}

    def annotate(self, node: _Element, results: Mapping[str, str]) -> None:
        """In place of any earlier results that came back with an export."""
        for value in node.findall(f"{self._ns}VALUES/*") if self._outdated else ():
            if (value.findtext(f"{self._ns}DEFINITION/*") or "").strip() in self._outdated:
                self._child(node, "VALUES").remove(value)
        self._give(node, {RESULT_PREFIX + name: text for name, text in results.items()})

    def specify(self, title: str, texts: Mapping[Element, str], results: Results) -> dict[Element, str]:
        """Gives the identifier of each."""
        kind = self._made(self._section("SPEC-TYPES"), "SPEC-OBJECT-TYPE", "Requirement")
        outline_kind = self._made(self._section("SPEC-TYPES"), "SPECIFICATION-TYPE", "Requirements")
        outline = self._made(self._section("SPECIFICATIONS"), "SPECIFICATION", title)
        self._refer(outline, "TYPE", outline_kind)
        objects, places = self._section("SPEC-OBJECTS"), dict[Element, _Element]()
        uses, identifiers = Counter[str](), dict[Element, str]()
        for element, text in texts.items():
            uses[element.id] += 1  # SysML may repeat an id
            key = element.id, str(uses[element.id])
            node = self._made(objects, "SPEC-OBJECT", "", *key)
            self._refer(node, "TYPE", kind)
            stated = {"ReqIF.ForeignID": element.id, "ReqIF.Text": text}
            stated["ReqIF.Name"] = element.imported.title if element.imported else element.label
            self._give(node, dict(element.imported.attributes if element.imported else ()) | stated)
            self.annotate(node, results[element])
            parent = next((places[it] for it in element.scopes() if it in places), outline)
            places[element] = self._made(self._child(parent, "CHILDREN"), "SPEC-HIERARCHY", "", *key)
            self._refer(places[element], "OBJECT", node)
            identifiers[element] = node.get("IDENTIFIER", "")
        return identifiers

    def relate(self, name: str, source: str, target: str) -> None:
        """Either end may be in another document of the archive."""
        relation = self._made(self._section("SPEC-RELATIONS"), "SPEC-RELATION", "", name, source, target)
        self._refer(relation, "TYPE", self._made(self._section("SPEC-TYPES"), "SPEC-RELATION-TYPE", name))
        for role, end in (("SOURCE", source), ("TARGET", target)):
            self._child(self._child(relation, role), "SPEC-OBJECT-REF").text = end

    def encoded(self) -> bytes:
        if not any(IMPRINT in (it.text or "") for it in self._root.itersiblings(preceding=True)):
            [self._root, *self._root.itersiblings(preceding=True)][-1].addprevious(etree.Comment(f" {IMPRINT} "))
        return bytes(etree.tostring(self._root.getroottree(), encoding="UTF-8", xml_declaration=True)) + b"\n"

    def _give(self, node: _Element, values: Mapping[str, str]) -> None:
        if not values:
            return
        kind, holder = (node.findtext(f"{self._ns}TYPE/*") or "").strip(), self._child(node, "VALUES")
        for name, text in values.items():
            if text:
                if (kind, name) not in self._templates:
                    self._templates[kind, name] = template = etree.Element(f"{self._ns}ATTRIBUTE-VALUE-STRING")
                    self._refer(template, "DEFINITION", self._definition(kind, name))
                holder.append(value := deepcopy(self._templates[kind, name]))
                value.set("THE-VALUE", _xml_text(text))
                value.tail = "\n"

    def _definition(self, kind: str, name: str) -> _Element:
        if (kind, name) in self._earlier:
            return self._earlier[kind, name]
        if kind not in self._known:  # an export may leave out the types of its objects
            self._known[kind] = self._made(self._section("SPEC-TYPES"), "SPEC-OBJECT-TYPE", "", kind)
            self._known[kind].set("IDENTIFIER", kind or self._identifier("untyped"))
        datatype = self._made(self._section("DATATYPES"), "DATATYPE-DEFINITION-STRING", f"{RESULT_PREFIX}Text")
        datatype.set("MAX-LENGTH", str(_LONGEST))
        holder = self._child(self._known[kind], "SPEC-ATTRIBUTES")
        definition = self._made(holder, "ATTRIBUTE-DEFINITION-STRING", name, kind)
        if name == f"{RESULT_PREFIX}Status":
            definition.set("DESC", CAVEAT)
        self._refer(definition, "TYPE", datatype)
        return definition

    def _made(self, parent: _Element, tag: str, name: str, *key: str) -> _Element:
        """The same name and key give the same identifier, so that a tool updates what it imported before."""
        identifier = self._identifier(tag, name, *key)
        if identifier not in self._known:
            given = {"IDENTIFIER": identifier, "LAST-CHANGE": self._now}
            self._known[identifier] = made = etree.SubElement(parent, self._ns + tag, given)
            made.tail = "\n"
            if name:
                made.set("LONG-NAME", _xml_text(name))
        return self._known[identifier]

    def _identifier(self, *key: str) -> str:
        return _identifier(self._seed, *key)

    def _refer(self, node: _Element, role: str, target: _Element) -> None:
        self._child(self._child(node, role), f"{etree.QName(target).localname}-REF").text = target.get("IDENTIFIER")

    def _section(self, tag: str) -> _Element:
        return self._child(self._content, tag, _SECTIONS[_SECTIONS.index(tag) + 1 :])

    def _child(self, parent: _Element, tag: str, later: Sequence[str] = ()) -> _Element:
        """Made if there is none, before those that the schema puts later."""
        if (found := next(parent.iterchildren(self._ns + tag), None)) is None:
            found = etree.SubElement(parent, self._ns + tag)
            for following in list(parent.iterchildren(*(self._ns + it for it in later)))[:1] if later else ():
                following.addprevious(found)
        return found


def _identifier(*key: str) -> str:
    return "luncosim-" + hashlib.sha256(repr(key).encode()).hexdigest()[:24]


def _xml_text(text: str) -> str:
    return re.sub("[\ufffe\uffff]", "\ufffd", printable(text))


def _new_document(title: str, now: str) -> _Element:
    root = etree.fromstring(f'<REQ-IF xmlns="{_NAMESPACE}"><THE-HEADER><REQ-IF-HEADER/></THE-HEADER></REQ-IF>')
    header = root[0][0]
    header.set("IDENTIFIER", _identifier(title))
    facts = {"CREATION-TIME": now, "REQ-IF-TOOL-ID": "luncosim-tui", "REQ-IF-VERSION": "1.0"}
    for tag, text in (facts | {"SOURCE-TOOL-ID": "luncosim-tui", "TITLE": title}).items():
        etree.SubElement(header, f"{{{_NAMESPACE}}}{tag}").text = _xml_text(text)
    return root


def _archive(content: Mapping[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.comment = IMPRINT.encode()
        for name, member in content.items():
            archive.writestr(name, member)
    return buffer.getvalue()

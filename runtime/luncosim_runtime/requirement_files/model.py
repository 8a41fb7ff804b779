"""One model from SysML files, ReqIF files and sheets."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path

from luncosim_core.dates import is_date
from luncosim_core.diagnostics import Diagnostic, InputError, Location, error, warning
from luncosim_runtime.requirement_files import items
from luncosim_runtime.requirement_files.items import Contents, Item, Link, folded
from luncosim_runtime.requirement_files.names import REQIF_ENDINGS, is_report, is_requirement_file
from luncosim_runtime.tables.notes import Notes, cannot_matter, has_figure, quantity_in, unit_in
from luncosim_runtime.tables.numerals import readings
from luncosim_sysml import SUFFIXES, Element, Model, Reference, parse_file
from luncosim_sysml.elements import Imported
from luncosim_sysml.model import model_of
from luncosim_sysml.requirements import MAX_NESTING, declares_requirement

_CODE = "bad-requirements"
_MOST_PROBLEMS = 100
_READ_ELSEWHERE = frozenset((*items.ID, *items.TEXT, *items.TITLE))
_CHOICES = frozenset((*items.KIND, *items.METHOD))
_MAY_BE_LIMITS = ("level", "reference", "ref", "source")
_COMPARISON = re.compile(r"[<>≤≥=±] ?[-+−]?\.?\d")


def load_sources(files: Iterable[Path], notes: tuple[str, ...] = ()) -> tuple[Model, list[Diagnostic]]:
    """As `load_model`, but with warnings among the problems. The model has a root for each file that was used."""
    files = list(files)
    parsed = [parse_file(file) for file in files if file.suffix in SUFFIXES]
    if not (others := [file for file in files if is_requirement_file(file)]):
        return model_of(parsed)
    read = [(file, *_read(file)) for file in others]
    asides = [it for _, contents, is_output in read for it in contents.items if not (it.is_requirement or is_output)]
    builder = _Builder([root for root, _ in parsed], Notes(notes), asides)
    for file, contents, is_output in sorted(read, key=lambda each: each[2]):
        if not (is_output and builder.sets_aside(file, contents)):
            builder.add(file, contents)
    roots = builder.finished()
    model, problems = model_of([*parsed, *((root, []) for root in roots)])
    return model, problems + sorted(builder.problems, key=lambda it: it.severity)[:_MOST_PROBLEMS]


def source_text(file: Path) -> str:
    """A workbook or an archive as text, in which a requirement's line is its own."""
    if file.suffix in REQIF_ENDINGS:
        from luncosim_runtime.requirement_files import documents

        return documents.source_text(file)
    from luncosim_runtime.requirement_files import sheet

    return sheet.source_text(file)


def _read(file: Path) -> tuple[Contents, bool]:
    """With whether `report` wrote it."""
    try:
        if file.suffix in REQIF_ENDINGS:
            from luncosim_runtime.requirement_files.reqif import read_reqif

            return read_reqif(file), is_report(file)
        from luncosim_runtime.requirement_files.sheet import read_sheet

        return read_sheet(file), False
    except InputError as problem:
        return Contents(problems=problem.diagnostics), False


class _Builder:
    def __init__(self, sysml: Sequence[Element], notes: Notes, asides: Iterable[Item]) -> None:
        """`asides` are no requirements, but their figures count for the one that they are under."""
        self._notes = notes
        self._asides: dict[str, list[Item]] = {}
        for it in asides:
            self._asides.setdefault(it.parent, []).append(it)
        self.problems: list[Diagnostic] = []
        self._by_id = {it.id: it for root in sysml for it in root.walk() if declares_requirement(it)}
        self._by_identifier: dict[str, Element] = {}
        self._made: dict[Element, tuple[Item, Element]] = {}  # each with its file's root
        self._files: dict[Element, Contents] = {}

    def sets_aside(self, file: Path, report: Contents) -> bool:
        """A report repeats the Twin's requirements. One that shares none with it is a source like any other."""
        own = [item for item in report.items if item.is_requirement]
        lacking = [item for item in own if item.id not in self._by_id]
        if len(lacking) == len(own):
            return False
        if lacking:
            message = f"this is an earlier report, so it is not read, but no other file has {lacking[0].id}"
            self.problems.append(warning(_CODE, f"{message}; write it again, or move it", lacking[0].at))
        return True

    def add(self, file: Path, contents: Contents) -> None:
        root = Element("file", Location(str(file), 1))
        self._files[root] = contents
        self.problems += contents.problems
        counted = [item for item in contents.items if item.is_requirement]
        if not counted and not contents.problems:
            self.problems.append(warning(_CODE, "this file holds no requirement; add one, or remove it", root.at))
        for item in counted:
            imported = _imported(item, self._notes, self._asides.get(item.id, ()))
            element = Element("requirement", item.at, short_name=item.id, doc=item.text, imported=imported)
            if (first := self._by_id.setdefault(item.id, element)) is not element:
                sheet = self._made[first][0].sheet if first in self._made else ""
                where = f"{first.at}" + f" in sheet {sheet}" * bool(sheet)
                message = f"{item.id} is also the id at {where}; rename one, or keep only the newer file"
                self.problems.append(_refusal(item, message, "duplicate-id"))
                continue
            self._made[element] = item, root
            if item.identifier:
                self._by_identifier[item.identifier] = element

    def finished(self) -> list[Element]:
        parents = dict(self._parents())
        for element in list(parents):
            chain = [element]
            while chain[-1] in parents and len(chain) <= MAX_NESTING:
                chain.append(parents[chain[-1]])
            if chain[-1] in parents:
                what = "is its own ancestor" if element in chain[1:] else f"has over {MAX_NESTING} ancestors"
                self.problems.append(error(_CODE, f"{element.id} {what}; correct its parent", element.at))
                del parents[element]
        for element, (_, root) in self._made.items():
            if element in parents:  # SysML names it by its id alone, wherever the next export puts it
                root.add(Element("alias", element.at, element.id, references=(Reference((element,), element.at),)))
            else:
                root.add(element)
        # By id, so that an export in another order changes no parent's fingerprint.
        for element in sorted(parents, key=lambda it: _natural(it.id)):
            parents[element].add(element)
        for root, contents in self._files.items():
            self._link(root, contents)
        return list(self._files)

    def _parents(self) -> Iterator[tuple[Element, Element]]:
        headings = {it.id for each in self._files.values() for it in each.items if not it.is_requirement}
        for element, (item, _) in self._made.items():
            if (parent := self._by_id.get(item.parent)) and parent in self._made:
                yield element, parent
            elif parent:
                message = f"{item.parent} is in SysML; name it under 'Derived from', or 'require' {item.id} in it"
                self.problems.append(_refusal(item, message))
            elif item.parent and item.parent not in headings:
                message = f"the parent of {item.id}, {item.parent}, is no requirement's id; correct it"
                self.problems.append(_refusal(item, f"{message}, or name it under 'Derived from'"))

    def _link(self, root: Element, contents: Contents) -> None:
        uncounted = {it.identifier or it.id: it for it in contents.items if not it.is_requirement}
        own = {it.identifier: self._by_id[it.id] for it in contents.items if it.identifier and it.is_requirement}
        for link in contents.links:
            source, target = (self._end(name, link, own, uncounted) for name in (link.source, link.target))
            root.add(Element("trace", link.at, role=link.kind, doc=link.label, sources=(source,), targets=(target,)))

    def _end(self, name: str, link: Link, own: Mapping[str, Element], uncounted: Mapping[str, Item]) -> Reference:
        found = own.get(name) or self._by_identifier.get(name) or self._by_id.get(name)
        if not found and (item := uncounted.get(name)):
            found = Element("comment", item.at, item.title or item.id)
        return Reference((found or (name,),), link.at)


def _refusal(item: Item, message: str, code: str = _CODE) -> Diagnostic:
    return error(code, f"sheet {item.sheet}: " * bool(item.sheet) + message, item.at)


def _imported(item: Item, notes: Notes, asides: Iterable[Item]) -> Imported:
    rows = (item.attributes, *_table_rows(item.text))
    terms = tuple(_terms(row, notes) for row in rows)
    others = (_terms(it.attributes, notes) for it in asides)
    terms += (beside := tuple(row for row in others if any(has_figure(text) for _, text in row)))
    methods = (it for name, text in item.attributes if folded(name) in items.METHOD for it in items.methods_in(text))
    return Imported(
        item.title, item.section, item.attributes, terms, tuple(methods), item.identifier, notes.names, sum(beside, ())
    )


def _terms(row: Sequence[tuple[str, str]], notes: Notes) -> tuple[tuple[str, str], ...]:
    """A number under a heading such as Level is one if it stands before the row's unit, or if no other needs that."""
    terms = {it for it in row if _is_term(*it, notes)}
    units = [at for at, (name, text) in enumerate(row) if re.search(r"(?i)unit|uom", name) and unit_in(text)]
    is_spare = units and not any(has_figure(text) and not unit_in(text) for _, text in terms)
    for at, (name, text) in enumerate(row):
        if folded(name) in _MAY_BE_LIMITS and name not in notes and readings(text) and (is_spare or at + 1 in units):
            terms.add((name, text))
    return tuple(it for it in row if it in terms)


def _is_term(name: str, text: str, notes: Notes) -> bool:
    if folded(name) in _CHOICES:
        return name not in notes and bool(quantity_in(text) or _COMPARISON.search(text))
    return not (folded(name) in _READ_ELSEWHERE or name in notes or cannot_matter(name, text) or is_date(text))


def _table_rows(text: str) -> Iterator[Sequence[tuple[str, str]]]:
    """Of the tables in a formatted text. A table's first row heads it, unless that has figures too."""
    for is_table, lines in groupby(text.split("\n"), lambda it: " | " in it):
        rows = [[cell.strip() for cell in line.split("|")] for line in lines] if is_table else []
        headings = rows.pop(0) if rows and not any(map(has_figure, rows[0])) else []
        for row in rows:
            names = [*headings, *(f"{row[0]} {at or ''}".strip() for at in range(len(row)))]
            yield [(name, cell) for name, cell in zip(names, row, strict=False) if cell]


def _natural(name: str) -> list[tuple[int, str]]:
    """So that R-9 comes before R-10."""
    return [(len(part) * (index % 2), part) for index, part in enumerate(re.split(r"(\d+)", name))]

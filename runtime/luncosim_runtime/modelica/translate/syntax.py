"""A Modelica file's classes, declarations and modifiers. rumoca offers no syntax tree, and has checked the syntax.

Equations and annotations are passed over. Offsets count bytes, as rumoca's do, so a text here is UTF-8 read as Latin-1.
"""

import re
from dataclasses import dataclass, field, replace

_TOKEN = re.compile(
    r"""//[^\n]*|/\*.*?\*/|("[^"\\]*(?:\\.[^"\\]*)*"|'(?:[^'\\]|\\.)*'"""
    r"""|[A-Za-z_]\w*|\d+\.?\d*(?:[eE][-+]?\d+)?|[:<>=]=|[!-~])""",
    re.DOTALL | re.ASCII,
)
_KINDS = {"class", "model", "record", "block", "connector", "type", "package", "function", "operator"}
_PREFIXES = {"redeclare", "final", "inner", "outer", "replaceable", "each", "encapsulated", "partial", "expandable"}
_PREFIXES |= {"pure", "impure", "flow", "stream", "discrete", "parameter", "constant", "input", "output"}
_SECTIONS = {"equation", "algorithm", "initial", "external"}
_BLOCKS = {"if", "for", "when", "while"}
_OPENERS, _CLOSERS = {"(", "[", "{"}, {")", "]", "}"}


class UnreadableError(Exception):
    """With the offset."""


@dataclass(frozen=True)
class Value:
    start: int
    end: int
    words: tuple[str, ...]


@dataclass(frozen=True)
class Modification:
    start: int  # where it would be, if it is empty
    end: int
    arguments: "tuple[Argument, ...]" = ()
    value: Value | None = None


@dataclass(frozen=True)
class Argument:
    name: tuple[str, ...]
    prefixes: frozenset[str]
    modification: Modification
    start: int
    end: int
    element: "Component | Class | None" = None  # what it redeclares


@dataclass(frozen=True)
class Component:
    name: str
    type: tuple[str, ...]
    prefixes: frozenset[str]
    modification: Modification
    constraint: Modification | None
    is_array: bool
    is_conditional: bool
    start: int  # of its statement


@dataclass(eq=False)
class Class:
    name: str
    prefixes: frozenset[str]  # with its kind
    source: int
    parent: "Class | None"
    within: tuple[str, ...] = ()
    bases: list[tuple[tuple[str, ...], Modification]] = field(default_factory=list)
    components: list[Component] = field(default_factory=list)
    classes: "dict[str, Class]" = field(default_factory=dict)
    imports: dict[str, tuple[str, ...]] = field(default_factory=dict)
    wildcards: list[tuple[str, ...]] = field(default_factory=list)
    protected: set[str] = field(default_factory=set)
    constraint: Modification | None = None
    is_short: bool = False
    is_array: bool = False


@dataclass(frozen=True)
class File:
    text: str
    classes: tuple[Class, ...]
    every_class: tuple[Class, ...]  # nested ones too


def parse(content: bytes, source: int) -> File:
    text = content.decode("latin-1")
    parser = _Parser(text, source)
    return File(text, tuple(parser.file()), tuple(parser.classes))


class _Parser:
    def __init__(self, text: str, source: int) -> None:
        tokens = [found for found in _TOKEN.finditer(text) if found[1]]
        self._words, self._starts = [it[0] for it in tokens], [*(it.start() for it in tokens), len(text)]
        self._at, self._source = 0, source
        self.classes: list[Class] = []

    @property
    def _next(self) -> str:
        if self._at >= len(self._words):
            raise UnreadableError(self._starts[-1])
        return self._words[self._at]

    @property
    def _end(self) -> int:
        """Of the last word taken."""
        return self._starts[self._at - 1] + len(self._words[self._at - 1])

    def _take(self) -> str:
        word = self._next
        self._at += 1
        return word

    def _took(self, *words: str) -> bool:
        is_next = self._next in words
        self._at += is_next
        return is_next

    def _expect(self, word: str) -> None:
        if not self._took(word):
            raise UnreadableError(self._starts[self._at])

    def _brackets(self, opener: str) -> bool:
        if is_there := self._took(opener):
            depth = 1
            while depth:
                word = self._take()
                depth += (word in _OPENERS) - (word in _CLOSERS)
        return is_there

    def _name(self) -> tuple[str, ...]:
        """A global name starts with an empty part."""
        parts = ["" if self._next == "." else self._take()]
        while self._took("."):
            parts.append("" if self._next == "{" else self._take())
        return tuple(parts)

    def _prefixes(self) -> frozenset[str]:
        found = set()
        while self._next in _PREFIXES or self._next in _KINDS:
            found.add(self._take())
        return frozenset(found)

    def _comment(self) -> None:
        while self._next.startswith('"') or self._next == "+":
            self._take()
        if self._took("annotation"):
            self._brackets("(")

    def file(self) -> list[Class]:
        within: tuple[str, ...] = ()
        found = []
        if self._words and self._took("within"):
            within = () if self._next == ";" else self._name()
            self._expect(";")
        while self._at < len(self._words):
            found.append(self._class(self._prefixes(), None))
            found[-1].within = within
            self._expect(";")
        return found

    def _class(self, prefixes: frozenset[str], parent: Class | None) -> Class:
        extends_itself = self._took("extends")
        made = Class(self._take(), prefixes, self._source, parent)
        self.classes.append(made)
        if self._took("="):
            made.is_short = True
            made.prefixes |= self._prefixes()
            base = self._name()
            made.is_array = self._brackets("[")
            if base in (("enumeration",), ("der",)):
                self._brackets("(")
            made.bases.append((base, self._modification(made)))
            self._comment()
        else:
            if extends_itself:  # a base with no name is one that cannot be looked up
                made.bases.append((("",), self._modification(made)))
            while self._next.startswith('"') or self._next == "+":
                self._take()
            self._composition(made)
        made.constraint = self._constraint(made) if parent else None
        return made

    def _composition(self, owner: Class) -> None:
        is_protected = False
        while not self._took("end"):
            if self._next in ("public", "protected"):
                is_protected = self._take() == "protected"
            elif self._next in _SECTIONS:
                self._statements()
            else:
                count = len(owner.components)
                self._element(owner)
                self._expect(";")
                owner.protected.update(it.name for it in owner.components[count:] if is_protected)
        self._take()

    def _statements(self) -> None:
        while self._next not in ("public", "protected"):
            if self._next == "end" and self._words[self._at + 1] not in _BLOCKS:
                return
            if not self._brackets("["):  # where `end` is a size
                self._take()

    def _element(self, owner: Class) -> None:
        start = self._starts[self._at]
        if self._took("import"):
            self._import(owner)
        elif self._took("extends"):
            owner.bases.append((self._name(), self._modification(owner)))
        elif self._next != "annotation":
            if (prefixes := self._prefixes()) & _KINDS:
                made = self._class(prefixes, owner)
                owner.classes[made.name] = made
            else:
                owner.components += self._components(prefixes, owner, start, is_list=True)
        self._comment()

    def _import(self, owner: Class) -> None:
        name = self._name()
        if self._took("="):
            owner.imports[name[0]] = self._name()
        elif name[-1] == "*":
            owner.wildcards.append(name[:-1])
        elif self._took("{"):
            while (word := self._take()) != "}":
                owner.imports[word] = (*name[:-1], word)
        else:
            owner.imports[name[-1]] = name

    def _components(self, prefixes: frozenset[str], owner: Class, start: int, is_list: bool) -> list[Component]:
        kind, are_arrays = self._name(), self._brackets("[")
        found: list[Component] = []
        while not found or (is_list and self._took(",")):
            name, is_array = self._take(), self._brackets("[") or are_arrays
            modification = self._modification(owner)
            if is_conditional := self._took("if"):
                self._value()
            self._comment()
            found.append(Component(name, kind, prefixes, modification, None, is_array, is_conditional, start))
        constraint = self._constraint(owner)
        return [replace(it, constraint=constraint) for it in found]

    def _constraint(self, owner: Class) -> Modification | None:
        if not self._took("constrainedby"):
            return None
        self._name()
        modification = self._modification(owner)
        self._comment()
        return modification

    def _modification(self, owner: Class) -> Modification:
        start, arguments = self._end, []
        if self._took("("):
            while not self._took(")"):
                arguments.append(self._argument(owner))
                self._took(",")
        value = self._value() if self._took("=", ":=") else None
        return Modification(start, self._end, tuple(arguments), value)

    def _argument(self, owner: Class) -> Argument:
        start, prefixes = self._starts[self._at], self._prefixes()
        if prefixes & {"redeclare", "replaceable"}:
            element = (
                self._class(prefixes, owner)
                if prefixes & _KINDS
                else self._components(prefixes, owner, start, is_list=False)[0]
            )
            return Argument((element.name,), prefixes, Modification(start, start), start, self._end, element)
        if self._took("break"):
            raise UnreadableError(start)
        name = self._name()
        modification = self._modification(owner)
        self._comment()
        return Argument(name, prefixes, modification, start, self._end)

    def _value(self) -> Value:
        first = self._at
        wants_operand = True
        while (word := self._next) not in (",", ";", ")", "annotation", "constrainedby"):
            # After a whole expression, a string is a description and `if` is the declaration's condition.
            if not wants_operand and (word == "if" or word.startswith('"')):
                break
            if word in _OPENERS:
                self._brackets(word)
                wants_operand = False
            else:
                self._take()
                is_operand = word[0].isalnum() or word[0] in "_'\""
                wants_operand = not is_operand or word in ("if", "then", "else", "elseif", "and", "or", "not")
        return Value(self._starts[first], self._end, tuple(self._words[first : self._at]))

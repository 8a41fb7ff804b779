"""Recursive descent over SysML v2 and KerML text. A member that cannot be read is reported and stepped over."""

import re
from contextlib import suppress
from pathlib import Path

from luncosim_core.diagnostics import Diagnostic, InputError, Location
from luncosim_core.text import read_source
from luncosim_sysml.api.reader import read_pulled
from luncosim_sysml.elements import (
    CALCULATION_KINDS,
    CASE_KINDS,
    CONSTRAINT_KINDS,
    REQUIREMENT_KINDS,
    Element,
    Expression,
    Import,
    ModelError,
    Reference,
    Skip,
)
from luncosim_sysml.parse_behavior import NODE_STARTS, BehaviorParser
from luncosim_sysml.parse_declarations import CONNECTORS, SPECIALIZATION_STARTS, VALUE_STARTS
from luncosim_sysml.parse_expressions import EXPRESSION_STARTS, PRECEDENCE
from luncosim_sysml.skipping import is_like, skipped_file, skipped_statement
from luncosim_sysml.tokens import END, KERML_KEYWORDS, NAME, STRING, SYSML_KEYWORDS, GiveUpError, ParseError, words

PULLED_SUFFIX = ".sysmljson"
SUFFIXES = (".sysml", ".kerml", PULLED_SUFFIX)

_VISIBILITIES = words("public private protected")
_MODIFIERS = words("""in out inout derived abstract variation constant ref end individual snapshot timeslice variant
    standard library composite portion var const member""")
_CLASSIFIERS = words("type classifier class struct datatype assoc behavior function predicate interaction metaclass")
_KINDS = _CLASSIFIERS | words("""package namespace attribute enum occurrence item part port connection interface
    allocation flow message binding succession action state calc constraint requirement concern case analysis
    verification use view viewpoint rendering merge decide join fork feature step expr bool inv connector multiplicity
    metadata""")
# Roles that name what they refer to unless a keyword follows, and the kind that each gives its element.
_REFERRING_ROLES = {"assume": "constraint", "require": "constraint", "assert": "constraint", "frame": "concern"}
_REFERRING_ROLES |= {"verify": "requirement", "satisfy": "requirement", "render": "rendering", "exhibit": "state"}
_REFERRING_ROLES |= {"include": "use case", "event": "occurrence"}
_REFERRING_ROLES |= dict.fromkeys(("perform", "entry", "do", "exit"), "action")
_ROLES = _REFERRING_ROLES | {"subject": "ref", "return": "ref", "actor": "part", "stakeholder": "part"}
_ROLES |= {"objective": "requirement"}
_ROLE_OWNERS = dict.fromkeys(("assume", "require", "frame", "verify"), REQUIREMENT_KINDS | {"constraint"})
_ROLE_OWNERS |= {"objective": CASE_KINDS, "subject": REQUIREMENT_KINDS | CASE_KINDS | {"constraint"}}
_SHORT_CONNECTORS = {"connect": "connection", "allocate": "allocation", "bind": "binding"}
_RELATIONSHIP_NAMERS = words("specialization conjugation disjoining inverting")
_RELATIONSHIPS = words("subtype subclassifier typing subset redefinition conjugate disjoint inverse featuring")
_ANNOTATIONS = words("doc comment locale rep language")
_HAVE_RESULTS = CALCULATION_KINDS | CONSTRAINT_KINDS | CASE_KINDS
_AFTER_DECLARED_NAME = (SPECIALIZATION_STARTS | VALUE_STARTS | {";", "{"}) - {"["}
_DECLARATION_STARTS = SPECIALIZATION_STARTS | {NAME, "<"}
_MEMBER_STARTS = _VISIBILITIES | _KINDS | _ROLES.keys() | _ANNOTATIONS | {"import", "alias"}


def parse_file(path: Path) -> tuple[Element, list[Diagnostic]]:
    try:
        if path.suffix == PULLED_SUFFIX:
            return read_pulled(path), []
        return parse_text(read_source(path), str(path))
    except InputError as problem:
        return Element("file", Location(str(path))), list(problem.diagnostics)


def parse_text(text: str, file: str) -> tuple[Element, list[Diagnostic]]:
    """The file's root namespace and every syntax error. A name that ends in `.kerml` selects KerML."""
    parser = _Parser(text, file, KERML_KEYWORDS if file.endswith(".kerml") else SYSML_KEYWORDS)
    root = Element("file", Location(file, 1))
    with suppress(GiveUpError):
        parser.members(root)
        while parser.kind is not END:
            early = f", or the one on line {parser.early_close}, which is indented too far" * bool(parser.early_close)
            parser.report_brace(f"this '}}' closes nothing; remove it{early}", parser.here())
            parser.take()
            parser.members(root)
    if rest := parser.unclaimed(0):  # the braces do not match, so nothing in the file is surely where it seems
        stop = parser.index
        while parser.kind is not END:
            parser.take()
        parser.skips.append(skipped_file(rest, root, parser.since(stop)))
    root.skips = tuple(parser.skips)
    return root, parser.diagnostics


class _Parser(BehaviorParser):
    def __init__(self, text: str, file: str, keywords: frozenset[str]) -> None:
        super().__init__(text, file, keywords)
        self.skips: list[Skip] = []
        self.early_close = 0  # the line of the first '}' that stands further in than what it closes
        self._claimed: set[int] = set()

    def report_brace(self, message: str, at: Location) -> None:
        """Unless text that never ends has spoilt the file already, and may have taken the other brace."""
        if not any(it.kind == "file" and skip.may_open_package for skip in self.skips for it in skip.damaged):
            self.report(message, at)

    def unclaimed(self, first: int) -> tuple[Diagnostic, ...]:
        """The errors from that one on that no skip holds yet. The caller's will."""
        numbers = [number for number in range(first, len(self.diagnostics)) if number not in self._claimed]
        self._claimed.update(numbers)
        return tuple(self.diagnostics[number] for number in numbers)

    def body(self, element: Element) -> None:
        if self.accept(";"):
            return
        if self.kind != "{":
            raise self.unexpected("';' or '{'")
        opened = self.here()
        self.take()
        self.descend()
        self.members(element)
        self.ascend()
        if self.kind == "}" and not self.early_close and element.owner and self.starts_line():
            self.early_close = self.here().line if self.here().column > element.at.column else 0
        if not self.accept("}"):
            self.report_brace("this '{' is never closed; add its '}'", opened)
            raise GiveUpError

    def members(self, owner: Element) -> None:
        while self.kind not in ("}", END):
            start, known, count = self.index, len(self.diagnostics), len(owner.members)
            try:
                self._member(owner)
            except ParseError:
                self._recover(owner.members[-1] if len(owner.members) > count else Element("", owner=owner), start)
            # In a body that is no part of the tree, such as an import's, an error is the outer statement's.
            is_damaged = len(self.diagnostics) > known and list(owner.scopes())[-1].kind == "file"
            if is_damaged and (problems := self.unclaimed(known)):
                self.skips.append(skipped_statement(problems, owner, count, self.since(start)))

    def _recover(self, partial: Element, start: int) -> None:
        if partial.kind == "ref" and self.index == start + 1 and is_like(partial.name, "requirement"):
            partial.kind, partial.name, partial.is_definition = "requirement", "", self.accept("def")
            with suppress(ParseError):  # so that it is listed, with its error
                self.declaration(partial)
        elif partial.kind == "ref" and self.index == start + 1 and self.kind == ".":
            partial.name = ""  # `a.b = 1;` uses a, and declares nothing
        while self.kind not in ("}", END) and not self.accept(";"):
            if self.kind == "{":
                # The body may hold errors of its own, so read it as one that allows everything.
                kind, partial.kind = partial.kind, ""
                try:
                    self.body(partial)
                finally:
                    partial.kind = kind
                return
            if self.index > start and self.kind in _MEMBER_STARTS and self.starts_line():
                return
            if self.kind is NAME and partial.kind == "requirement" and not (partial.label or partial.role):
                is_named = self.peek(-1) not in SPECIALIZATION_STARTS and not partial.types
                partial.name = self.text * is_named  # so that it is listed by the name that was meant
            self.take()

    def _member(self, owner: Element) -> None:
        at = self.here()
        visibility = self.take() if self.kind in _VISIBILITIES else ""
        if self.kind in ("import", "expose"):
            self._import(owner, public=visibility != "private")
        elif self.kind in _ANNOTATIONS:
            self._annotation(owner)
        elif self.accept("filter"):
            owner.filters += (self.expression(),)
            self.expect(";")
        elif (owner.kind in _HAVE_RESULTS or not owner.kind) and self._starts_result():
            self._result(owner)
        else:
            element = owner.add(Element("ref", at, visibility=visibility or "public"))
            self._element(element, owner)

    def _starts_result(self) -> bool:
        if self.kind is NAME:
            following = self.peek()
            if following == "[":
                return not self.reaches(_AFTER_DECLARED_NAME, past=(NAME,))
            return following not in _AFTER_DECLARED_NAME
        if self.kind == "@":
            return self.peek(2) == "}" or self.peek(2) in PRECEDENCE
        return self.kind in EXPRESSION_STARTS and (self.kind, self.peek()) != ("not", "satisfy")

    def _result(self, owner: Element) -> None:
        at = self.here()
        if self.accept("if"):
            result: Expression = self.expression()
            if self.kind != "?":
                self.after_guard(owner.add(Element("action", at)))
                return
            result = self.conditional(result, at)
        else:
            result = self.expression()
        owner.result = result
        self.accept(";")  # not in the grammar, but LunCoSim's models have it
        if self.kind != "}":
            raise self.unexpected("an operator or the '}' that ends the expression")

    def _element(self, element: Element, owner: Element) -> None:
        start = self.index
        if self.accept("then"):
            if self.kind in (NAME, "$"):
                self._target_succession(element)
                return
            if self.kind == "[":
                self.multiplicity()
            if self.kind in _VISIBILITIES:
                element.visibility = self.take()
        self._prefixes(element, owner)
        word = self.kind
        if word in _KINDS or word == "@":
            self._keyword(element)
        elif word in NODE_STARTS:
            self.node(element)
        elif word in _SHORT_CONNECTORS:
            element.kind = _SHORT_CONNECTORS[self.take()]
            self.ends(element)
            self.body(element)
        elif self.accept("transition"):
            self.transition(element)
        elif self.accept("else"):
            self._target_succession(element)
        elif word in ("alias", "dependency", "first") or word in _RELATIONSHIP_NAMERS or word in _RELATIONSHIPS:
            self._relationship(element)
        elif self.index > start or word in _DECLARATION_STARTS or (word in VALUE_STARTS and owner.kind == "enum"):
            self._without_keyword(element, owner)
        else:
            raise self.unexpected("a declaration")

    def _target_succession(self, element: Element) -> None:
        element.kind = "succession"
        element.targets = (self.end(),)
        self.body(element)

    def _prefixes(self, element: Element, owner: Element) -> None:
        while True:
            if self.kind in _MODIFIERS or (self.kind == "not" and (element.role or self.peek() == "satisfy")):
                element.modifiers |= {word := self.take()}
                if word == "end" and self._has_cross_feature():
                    self.declaration(Element("ref"))
            elif self.accept("#"):
                element.metadata += (self.reference(),)
            elif self.kind in _ROLES and (not element.role or (element.role, self.kind) == ("assert", "satisfy")):
                if owner.kind and owner.kind not in _ROLE_OWNERS.get(self.kind, (owner.kind,)):
                    home = {"objective": "a case", "verify": "a case's objective"}.get(self.kind, "a requirement")
                    self.report(f"'{self.kind}' has no meaning here; move it into {home}", self.here())
                element.role = self.take()
                element.kind = _ROLES[element.role]
            else:
                return

    def _has_cross_feature(self) -> bool:
        """Whether a declaration stands between `end` and the end's own keyword."""
        starts = self.kind in (NAME, "<") or self.kind in SPECIALIZATION_STARTS
        past = SPECIALIZATION_STARTS - {"["} | {NAME, "<", ">", "::", ".", ",", "by"}
        return starts and self.reaches(_KINDS | _MODIFIERS | {"#"}, past)

    def _keyword(self, element: Element) -> None:
        word = self.take()
        if word == "use":
            word += " " + self.expect("case")
        elif (word, self.kind) in (("succession", "flow"), ("assoc", "struct")):
            word = self.take()
        elif word == "inv" and self.kind in ("true", "false") and self.take() == "false":
            element.modifiers |= {"not"}
        element.kind = "metadata" if word == "@" else word
        element.is_definition = self.accept("def") or word in _CLASSIFIERS
        if element.is_definition:
            self.declaration(element)
        elif element.kind == "metadata":
            self._metadata(element)
        elif word in CONNECTORS:
            self.connector(element)
        else:
            self.declaration(element)
        self._completion(element)

    def _without_keyword(self, element: Element, owner: Element) -> None:
        if self.accept("def"):
            element.is_definition = True
        elif owner.kind == "enum" and owner.is_definition:
            element.kind = "enum"
        refers = element.role in _REFERRING_ROLES or element.modifiers == {"variant"}
        if refers and not element.metadata and self.kind in (NAME, "$"):
            element.references = (self.reference(),)
            self.specializations(element)
        else:
            self.declaration(element)
        if self.kind == "." and element.name and not element.role:
            fix = f"set a value with ':>>' inside {element.name}, or put a condition in 'require constraint {{ }}'"
            self.report(f"a '.' cannot follow here; {fix}", self.here())
            raise ParseError
        self._completion(element)

    def _completion(self, element: Element) -> None:
        if not element.is_definition:
            self.value(element)
        if element.role == "satisfy" and self.accept("by"):
            element.targets = (self.reference(),)
        if element.kind == "action" and self.kind in NODE_STARTS:
            self.node(element)
            return
        if element.kind == "state" and self.accept("parallel"):
            element.modifiers |= {"parallel"}
        self.body(element)

    def _metadata(self, element: Element) -> None:
        if self.kind == "<" or self.reaches((":", "typed", "defined"), past=(NAME,)):
            self.declaration(element)
        else:
            element.types = (self.reference(),)
        if self.accept("about"):
            element.targets = self.reference_list()

    def _relationship(self, element: Element) -> None:
        if self.kind in _RELATIONSHIP_NAMERS:
            self.take()
            self.identification(element)
        word = element.kind = self.take()
        if word == "alias":
            self.identification(element)
            self.expect("for")
            element.references = (self.reference(),)
        elif word == "first":
            element.kind = "succession"
            if self.reaches((";", "{"), past=(NAME, "::", "$")):
                element.sources = (self.reference(),)
            else:
                self.ends(element)
        else:
            opener = {"dependency": "from", "featuring": "of"}.get(word)
            if opener and self.reaches((opener,), past=(NAME, "<", ">")):
                self.identification(element)
                self.expect(opener)
            element.sources = self.reference_list()
            if word == "dependency":
                self.expect("to")
            elif self.kind in SPECIALIZATION_STARTS or self.kind in ("from", "of", "by"):
                self.take()
                self.accept("by")
            else:
                raise self.unexpected("the relationship's operator")
            element.targets = self.reference_list()
        self.body(element)

    def _import(self, owner: Element, public: bool) -> None:
        is_import = self.take() == "import"
        everything = self.accept("all")
        at = self.here()
        target = Reference((self.qualified_name(),), at)
        members = recursive = False
        while self.accept("::"):
            members |= self.accept("*")
            recursive |= self.accept("**")
        filters = []
        while self.accept("["):
            filters.append(self.expression())
            self.expect("]")
        self.body(Element("import"))
        if is_import:
            owner.imports += (Import(target, members, recursive, public, everything, tuple(filters)),)

    def _annotation(self, owner: Element) -> None:
        word = self.kind
        if word in ("doc", "comment", "rep"):
            self.take()
            if self.index not in self.comments:
                self.identification(Element(word))
            if word == "comment" and self.index not in self.comments and self.accept("about"):
                self.reference_list()
        if self.kind in ("locale", "language") and (word == self.kind or self.index not in self.comments):
            self.take()
            self.expect(STRING)
        if self.index not in self.comments:
            raise self.unexpected("a /* comment */")
        if word == "doc":
            text = re.sub(r"(?m)^[ \t]*\*+(?!\S)", "", self.comments[self.index][0])
            owner.doc = " ".join([*owner.doc.split(), *text.split()])
        elif word in ("rep", "language"):
            owner.modifiers |= {"language"}  # part of its meaning is in text that is not SysML


def parse_expression(text: str, at: Location) -> Expression:
    """One expression that stands on that line of another kind of file. Raises ModelError."""
    parser = _Parser("\n" * (at.line - 1) + " ".join(text.split()), at.file, SYSML_KEYWORDS)
    with suppress(GiveUpError, ParseError):
        expression = parser.expression()
        if parser.kind == "=":
            parser.report("'=' compares nothing; write '==', '<=' or '>='", at)
        elif parser.kind is not END:
            raise parser.unexpected("an operator")
        if not parser.diagnostics:
            return expression
    first = parser.diagnostics[0]
    raise ModelError(first.code, first.message.replace(END, "the end of the line"), at)

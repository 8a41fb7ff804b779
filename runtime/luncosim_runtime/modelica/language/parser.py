"""Parses files: their classes, declarations and modifiers."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from luncosim_runtime.modelica.language import syntax as s
from luncosim_runtime.modelica.language.body_parser import BodyParser
from luncosim_runtime.modelica.language.tokens import syntax_error

_KINDS = ("class", "model", "record", "block", "connector", "type", "package", "function")
_CLASS_PREFIXES = ("encapsulated", "partial", "expandable", "pure", "impure", "operator")
_ELEMENT_PREFIXES = ("redeclare", "final", "inner", "outer", "replaceable")
_TYPE_PREFIXES = (("flow", "stream"), ("discrete", "parameter", "constant"), ("input", "output"))
STANDARD_PACKAGES = ("Modelica", "ModelicaServices", "Complex")


def parse(source: s.Source) -> s.File:
    return _Parser(s.Span(source, 0, len(source.text))).file()


def parse_modification(source: s.Source) -> s.Modification:
    """Its text is `(a = 1, b.c = 2)`."""
    return _Parser(s.Span(source, 0, len(source.text))).modification()


def annotated(annotations: Iterable[s.Span], name: str) -> s.Modification | None:
    """What the first annotation that has this entry says in it."""
    for span in annotations:
        if name in span.source.text[span.start : span.end]:
            parser = _inside(span)
            if any(it.text == name for it in parser.entries()):
                return parser.modification()
    return None


def entry_names(annotations: Iterable[s.Span]) -> Iterator[s.Span]:
    return (name for span in annotations for name in _inside(span).entries())


def _inside(annotation: s.Span) -> "_Parser":
    return _Parser(replace(annotation, start=annotation.start + len("annotation")))


def is_annotated(annotations: Iterable[s.Span], name: str) -> bool | None:
    """What they say of a flag, such as `Evaluate`."""
    entry = annotated(annotations, name)
    return entry.binding.value is True if entry and isinstance(entry.binding, s.Constant) else None


class _Parser(BodyParser):
    def file(self) -> s.File:
        within: tuple[str, ...] = ()
        if self.accept("within"):
            within = () if self.kind == ";" else tuple(it.name for it in self.name(of_class=True).parts)
            self.expect(";")
        definitions = []
        while self.kind != "eof":
            definitions.append(self._definition(self._prefixes(["final"])))
            self.expect(";")
        self.source.is_standard = any((*within, it.name)[0] in STANDARD_PACKAGES for it in definitions)
        return s.File(within, tuple(definitions))

    def entries(self) -> Iterator[s.Span]:
        """The names in an annotation. What follows each is passed over, as tools put all sorts of things there."""
        depth = 0
        while self.kind != "eof":
            opens = self.kind in ("(", ",")
            depth += (self.kind in ("(", "{", "[")) - (self.kind in (")", "}", "]"))
            self.take()
            if opens and depth == 1 and self.kind == "name":
                start = self.start
                self.take()
                yield self.since(start)

    def _prefixes(self, words: Iterable[str]) -> frozenset[str]:
        return frozenset(word for word in words if self.accept(word))

    def _definition(self, prefixes: frozenset[str]) -> s.Definition:
        start = self.start
        prefixes |= self._prefixes(_CLASS_PREFIXES)
        if self.kind not in _KINDS and "operator" not in prefixes:
            self.fail("a class")
        kind = self.take() if self.kind in _KINDS else "operator"
        extends = self.accept("extends")
        name = self.expect("name")
        head = s.Definition(self.since(start), name=name, kind=kind, prefixes=prefixes)
        if not extends and self.accept("="):
            return self._short(head)
        extension = self.modification(with_binding=False) if extends else None
        outer, self.mentions = self.mentions, set()
        whole = self._composition(head)
        self.expect("end")
        last = self.start
        if (ended := self.expect("name")) != name:
            raise syntax_error(f"`end {ended}` closes {name}", self.source, last)
        mentions, self.mentions = frozenset(self.mentions), outer
        return replace(whole, at=self.since(start), extension=extension, mentions=mentions)

    def _short(self, head: s.Definition) -> s.Definition:
        if self.accept("enumeration"):
            self.expect("(")
            literals: list[str] = []
            while not self.accept(":") and (self.accept(",") if literals else self.kind == "name"):
                literals.append(self.expect("name"))
                self.comment()
            self.expect(")")
            return replace(head, at=self.since(head.at.start), literals=tuple(literals), annotations=self.comment())
        prefixes, start = head.prefixes | self._prefixes(("input", "output")), self.start
        name, dimensions = self.name(of_class=True), self.subscripts()
        if name.dotted == "der":  # looking that up refuses it, if it is ever used
            self.call(name)
        modification = self.modification(with_binding=False)
        base = s.Base(self.since(start), name, modification, dimensions)
        return replace(
            head, at=self.since(head.at.start), prefixes=prefixes, short=base, annotations=self.comment(of_class=True)
        )

    def _composition(self, head: s.Definition) -> s.Definition:
        while self.accept("string") and self.accept("+"):
            pass
        elements: list[s.Element | s.Base] = []
        imports: list[s.Import] = []
        sections: list[s.Section] = []
        annotations: tuple[s.Span, ...] = ()
        external, visibility = None, frozenset[str]()
        while self.kind != "end":
            start = self.start
            if self.kind in ("public", "protected"):
                visibility = frozenset([self.take()]) - {"public"}
                continue
            if self.opens_section():
                is_initial, is_algorithm = self.accept("initial"), self.take() == "algorithm"
                sections.append(s.Section(self.since(start), self.body(is_algorithm), is_algorithm, is_initial))
                continue
            if self.kind == "annotation":
                annotations += self.comment(of_class=True)
                self.expect(";")
                if sections and sections[-1].at.start > max((it.at.start for it in elements), default=0):
                    last = sections[-1]  # older files have one amid their equations
                    sections[-1] = replace(last, body=last.body + self.body(last.is_algorithm))
                continue
            if self.accept("external"):
                external = self._external(start)
            elif self.accept("import"):
                imports += self._imports(start)
            elif self.accept("extends"):
                name, modification = self.name(of_class=True), self.modification(with_binding=False)
                elements.append(s.Base(self.since(start), name, modification, is_protected=bool(visibility)))
            else:
                elements += self._elements(visibility | self._prefixes(_ELEMENT_PREFIXES), is_list=True)
            self.comment()
            self.expect(";")
        return replace(
            head,
            elements=tuple(elements),
            imports=tuple(imports),
            sections=tuple(sections),
            external=external,
            annotations=annotations,
        )

    def _external(self, start: int) -> s.External:
        language = self.take()[1:-1] if self.kind == "string" else "C"
        first = self.name() if self.kind == "name" else None
        result, function = (first, self.name()) if self.accept("=") else (None, first)
        return s.External(self.since(start), language, result, self.call(function) if function else None)

    def _imports(self, start: int) -> Iterator[s.Import]:
        alias = ""
        if self.peek() == "=":
            alias, _ = self.expect("name"), self.take()
        name = self.name(of_class=True)
        at = self.since(start)
        if alias or self.kind not in (".", ".*"):
            yield s.Import(at, name, alias or name.parts[-1].name)
        elif self.take() == ".*" or self.accept("*"):
            yield s.Import(at, name, "")
        else:
            self.expect("{")
            while True:
                word = self.expect("name")
                yield s.Import(at, replace(name, parts=(*name.parts, s.Part(word))), word)
                if not self.accept(","):
                    break
            self.expect("}")

    def _elements(self, prefixes: frozenset[str], is_list: bool) -> list[s.Element]:
        found: list[s.Element]
        if self.kind in _KINDS or self.kind in _CLASS_PREFIXES:
            found = [self._definition(prefixes)]
        else:
            for words in _TYPE_PREFIXES:
                prefixes |= {self.take()} if self.kind in words else set()
            if self.kind not in ("name", "."):
                self.fail("a declaration")
            kind, dimensions = self.name(of_class=True), self.subscripts()
            found = [self._declaration(prefixes, kind, dimensions)]
            while is_list and self.accept(","):
                found.append(self._declaration(prefixes, kind, dimensions))
        start = self.start
        if "replaceable" in prefixes and self.accept("constrainedby"):
            name, modification = self.name(of_class=True), self.modification(with_binding=False)
            constraint = s.Base(self.since(start), name, modification)
            self.comment()
            return [replace(element, constraint=constraint) for element in found]
        return found

    def _declaration(self, prefixes: frozenset[str], kind: s.Name, shared: tuple[s.Expression, ...]) -> s.Declaration:
        start, name = self.start, self.expect("name")
        dimensions, modification = (*self.subscripts(), *shared), self.modification()
        condition = self.expression() if self.accept("if") else None
        return s.Declaration(
            self.since(start),
            name=name,
            prefixes=prefixes,
            type=kind,
            dimensions=dimensions,
            modification=modification,
            condition=condition,
            annotations=self.comment(),
        )

    def modification(self, with_binding: bool = True) -> s.Modification:
        arguments: dict[str, list[s.Argument]] = {}
        if self.accept("("):
            while self.accept(",") if arguments else self.kind != ")":
                name, argument = self._modifier()
                arguments.setdefault(name, []).append(argument)
            self.expect(")")
        binding = self.expression() if with_binding and (self.accept("=") or self.accept(":=")) else None
        return s.Modification(arguments, binding) if arguments or binding else s.UNMODIFIED

    def _modifier(self) -> tuple[str, s.Argument]:
        start, prefixes = self.start, self._prefixes(("redeclare", "each", "final", "replaceable"))
        is_each, is_final = "each" in prefixes, "final" in prefixes
        if prefixes & {"redeclare", "replaceable"}:
            (element,) = self._elements(prefixes, is_list=False)
            return element.name, s.Argument(self.since(start), s.UNMODIFIED, is_each, redeclared=element)
        first, *rest = (part.name for part in self.name(of_class=True).parts)
        modification = self.modification()
        argument = s.Argument(self.since(start), modification, is_final=is_final)
        self.comment()
        for name in reversed(rest):
            argument = s.Argument(argument.at, s.Modification({name: [argument]}))
        return first, replace(argument, is_each=is_each)

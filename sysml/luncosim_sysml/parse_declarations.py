"""The grammar between a member's keyword and its body: names, specialisations, values and connector ends."""

from abc import ABC

from luncosim_sysml.elements import Element, Expression, Reference
from luncosim_sysml.parse_expressions import ExpressionParser
from luncosim_sysml.tokens import BAD, CURLY_QUOTES, NAME, NUMBER, words

_FIELDS = {":": "types", "defined": "types", "typed": "types", "::>": "references", "references": "references"}
_FIELDS |= {":>": "specializes", "specializes": "specializes", "subsets": "specializes"}
_FIELDS |= {":>>": "redefines", "redefines": "redefines"}
_UNEVALUATED = words("=> crosses ~ conjugates disjoint unions intersects differences chains inverse featured")
_SECOND_WORD = {"defined": "by", "typed": "by", "featured": "by", "disjoint": "from", "inverse": "of"}
SPECIALIZATION_STARTS = frozenset({*_FIELDS, *_UNEVALUATED, "[", "ordered", "nonunique"})
VALUE_STARTS = words("= := default")
_IN_AN_ID = frozenset({NAME, NUMBER, "-", "."})
_END_TOKENS = frozenset({NAME, "::", ".", "$", "::>", "references"})

# A connector's keyword: the word before its ends, and the word between them.
CONNECTORS = {
    "connection": ("connect", "to"),
    "interface": ("connect", "to"),
    "allocation": ("allocate", "to"),
    "connector": ("from", "to"),
    "flow": ("from", "to"),
    "message": ("from", "to"),
    "binding": ("bind", "="),
    "succession": ("first", "then"),
}


class DeclarationParser(ExpressionParser, ABC):
    def identification(self, element: Element) -> None:
        if self.accept("<"):
            element.short_name = self._short_name()
            self.expect(">")
        if self.kind is NAME:
            element.name = self.take()
        elif self._is_curly():
            element.name = self._curly_name()

    def _short_name(self) -> str:
        """One that is wrongly quoted is reported, and read as it was meant."""
        if self._is_curly():
            return self._curly_name()
        if self.kind == ">" or (self.kind, self.peek()) == (NAME, ">") or not self.reaches((">",), past=_IN_AN_ID):
            return self.expect(NAME)
        at, name = self.here(), ""
        while self.kind != ">":
            name += self.take()
        self.report(f"this id needs quotes; write <'{name}'>", at)
        return name

    def _is_curly(self) -> bool:
        return self.kind is BAD and self.text[0] in CURLY_QUOTES and len(self.text) > 2

    def _curly_name(self) -> str:
        self.unexpected(NAME)
        return self.take()[1:-1]

    def declaration(self, element: Element) -> None:
        self.accept("all")
        self.identification(element)
        self.specializations(element)

    def specializations(self, element: Element) -> None:
        while self.kind in SPECIALIZATION_STARTS:
            if self.kind == "[":
                element.multiplicity = self.multiplicity()
                continue
            word = self.take()
            if word in _SECOND_WORD:
                self.expect(_SECOND_WORD[word])
            if word in _FIELDS:
                setattr(element, _FIELDS[word], getattr(element, _FIELDS[word]) + self.reference_list())
                continue
            element.modifiers |= {word}
            if word in _UNEVALUATED:
                self.reference_list()

    def multiplicity(self) -> tuple[Expression, ...]:
        self.expect("[")
        bounds = [self._primary()]
        if self.accept(".."):
            bounds.append(self._primary())
        self.expect("]")
        return tuple(bounds)

    def value(self, element: Element) -> None:
        if self.kind not in VALUE_STARTS:
            return
        if self.accept("default"):
            element.value_kind = "default"
        if self.accept(":="):
            element.value_kind = "initial"
        else:
            self.accept("=")
        element.value = self.expression()

    def connector(self, element: Element) -> None:
        before, between = CONNECTORS[element.kind]
        if before not in self.keywords:
            before = "of"  # KerML's word for `bind`
        self.accept("all")
        if self.kind == "(" or (self.kind in (NAME, "[", "$") and self._starts_with_ends(between)):
            self.ends(element)
            return
        self.declaration(element)
        self.value(element)
        if element.kind in ("flow", "message") and self.accept("of"):
            self.payload(element)
        if self.accept(before) or self.kind == "(":
            self.ends(element)

    def _starts_with_ends(self, between: str) -> bool:
        # In SysML `binding b = x` declares a value, and only KerML lets the word before the ends go unsaid.
        return (between != "=" or "bind" not in self.keywords) and self.reaches((between,), past=_END_TOKENS)

    def ends(self, element: Element) -> None:
        if self.accept("("):
            ends = [self.end()]
            while self.accept(","):
                ends.append(self.end())
            self.expect(")")
        else:
            ends = [self.end()]
            if element.kind == "succession" and self.accept("if"):
                self.expression()
            self.expect(CONNECTORS[element.kind][1])
            ends.append(self.end())
        element.sources, element.targets = tuple(ends[:1]), tuple(ends[1:])

    def end(self) -> Reference:
        if self.kind == "[":
            self.multiplicity()
        if self.kind is NAME and self.peek() in ("::>", "references"):
            self.take()
            self.take()
        target = self.reference()
        if self.kind == "[":
            self.multiplicity()
        return target

    def payload(self, owner: Element) -> None:
        """What flows or is accepted: a type alone, or a whole declaration."""
        payload = owner.add(Element("ref", self.here(), role="payload"))
        if self.kind == "<" or self.reaches({*_FIELDS, *VALUE_STARTS, "at", "after", "when"}, past=(NAME,)):
            self.declaration(payload)
            self.value(payload)
            return
        if self.kind == "[":
            payload.multiplicity = self.multiplicity()
        payload.types = (self.reference(),)
        self.specializations(payload)

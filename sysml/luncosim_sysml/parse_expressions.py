"""The grammar of names and expressions, which SysML and KerML share."""

import math
from abc import ABC, abstractmethod

from luncosim_core.diagnostics import Location
from luncosim_sysml.elements import Constant, Element, Expression, Invocation, Operation, QualifiedName, Reference
from luncosim_sysml.tokens import NAME, NUMBER, STRING, Cursor, words

_LOOSEST_FIRST = (
    "??",
    "implies",
    "| or",
    "xor",
    "& and",
    "== != === !==",
    "istype hastype @ @@ as meta",
    "< > <= >=",
    "..",
    "+ -",
    "* / %",
    "** ^",
)
PRECEDENCE = {operator: level for level, group in enumerate(_LOOSEST_FIRST, 1) for operator in group.split()}
_TYPE_OPERATORS = words("istype hastype @ @@ as meta")
_UNARY = words("+ - ~ not")
_LITERALS = {"true": True, "false": False, "null": None, "*": math.inf}
EXPRESSION_STARTS = frozenset({NAME, NUMBER, STRING, "(", "$", "if", "all", *_UNARY, *_LITERALS})


class ExpressionParser(Cursor, ABC):
    @abstractmethod
    def body(self, element: Element) -> None:
        """`;`, or members in braces."""

    def qualified_name(self) -> QualifiedName:
        names = [self.take() if self.kind == "$" and self.peek() == "::" else self.expect(NAME)]
        while self.kind == "::" and self.peek() not in ("*", "**"):
            self.take()
            names.append(self.expect(NAME))
        return tuple(names)

    def reference(self) -> Reference:
        at = self.here()
        steps = [self.qualified_name()]
        while self.kind == "." and self.peek() in (NAME, "$"):
            self.take()
            steps.append(self.qualified_name())
        return Reference(tuple(steps), at)

    def reference_list(self) -> tuple[Reference, ...]:
        found: list[Reference] = []
        while not found or self.accept(","):
            self.accept("~")  # a conjugated port has the same features
            found.append(self.reference())
        return tuple(found)

    def expression(self, loosest: int = 1) -> Expression:
        self.descend()
        try:
            at = self.here()
            if self.accept("if"):
                return self.conditional(self.expression(), at)
            left = self._unary()
            while (level := PRECEDENCE.get(self.kind, 0)) >= loosest:
                at = self.here()
                operator = self.take()
                if operator in _TYPE_OPERATORS:
                    right: Expression = self.reference()
                else:
                    right = self.expression(level if operator in ("**", "^") else level + 1)
                left = Operation(operator, (left, right), at)
            return left
        finally:
            self.ascend()

    def conditional(self, condition: Expression, at: Location) -> Expression:
        self.expect("?")
        chosen = self.expression()
        self.expect("else")
        return Operation("if", (condition, chosen, self.expression()), at)

    def _unary(self) -> Expression:
        if self.kind in _UNARY:
            at = self.here()
            # In KerML a sign binds tighter than a power: -2 ** 2 is 4.
            return Operation(self.take(), (self.expression(len(_LOOSEST_FIRST) + 1),), at)
        if self.kind in _TYPE_OPERATORS or self.kind == "all":
            at = self.here()
            return Operation(self.take(), (self.reference(),), at)
        return self._postfix(self._primary())

    def _primary(self) -> Expression:
        at = self.here()
        if self.kind is NAME and self.text == "new" and self.peek() is NAME:
            self.take()
            return Operation("new", (self._invocation(self.reference()),), at)
        if self.kind in (NAME, "$"):
            target = self.reference()
            return self._invocation(target) if self.kind == "(" else target
        if self.kind is NUMBER:
            if math.isinf(number := float(self.take())):
                self.report("this number is too large; keep it below 1e308", at)
            return Constant(number, at)
        if self.kind is STRING:
            return Constant(self.take(), at)
        if self.kind in _LITERALS:
            return Constant(_LITERALS[self.take()], at)
        if self.accept("("):
            return Constant(None, at) if self.accept(")") else self._sequence(")")
        if self.kind == "{":
            return self._body_expression()
        raise self.unexpected("an expression")

    def _postfix(self, left: Expression) -> Expression:
        while self.kind in ("[", ".", ".?", "->") or (self.kind == "#" and self.peek() == "("):
            at = self.here()
            operator = self.take()
            if operator == "[":
                left = Operation("[", (left, self._sequence("]")), at)
            elif operator == "#":
                self.take()
                left = Operation("#", (left, self._sequence(")")), at)
            elif operator == "->":
                target = self.reference()
                if self.kind == "(":
                    call = self._invocation(target)
                    left = Invocation(target, (left, *call.arguments), ("", *call.names) if call.names else (), at)
                else:
                    argument = self._body_expression() if self.kind == "{" else self.reference()
                    left = Invocation(target, (left, argument), (), at)
            elif operator == ".?" or self.kind == "{":
                left = Operation("select" if operator == ".?" else "collect", (left, self._body_expression()), at)
            elif self.accept("metadata"):
                left = Operation("metadata", (left,), at)
            else:
                left = Operation(".", (left, self.reference()), at)
        return left

    def _sequence(self, closer: str) -> Expression:
        at = self.here()
        items = [self.expression()]
        while self.accept(",") and self.kind != closer:
            items.append(self.expression())
        self.expect(closer)
        return items[0] if len(items) == 1 else Operation(",", tuple(items), at)

    def _invocation(self, target: Reference) -> Invocation:
        self.expect("(")
        named = self.reaches(("=",), past=(NAME, "::"))
        names: list[str] = []
        arguments: list[Expression] = []
        while self.accept(",") if arguments else self.kind != ")":
            if named:
                names.append(self.qualified_name()[-1])
                self.expect("=")
            arguments.append(self.expression())
        self.expect(")")
        return Invocation(target, tuple(arguments), tuple(names), target.at)

    def _body_expression(self) -> Element:
        if self.kind != "{":
            raise self.unexpected("'{'")
        element = Element("expr", self.here())
        self.body(element)
        return element

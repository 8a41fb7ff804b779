"""Parses expressions."""

import re

from luncosim_runtime.modelica.language import syntax as s
from luncosim_runtime.modelica.language.tokens import Cursor, syntax_error

RELATIONS = ("<", "<=", ">", ">=", "==", "<>")
_SIGNS = ("+", "-", ".+", ".-")
# How tightly each binds. `not` is 3, and a sign 5.
_BINDING = {
    "or": 1,
    "and": 2,
    **dict.fromkeys(RELATIONS, 4),
    **dict.fromkeys(_SIGNS, 5),
    **dict.fromkeys(("*", "/", ".*", "./"), 6),
    **dict.fromkeys(("^", ".^"), 7),
}
_UNCHAINED = (4, 7)
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)
_ESCAPES = {**dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True)), **{it: it for it in "'\"?\\"}}


class ExpressionParser(Cursor):
    def __init__(self, span: s.Span) -> None:
        super().__init__(span)
        self.mentions: set[str] = set()

    def expression(self) -> s.Expression:
        start = self.start
        if self.kind == "if":
            return self._conditional()
        first = self._operation(1)
        if not self.accept(":"):
            return first
        second = self._operation(1)
        step, last = (second, self._operation(1)) if self.accept(":") else (None, second)
        return s.Range(self.since(start), first, step, last)

    def _conditional(self) -> s.Expression:
        start = self.start
        self.take()
        condition = self.expression()
        self.expect("then")
        then = self.expression()
        if self.kind == "elseif":
            otherwise = self._conditional()
        else:
            self.expect("else")
            otherwise = self.expression()
        return s.Conditional(self.since(start), condition, then, otherwise)

    def _operation(self, least: int) -> s.Expression:
        start = self.start
        left: s.Expression
        if self.kind in _SIGNS or (self.kind == "not" and least <= 3):
            sign = self.take()
            operand = self._operation(4 if sign == "not" else max(6, least))
            left = s.Unary(self.since(start), sign.removeprefix("."), operand)
        else:
            left = self._primary()
        while (binding := _BINDING.get(self.kind, 0)) >= least:
            operator = self.take()
            right = self._operation(binding + 1)
            left = s.Binary(self.since(start), operator, left, right)
            if binding in _UNCHAINED and _BINDING.get(self.kind) == binding:
                raise syntax_error(f"`{self.kind}` cannot follow `{operator}` unbracketed", self.source, self.start)
        return left

    def _primary(self) -> s.Expression:
        kind, start = self.kind, self.start
        if kind in ("name", ".", "initial", "pure"):
            name = self.name()
            return self.call(name) if self.kind == "(" else name
        if kind not in ("number", "string", "true", "false", "end", "(", "{", "["):
            self.fail("a value")
        text = self.take()
        if kind == "number":
            return s.Constant(self.since(start), int(text) if text.isdigit() and len(text) < 19 else float(text))
        if kind == "string":
            return s.Constant(self.since(start), _ESCAPE.sub(lambda it: _ESCAPES.get(it[1], it[0]), text[1:-1]))
        if kind in ("true", "false"):
            return s.Constant(self.since(start), kind == "true")
        if kind == "end":
            return s.End(self.since(start))
        return {"(": self._bracketed, "{": self._array, "[": self._matrix}[kind](start)

    def _bracketed(self, start: int) -> s.Expression:
        items = [None if self.kind == "," else self.expression()]
        while self.accept(","):
            items.append(None if self.kind in (",", ")") else self.expression())
        self.expect(")")
        if len(items) > 1 or items[0] is None:
            return s.Outputs(self.since(start), tuple(items))
        subscripts = self.subscripts()
        return s.Subscripted(self.since(start), items[0], subscripts) if subscripts else items[0]

    def _array(self, start: int) -> s.Expression:
        items = self._list()
        indices = self.indices() if len(items) == 1 and self.accept("for") else ()
        self.expect("}")
        return s.Comprehension(self.since(start), items[0], indices) if indices else s.Array(self.since(start), items)

    def _matrix(self, start: int) -> s.Expression:
        rows = [self._list()]
        while self.accept(";"):
            rows.append(self._list())
        self.expect("]")
        return s.Matrix(self.since(start), tuple(rows))

    def _list(self) -> tuple[s.Expression, ...]:
        items = [self.expression()]
        while self.accept(","):
            items.append(self.expression())
        return tuple(items)

    def indices(self) -> tuple[s.Index, ...]:
        found = [s.Index(self.expect("name"), self.expression() if self.accept("in") else None)]
        return (*found, *self.indices()) if self.accept(",") else tuple(found)

    def subscripts(self) -> tuple[s.Expression, ...]:
        found: list[s.Expression] = []
        while self.accept("," if found else "["):
            start = self.start
            found.append(s.Colon(self.since(start)) if self.accept(":") else self.expression())
        if found:
            self.expect("]")
        return tuple(found)

    def name(self, of_class: bool = False) -> s.Name:
        start, is_global, parts = self.start, self.accept("."), list[s.Part]()
        while not parts or (self.kind == "." and self.peek() == "name" and self.take()):
            is_function = self.kind in ("initial", "pure") and self.peek() == "("
            word = self.take() if is_function else self.expect("name")
            parts.append(s.Part(word, () if of_class else self.subscripts()))
            if not of_class:
                self.mentions.add(word)
        return s.Name(self.since(start), tuple(parts), is_global)

    def call(self, function: s.Name, is_partial: bool = False) -> s.Call:
        self.expect("(")
        arguments: list[s.Expression] = []
        named: dict[str, s.Expression] = {}
        while self.kind != ")" if not (arguments or named) else self.accept(","):
            start = self.start
            if self.kind == "name" and self.peek() == "=":
                name, _ = self.take(), self.take()
                if name in named:
                    raise syntax_error(f"{name} is given twice", self.source, start)
                named[name] = self._argument()
            elif named:
                self.fail("a named argument")
            else:
                arguments.append(self._argument())
                if len(arguments) == 1 and self.accept("for"):
                    indices = self.indices()
                    arguments = [s.Comprehension(self.since(start), arguments[0], indices, is_reduction=True)]
        self.expect(")")
        return s.Call(self.since(function.at.start), function, tuple(arguments), named, is_partial)

    def _argument(self) -> s.Expression:
        return self.call(self.name(of_class=True), is_partial=True) if self.accept("function") else self.expression()

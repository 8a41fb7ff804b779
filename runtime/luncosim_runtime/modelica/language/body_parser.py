"""Parses equations and statements."""

from luncosim_runtime.modelica.language import syntax as s
from luncosim_runtime.modelica.language.expression_parser import ExpressionParser

_ENDS = {"end", "else", "elseif", "elsewhen", "equation", "algorithm", "public", "protected", "external", "eof"}


class BodyParser(ExpressionParser):
    def comment(self, of_class: bool = False) -> tuple[s.Span, ...]:
        """Passes a description. Returns the annotation after it, if there is one."""
        while self.accept("string") and self.accept("+"):
            pass
        start = self.start
        if not self.accept("annotation"):
            return ()
        found = self.since(start)
        if not of_class and "experiment" in self.source.text[found.start : found.end]:
            self.source.stray_experiments.append(found)
        return (found,)

    def opens_section(self) -> bool:
        return (self.peek() if self.kind == "initial" else self.kind) in ("equation", "algorithm")

    def body(self, is_algorithm: bool) -> s.Body:
        found = []
        while self.kind not in _ENDS and self.kind != "annotation" and not self.opens_section():
            found.append(self._item(is_algorithm))
            self.comment()
            self.expect(";")
        return tuple(found)

    def _item(self, is_algorithm: bool) -> s.Node:
        kind, start = self.kind, self.start
        if kind in ("if", "when", "for") or (kind == "while" and is_algorithm):
            node = self._block(is_algorithm)
            self.expect("end")
            self.expect(kind)
            return node
        if kind in ("break", "return") and is_algorithm:
            self.take()
            return s.Leave(self.since(start), kind)
        if not is_algorithm and self.accept("connect"):
            _, left, _, right, _ = self.expect("("), self.name(), self.expect(","), self.name(), self.expect(")")
            return s.Connect(self.since(start), left, right)
        target, sign = self.expression(), ":=" if is_algorithm else "="
        if isinstance(target, s.Call) and self.kind not in ("=", ":="):
            return target
        self.expect(sign)
        value = self.expression()
        return s.Equality(self.since(start), target, value)

    def _block(self, is_algorithm: bool) -> s.Node:
        start, kind = self.start, self.take()
        at = self.since(start)
        if kind == "for":
            indices, _ = self.indices(), self.expect("loop")
            return s.For(at, indices, self.body(is_algorithm))
        branches: list[tuple[s.Expression, s.Body]] = []
        while not branches or self.accept(f"else{kind}"):
            condition, _ = self.expression(), self.expect("loop" if kind == "while" else "then")
            branches.append((condition, self.body(is_algorithm)))
        if kind == "if":
            return s.If(at, tuple(branches), self.body(is_algorithm) if self.accept("else") else ())
        return s.When(at, tuple(branches)) if kind == "when" else s.While(at, *branches[0])

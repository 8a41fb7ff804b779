"""Builds Python `ast` nodes, each numbered with the script place that it comes from."""

import ast
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

# A test that may already be decided while compiling.
Test = ast.expr | bool
# A string is the name of a variable.
Expr = ast.expr | str

_LOAD, _STORE = ast.Load(), ast.Store()
_COMPARISONS: dict[str, ast.cmpop] = {
    "==": ast.Eq(),
    "!=": ast.NotEq(),
    "<": ast.Lt(),
    "<=": ast.LtE(),
    ">": ast.Gt(),
    ">=": ast.GtE(),
    "is": ast.Is(),
    "is not": ast.IsNot(),
    "in": ast.In(),
}
_OPERATORS: dict[str, ast.operator] = {
    "+": ast.Add(),
    "-": ast.Sub(),
    "*": ast.Mult(),
    "/": ast.Div(),
    "//": ast.FloorDiv(),
    "%": ast.Mod(),
    "&": ast.BitAnd(),
    "|": ast.BitOr(),
    "^": ast.BitXor(),
}


class Emitter:
    def __init__(self) -> None:
        self.body: list[ast.stmt] = []
        self.line: dict[str, Any] = {}

    def number(self, line: int) -> None:
        self.line = {"lineno": line, "end_lineno": line, "col_offset": 0, "end_col_offset": 0}

    @contextmanager
    def aside(self) -> Iterator[list[ast.stmt]]:
        """Collect statements apart from the current body."""
        outer, self.body = self.body, []
        yield self.body
        self.body = outer

    def load(self, expr: Expr) -> ast.expr:
        return ast.Name(expr, _LOAD, **self.line) if isinstance(expr, str) else expr

    def target(self, name: str) -> ast.Name:
        return ast.Name(name, _STORE, **self.line)

    def constant(self, value: Any) -> ast.expr:
        return ast.Constant(value, **self.line)

    def call(self, function: Expr, *args: Expr) -> ast.expr:
        return ast.Call(self.load(function), [self.load(arg) for arg in args], [], **self.line)

    def attribute(self, owner: Expr, name: str, store: bool = False) -> ast.Attribute:
        return ast.Attribute(self.load(owner), name, _STORE if store else _LOAD, **self.line)

    def item(self, container: Expr, key: ast.expr, store: bool = False) -> ast.Subscript:
        return ast.Subscript(self.load(container), key, _STORE if store else _LOAD, **self.line)

    def array(self, items: Iterable[Expr]) -> ast.expr:
        return ast.List([self.load(item) for item in items], _LOAD, **self.line)

    def row(self, items: Iterable[Expr], store: bool = False) -> ast.Tuple:
        return ast.Tuple([self.load(item) for item in items], _STORE if store else _LOAD, **self.line)

    def compare(self, left: Expr, symbol: str, right: Expr) -> ast.expr:
        return ast.Compare(self.load(left), [_COMPARISONS[symbol]], [self.load(right)], **self.line)

    def binary(self, left: ast.expr, symbol: str, right: ast.expr) -> ast.expr:
        return ast.BinOp(left, _OPERATORS[symbol], right, **self.line)

    def negation(self, test: ast.expr) -> ast.expr:
        return ast.UnaryOp(ast.Not(), test, **self.line)

    def either(self, *tests: ast.expr) -> ast.expr:
        return ast.BoolOp(ast.Or(), list(tests), **self.line) if len(tests) > 1 else tests[0]

    def every(self, *tests: Test) -> Test:
        if False in tests:
            return False
        undecided = [test for test in tests if not isinstance(test, bool)]
        if len(undecided) > 1:
            return ast.BoolOp(ast.And(), undecided, **self.line)
        return undecided[0] if undecided else True

    def expression(self, test: Test) -> ast.expr:
        return self.constant(test) if isinstance(test, bool) else test

    def choose(self, options: Sequence[tuple[Test, ast.expr]], otherwise: ast.expr) -> ast.expr:
        """The first option whose test holds."""
        for test, chosen in reversed(options):
            if test is not False:
                otherwise = chosen if test is True else ast.IfExp(test, chosen, otherwise, **self.line)
        return otherwise

    def assign(self, target: Expr, value: Expr) -> None:
        stored = self.target(target) if isinstance(target, str) else target
        self.body.append(ast.Assign([stored], self.load(value), **self.line))

    def adjust(self, owner: str, name: str, symbol: str, amount: int) -> None:
        target = self.attribute(owner, name, store=True)
        self.body.append(ast.AugAssign(target, _OPERATORS[symbol], self.constant(amount), **self.line))

    def run(self, expr: ast.expr) -> None:
        self.body.append(ast.Expr(expr, **self.line))

    def filled(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        return statements or [ast.Pass(**self.line)]

    def branch(self, test: Test, then: list[ast.stmt], otherwise: list[ast.stmt] | None = None) -> None:
        if isinstance(test, bool):
            self.body += then if test else otherwise or []
        else:
            self.body.append(ast.If(test, self.filled(then), otherwise or [], **self.line))

    def attempt(self, body: list[ast.stmt], error: str, handler: list[ast.stmt], name: str | None = None) -> None:
        clause = ast.ExceptHandler(self.load(error), name, handler, **self.line)
        self.body.append(ast.Try(self.filled(body), [clause], [], [], **self.line))

    def ensure(self, body: list[ast.stmt], always: list[ast.stmt]) -> None:
        self.body.append(ast.Try(self.filled(body), [], [], always, **self.line))

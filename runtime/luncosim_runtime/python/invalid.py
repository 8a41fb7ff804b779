"""Notices NumPy making a NaN, which `max` or a comparison would turn into a plausible number."""

import ast
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from types import CodeType

from luncosim_core.diagnostics import Location
from luncosim_runtime.python.bindings import Bindings
from luncosim_runtime.python.code import Module
from luncosim_runtime.python.liveness import Assignment, is_load, reached, spelt, targets_of
from luncosim_runtime.python.modules import tree_of

# The functions of NumPy, math and pandas that are made to take a NaN.
_TAKES_NAN = re.compile(r"is(na|nan|finite)|nan[a-z_]+|fm(ax|in)|(masked|fix)_invalid|(drop|fill|not)na")
_PICKS = "where", "select"  # their first argument is the condition


class _Paths:
    """Where each value of a program can go next. It is followed by name."""

    def __init__(self, modules: Sequence[Module]) -> None:
        self._trees = {it.file: tree_of(it) for it in modules}
        self._names = Bindings(list(self._trees.values()))
        self._uses: dict[object, list[ast.AST]] = defaultdict(list)
        for node in self._names.nodes:
            if is_load(node) and spelt(node):
                self._uses[self._key(node)].append(node)
        pairs = [(it, around) for around in self._names.nodes for it in ast.iter_child_nodes(around)]
        self._dealt_with = {it for it, around in pairs if _deals_with(it, around)}
        self._next: dict[ast.AST, list[ast.AST]]
        self._next = {it: list(self._after(it, around)) for it, around in pairs if isinstance(it, ast.expr)}
        self._next |= {it: self._loads(it.target) for it in self._names.nodes if isinstance(it, ast.AugAssign)}

    def is_dealt_with(self, code: CodeType, offset: int) -> bool:
        """Whether the result of that instruction reaches a test for NaN, or a choice among values."""
        line, last_line, column, last_column = next(islice(code.co_positions(), offset // 2, None))
        first, last = (line or 0, column or 0), (last_line or 0, last_column or 0)
        around: list[ast.AST] = [
            it
            for it in ast.walk(self._trees[code.co_filename])  # which meets the innermost last
            if isinstance(it, ast.expr | ast.AugAssign)
            and (it.lineno, it.col_offset) <= first
            and last <= (it.end_lineno or 0, it.end_col_offset or 0)
        ]
        return not self._dealt_with.isdisjoint(reached(self._next, around[-1:]))

    def _after(self, value: ast.AST, around: ast.AST) -> Iterator[ast.AST]:
        match around:
            case ast.Compare() | ast.Call(ast.Name("max" | "min")):
                pass  # it is lost here
            case ast.Return() | ast.Yield() if function := self._names.function_around.get(around):
                yield from (*self._uses[None, function.name], *self._uses[function.name])
            case ast.NamedExpr(target) | ast.For(target) | ast.comprehension(target):
                yield from (around, *self._loads(target))
            case ast.Call(called) if value is not called:
                yield around
                yield from self._parameters(called)
                if isinstance(called, ast.Attribute) and called.attr in ("append", "appendleft", "extend", "insert"):
                    yield from self._loads(called.value)
            case ast.keyword():
                yield from (it for it in self._names.nodes if isinstance(it, ast.Call) and around in it.keywords)
            case ast.expr():
                yield around
            case _ if isinstance(around, Assignment) and value is around.value:
                yield from (it for target in targets_of(around) for it in self._loads(target))

    def _parameters(self, called: ast.AST) -> Iterator[ast.AST]:
        for function in self._names.functions(called):
            yield from (use for it in function.args.args if it.arg != "self" for use in self._uses[function, it.arg])

    def _loads(self, target: ast.AST) -> list[ast.AST]:
        if isinstance(target, ast.Tuple | ast.List):
            return [use for it in target.elts for use in self._loads(it)]
        return self._loads(target.value) if isinstance(target, ast.Subscript) else self._uses[self._key(target)]

    def _key(self, node: ast.AST) -> object:
        return spelt(node) if isinstance(node, ast.Attribute) else self._names.variable(node, spelt(node))


def _deals_with(value: ast.AST, around: ast.AST) -> bool:
    match around:
        case ast.Call(called, [_, *choices]) if spelt(called) in _PICKS:
            return value in choices
        case ast.Call(called):
            return bool(_TAKES_NAN.fullmatch(spelt(called)))
        case ast.Subscript(base, ast.Compare() | ast.UnaryOp(ast.Invert())):  # a mask
            return value is base
        case ast.Subscript(base, ast.Name()):
            return value is base and not is_load(around)
        case ast.Compare(left, [ast.Eq() | ast.NotEq()], [right]):
            return ast.dump(left) == ast.dump(right)
    return False


@lru_cache(1024)
def _is_expected(modules: tuple[Module, ...], code: CodeType, offset: int) -> bool:
    return _Paths(modules).is_dealt_with(code, offset)


def noticing_nan(
    work: Callable[..., Sequence[float]], modules: Sequence[Module], fault: Callable[[Location], Exception]
) -> Callable[..., Sequence[float]]:
    """The fault is raised afterwards, since the program could catch it."""
    import numpy as np  # late, as most programs with a process of their own do without it

    own, places = {it.file for it in modules}, list[Location]()

    def note(_kind: str, _flags: int) -> None:
        frame = sys._getframe(1)
        while frame.f_back and frame.f_globals.get("__name__", "").startswith("numpy."):  # as in the mean of nothing
            frame = frame.f_back
        file = frame.f_code.co_filename
        if not places and file in own and not _is_expected(tuple(modules), frame.f_code, frame.f_lasti):
            places.append(Location(file, frame.f_lineno))

    watched = np.errstate(invalid="call", call=note)(work)

    def checked(*arguments: object) -> Sequence[float]:
        places.clear()
        outputs = watched(*arguments)
        if places:
            raise fault(places[0])
        return outputs

    return checked

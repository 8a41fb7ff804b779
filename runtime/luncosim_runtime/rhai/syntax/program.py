"""A parsed script, and what can be known of it without running it."""

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from msgspec import Struct

from luncosim_core.diagnostics import Location
from luncosim_runtime.rhai.errors import TooLargeError
from luncosim_runtime.rhai.limits import Limits
from luncosim_runtime.rhai.syntax import nodes
from luncosim_runtime.rhai.syntax.expressions import too_deep
from luncosim_runtime.rhai.syntax.lexer import tokenize
from luncosim_runtime.rhai.syntax.parser import Parser
from luncosim_runtime.rhai.values import Value


class CallSite(Struct, frozen=True):
    """A call as written: a method's receiver is not among its arguments. A module's function is named `m::f`."""

    name: str
    arity: int
    literal_args: tuple[Value, ...]
    location: Location
    method: bool


class Import(NamedTuple):
    path: str
    location: Location


class ParsedScript(Struct, frozen=True, eq=False):
    file: str
    source: str
    body: nodes.Block
    definitions: tuple[nodes.Function, ...]
    functions: frozenset[tuple[str, int]]
    calls: tuple[CallSite, ...]
    strings: frozenset[str]
    numbers: frozenset[float]
    imports: tuple[Import, ...]
    depths: Mapping[tuple[bool, int], Location]

    def check_depth(self, limits: Limits) -> None:
        for in_function, limit in ((False, limits.expression_depth), (True, limits.function_expression_depth)):
            if limit is not None and (at := self.depths.get((in_function, limit + 1))):
                raise too_deep(limit, at)


def parse(source: str, file: str, first_line: int = 1) -> ParsedScript:
    tokens = tokenize(source, file, first_line)
    parser = Parser(tokens)
    try:
        body = parser.script()
    except RecursionError:
        raise TooLargeError("the code is nested too deeply; move a part into a function", parser.token.at) from None
    paths = [(nodes.literal_value(found.path), found.at) for found in parser.imports]
    calls = sorted(parser.calls, key=lambda call: (call.at.line, call.at.column))
    return ParsedScript(
        file=file,
        source=source,
        body=body,
        definitions=tuple(parser.functions.values()),
        functions=frozenset((name, arity) for name, arity, _ in parser.functions),
        calls=tuple(map(_call_site, calls)),
        strings=frozenset(value for kind, value, _ in tokens if kind != "name" and type(value) is str),
        numbers=frozenset(float(value) for _, value, _ in tokens if type(value) is int or type(value) is float),
        imports=tuple(Import(path, at) for path, at in paths if type(path) is str),
        depths=parser.depths,
    )


# For files. A script's `eval` may parse any amount of text, so that is not kept.
parse_file = lru_cache(maxsize=64)(parse)


def _call_site(call: nodes.Call | nodes.Method) -> CallSite:
    name = "::".join((*call.modules, call.name)) if isinstance(call, nodes.Call) else call.name
    literals = tuple(map(nodes.literal_value, call.args))
    return CallSite(name, len(call.args), literals, call.at, isinstance(call, nodes.Method))

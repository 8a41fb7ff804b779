"""Whole functions and closures, and the code object that defines them."""

import ast
import sys
from collections.abc import Sequence
from types import CodeType
from typing import Any

from luncosim_runtime.rhai.compiler.control import statements
from luncosim_runtime.rhai.compiler.frame import (
    RETURN,
    FunctionFacts,
    FunctionFrame,
    FunctionGroup,
    Operand,
    Variable,
    value_of,
)
from luncosim_runtime.rhai.compiler.variables import declare, initialise
from luncosim_runtime.rhai.errors import TOP_LEVEL, TooLargeError
from luncosim_runtime.rhai.syntax import nodes
from luncosim_runtime.rhai.values import FnPtr

# Each pass may find more variables that change type. After these, none is given one, so the cost stays linear.
_PASSES_WITH_TYPES = 3
_NEWER_FIELDS: dict[str, Any] = {"type_params": []} if sys.version_info >= (3, 12) else {}


def define(assembly: FunctionGroup, symbol: str, node: nodes.Function, in_scope: bool = False) -> None:
    """Add a function. One that runs `in_scope` takes the caller's variables as its first argument."""
    facts, defined, passes = FunctionFacts(by_name=in_scope, stale=True), len(assembly.definitions), 0
    while facts.stale:
        passes += 1
        facts.stale, facts.infer = False, passes <= _PASSES_WITH_TYPES
        del assembly.definitions[defined:]
        frame = FunctionFrame(assembly, facts, node.name)
        frame.publishes = node.name == TOP_LEVEL and not in_scope
        frame.locate(node.at)
        if facts.by_name and not in_scope:
            frame.assign(frame.scope, frame.call("dict"))
        try:
            _emit(frame, symbol, node.parameters, node.body.statements, takes_scope=in_scope)
        except RecursionError:
            raise _too_complex(assembly) from None


def assemble(assembly: FunctionGroup) -> CodeType:
    try:
        return compile(ast.Module(assembly.definitions, []), "<rhai>", "exec")
    except RecursionError:
        raise _too_complex(assembly) from None


def _too_complex(assembly: FunctionGroup) -> TooLargeError:
    return TooLargeError("the code is nested too deeply to compile; move a part into a function", assembly.sites[-1][1])


@value_of.register
def _closure(node: nodes.Closure, frame: FunctionFrame) -> Operand:
    by_name = frame.facts.by_name
    inner = FunctionFrame(frame.assembly, frame.facts, "a closure", None if by_name else frame)
    inner.locate(node.at)
    symbol = f"closure {len(frame.assembly.sites)}"
    if by_name:
        inner.assign(inner.scope, inner.call("inner_scope", inner.scope))
    _emit(inner, symbol, node.parameters, [node.body], takes_scope=by_name)
    frame.locate(node.at)
    captured = [frame.call("inner_scope", frame.scope)] if by_name else [outer.slot for outer in inner.captures]
    name, arity = frame.constant(f"anon${node.at.line}_{node.at.column}"), frame.constant(len(node.parameters))
    return Operand(frame.call("closure", name, arity, symbol, *captured), FnPtr)


def _emit(
    frame: FunctionFrame,
    symbol: str,
    parameters: list[nodes.Declaration],
    body: Sequence[nodes.Node],
    takes_scope: bool,
) -> None:
    entry = frame.line
    variables = [declare(frame, parameter) for parameter in parameters]
    for variable in variables:
        variable.borrowed = True
    with frame.charged(checked=True) as code:
        statements(frame, body, RETURN)
        frame.cost += len(parameters) + len(frame.captures)
        frame.line = entry
    for variable in variables:
        _take_argument(frame, variable)
    if frame.link.limits.metered:
        frame.stop_if(frame.compare(frame.attribute("meter", "depth"), ">=", frame.attribute("meter", "max_depth")))
        frame.adjust("meter", "depth", "+", 1)
        with frame.aside() as leave:
            frame.adjust("meter", "depth", "-", 1)
        frame.ensure(code, leave)
    else:
        frame.body += code
    leading = ["scope"] if takes_scope else [variable.slot for variable in frame.captures.values()]
    names = [ast.arg(name, **entry) for name in (*leading, "this", *(variable.slot for variable in variables))]
    signature = ast.arguments(names, [], None, [], [], None, [])
    frame.assembly.definitions.append(ast.FunctionDef(symbol, signature, frame.body, [], **_NEWER_FIELDS, **entry))


def _take_argument(frame: FunctionFrame, variable: Variable) -> None:
    if variable.mutated or variable.boxed:
        initialise(frame, variable, frame.owned(Operand(frame.load(variable.slot), None, variable)).expr)

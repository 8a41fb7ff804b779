"""DAE expressions as tensors of CasADi scalars. Functions are inlined and loops unrolled."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import count
from math import nan

import casadi as ca
import numpy as np
from casadi import SX
from msgspec import Struct, field
from msgspec.structs import replace

from luncosim_core.diagnostics import Location
from luncosim_runtime.modelica.program import Named
from luncosim_runtime.modelica.translate.dae import Dae, Json, Node, invalid, tagged, unsupported
from luncosim_runtime.modelica.translate.flat import Check, Flat
from luncosim_runtime.modelica.translate.operators import BUILTINS, ORDERINGS, ROUNDINGS, UNARY, UNDEFINED, binary
from luncosim_runtime.modelica.translate.symbolic import TRUE, any_of, both, choose, key, keys_in
from luncosim_runtime.modelica.translate.tables import Table
from luncosim_runtime.modelica.translate.tensors import (
    MAX_ELEMENTS,
    Record,
    Tensor,
    Text,
    TooLargeError,
    bounded_size,
    elementwise,
    scalar,
    select,
    stack,
)

SYMBOL_PREFIXES = ("ModelicaStandardTables_CombiTable1D_", "ModelicaStandardTables_CombiTimeTable_")
TIME_ARGUMENTS = (3, 7)  # where a time table's constructor takes its start and its shift
NEVER = 1e60  # a table's rows raise their own events, so the library's timer need not
MAX_CALL_DEPTH = 100


class Scope(Struct, frozen=True):
    events: bool  # whether relations and roundings raise events here
    binders: dict[int, tuple[int, ...]] = field(default_factory=dict)
    arguments: Sequence[Tensor] = ()
    definitions: dict[int, Tensor] = field(default_factory=dict)  # a function's assignments, by ordinal
    depth: int = 0
    memo: dict[tuple[int, bool], tuple[Tensor, list[Check]]] = field(default_factory=dict)

    def at_point(self, domain: int, point: tuple[int, ...]) -> "Scope":
        return replace(self, binders={**self.binders, domain: point}, memo={})


class Evaluator:
    """Adds the switches and checks that expressions imply to the flat model."""

    def __init__(self, dae: Dae, flat: Flat, coordinate: Callable[[str, Json, Location], Tensor]) -> None:
        self._dae = dae
        self._flat = flat
        self._coordinate = coordinate
        self._switches: dict[tuple[str | int | float, ...], SX] = {}
        self.tables: list[str] = []  # the handles that have been read
        self.continuous = {key(flat.time)}  # symbols that change between events

    def value(self, index: int, scope: Scope) -> Tensor:
        checks = self._flat.checks
        if known := scope.memo.get((index, scope.events)):
            checks += known[1]
            return known[0]
        first = len(checks)
        try:
            result = self._evaluate(self._dae.nodes[index], scope)
        except TooLargeError:
            what = f"this array has over {MAX_ELEMENTS} elements"
            raise unsupported(what, "make it smaller", self._at(self._dae.nodes[index])) from None
        checks[first:] = own = list(dict.fromkeys(checks[first:]))
        scope.memo[index, scope.events] = result, own
        return result

    def guarded(self, index: int, scope: Scope, guard: SX, momentary: bool = False) -> Tensor:
        """The value of an expression whose assertions count only while `guard` holds."""
        checks = self._flat.checks
        first = len(checks)
        result = self.value(index, scope)
        checks[first:] = [
            replace(check, active=both(guard, check.active), momentary=momentary) for check in checks[first:]
        ]
        return result

    def message(self, index: int, scope: Scope) -> tuple[str | SX, ...]:
        text: Text = self.value(index, replace(scope, events=False)).item
        return text.parts

    def _at(self, node: Node) -> Location:
        return self._dae.locate(node.provenance)

    def _evaluate(self, node: Node, scope: Scope) -> Tensor:
        fields = node.fields
        match node.kind:
            case "literal":
                kind, value = tagged(fields)
                return scalar(Text((value,)) if kind == "string" else value)
            case "coordinate":
                kind, which = tagged(fields)
                if kind == "binder":
                    return scalar(scope.binders[which["domain"]][which["ordinal"]])
                if kind == "function_parameter":
                    return scope.arguments[int(which["ordinal"])]
                return self._coordinate(kind, which, self._at(node))
            case "unary":
                return elementwise(UNARY[fields["operator"]], self.value(fields["operand"], scope))
            case "binary":
                left, right = self.value(fields["lhs"], scope), self.value(fields["rhs"], scope)
                if fields["operator"] in ORDERINGS and scope.events:
                    return elementwise(partial(self._relation, node, fields["operator"]), left, right)
                return binary(fields["operator"], left, right)
            case "conditional":
                return self._conditional(node.operands, scope)
            case "array":
                if not node.operands:
                    return Tensor(self._dae.shape(fields["value_type"]), [])
                return stack([self.value(operand, scope) for operand in node.operands], (len(node.operands),))
            case "record":
                return scalar(Record(tuple(self.value(operand, scope) for operand in node.operands)))
            case "field":
                base = self.value(fields["base"], scope)
                return stack([record.fields[fields["field"]] for record in base.numbers], base.shape)
            case "range":
                return self._range(node, scope)
            case "comprehension":
                domain = fields["domain"]
                parts = [self.value(fields["body"], scope.at_point(domain, at)) for at in self._dae.points(domain)]
                return stack(parts, tuple(map(len, self._dae.axes(domain))))
            case "index" | "array_update":
                return self._subscripted(node, scope)
            case "builtin":
                return self._builtin(node, scope)
            case "call":
                return self._call(node, scope)
            case "function_value":
                return scope.definitions[fields["definition_ordinal"]]
            case "string_conversion":
                return scalar(Text((self.value(fields["value"], scope).item,)))
            case kind:
                raise unsupported(
                    f"a {kind.replace('_', ' ')} is not supported", "use `when sample(...)` and `pre`", self._at(node)
                )

    def _varies(self, *expressions: SX) -> bool:
        return not self.continuous.isdisjoint(keys_in(*expressions))

    def _new_switch(self, identity: str, *operands: SX) -> tuple[SX, bool]:
        """One symbol for all spellings of a relation, so that they switch in the same event."""
        found = (identity, *(float(part) if part.is_constant() else str(key(part)) for part in operands))
        fresh = found not in self._switches
        return self._switches.setdefault(found, SX.sym("switch")), fresh

    def _named(self, node: Node) -> Named:
        return Named(self._dae.spelling(node.provenance), self._at(node))

    def _relation(self, node: Node, ordering: str, left: SX, right: SX) -> SX:
        live = ORDERINGS[ordering](left, right)
        if not self._varies(left, right):
            return live
        held, fresh = self._new_switch(ordering, left, right)
        if fresh:
            side = (2 * held - 1) * (1 if ordering.startswith("greater") else -1)
            self._flat.add_switch(self._named(node), held, live, (side * left, side * right))
        return held

    def _floor(self, node: Node, value: SX) -> SX:
        if not self._varies(value):
            return ca.floor(value)
        held = SX.sym("whole")
        self._flat.add_switch(self._named(node), held, ca.floor(value), (value, held), (held + 1, value))
        return held

    def _conditional(self, operands: Sequence[int], scope: Scope) -> Tensor:
        """Operands are condition, value, condition, value, ..., fallback. A dead branch may not even be valid."""
        branches = []
        reached, fallback = TRUE, operands[-1]
        for test, branch in zip(operands[:-1:2], operands[1::2], strict=True):
            condition = self.guarded(test, scope, reached).item
            if condition.is_one():
                fallback = branch
                break
            if not condition.is_zero():
                branches.append((condition, self.guarded(branch, scope, both(reached, condition))))
                reached = both(reached, ca.logic_not(condition))
        result = self.guarded(fallback, scope, reached)
        for condition, value in reversed(branches):
            result = select(condition, value, result)
        return result

    def _range(self, node: Node, scope: Scope) -> Tensor:
        indices = (node.fields.get(f"{name}_expression") for name in ("start", "explicit_step", "stop"))
        bounds = [SX(1) if index is None else self.value(index, scope).item for index in indices]
        if not all(bound.is_constant() for bound in bounds):
            raise unsupported("the length of this range can change", "give it constant or final bounds", self._at(node))
        start, step, stop = map(float, bounds)
        size = bounded_size(max(0, int(np.floor((stop - start) / step + 1e-12)) + 1))
        return Tensor((size,), [SX(start + step * index) for index in range(size)])

    def _subscripted(self, node: Node, scope: Scope) -> Tensor:
        base = self.value(node.fields["base"], scope)
        subscripts = [
            Tensor((extent,), [SX(index + 1) for index in range(extent)]) if kind == "whole" else self.value(at, scope)
            for (kind, at), extent in zip(map(tagged, node.subscripts), base.shape, strict=False)
        ]
        outer = tuple(extent for subscript in subscripts for extent in subscript.shape)
        inner = base.shape[len(subscripts) :]
        choices = [
            list(self._choices([axis.items[at] for axis, at in zip(subscripts, place, strict=True)], base, node))
            for place in np.ndindex(*(len(subscript.items) for subscript in subscripts))
        ]
        positions = base.positions
        if node.kind == "index":
            parts = []
            for options in choices:
                part = base.take(positions[options[0][1]]) if options else scalar(nan).spread(inner)
                for condition, place in options[1:]:
                    part = select(condition, base.take(positions[place]), part)
                parts.append(part)
            return Tensor(outer + inner, stack(parts, ()).items)
        update = self.value(node.fields["value"], scope).spread(outer + inner)
        items = list(base.items)
        for options, sources in zip(choices, np.array_split(update.positions.ravel(), len(choices) or 1), strict=False):
            for condition, place in options:
                for target, source in zip(np.ravel(positions[place]), sources, strict=True):
                    new = update.take(source)
                    items[target] = (new if condition.is_one() else select(condition, new, scalar(items[target]))).item
        return Tensor(base.shape, items)

    def _choices(self, indices: Sequence[SX], base: Tensor, node: Node) -> Iterator[tuple[SX, tuple[int, ...]]]:
        """Each place that the indices may mean, with the condition under which they do."""
        pairs = list(zip(indices, base.shape, strict=False))
        outside = any_of(side for index, extent in pairs for side in (index < 1, index > extent))
        if not outside.is_zero():
            message = (f"a subscript of {self._dae.spelling(node.provenance)} is out of range",)
            self._flat.checks.append(Check("error", outside, message, self._at(node)))
        options: list[tuple[SX, tuple[int, ...]]] = [] if outside.is_one() else [(TRUE, ())]
        for index, extent in pairs:
            candidates = [int(index) - 1] if index.is_constant() else range(extent)
            options = [
                (both(so_far, ca.eq(index, at + 1)), (*place, at)) for so_far, place in options for at in candidates
            ]
        yield from options

    def _builtin(self, node: Node, scope: Scope) -> Tensor:
        name = node.fields["builtin"]
        if name in ("no_event", "smooth"):
            return self.value(node.operands[-1], replace(scope, events=False))
        operands = [self.value(operand, scope) for operand in node.operands]
        if name in ROUNDINGS:
            floor = partial(self._floor, node) if scope.events else ca.floor
            return elementwise(partial(ROUNDINGS[name], floor), *operands)
        return self._apply(name, operands, node)

    def _apply(self, name: str, operands: list[Tensor], node: Node) -> Tensor:
        if name not in BUILTINS:
            raise unsupported(f"the function {name} is not supported", "write it out", self._at(node))
        for value in operands[0].items if name in UNDEFINED else ():
            if not (outside := UNDEFINED[name](value)).is_zero():
                message = (f"{name}(", value, ") is undefined; limit its argument with `max` or `min`")
                self._flat.checks.append(Check("error", outside, message, self._at(node)))
        return BUILTINS[name](*operands)

    def _call(self, node: Node, scope: Scope) -> Tensor:
        """The first node of a call holds the arguments, and the nodes for its other outputs name that one."""
        owner = node.fields["owner"]
        memo_key = (-1 - owner, scope.events)
        if memo_key not in scope.memo:
            first = len(self._flat.checks)
            outputs = self._inline(self._dae.nodes[owner], scope)
            scope.memo[memo_key] = scalar(Record(outputs)), self._flat.checks[first:]
        results, checks = scope.memo[memo_key]
        self._flat.checks += checks
        record: Record = results.item
        return record.fields[int(node.fields["output"])]

    def _inline(self, call: Node, scope: Scope) -> tuple[Tensor, ...]:
        function = self._dae.storage["functions"][call.fields["function"]]
        name = function["name"]
        if str((function.get("external") or {}).get("symbol")).startswith(SYMBOL_PREFIXES):
            return (scalar(self._look_up(call, function["external"]["symbol"], scope)),)
        if (external := function.get("external")) and external["language"] == "builtin":
            inside = Scope(False, arguments=[self.value(operand, scope) for operand in call.operands])
            operands = [self.value(argument["input"], inside) for argument in external["arguments"]]
            return (self._apply(external["symbol"], operands, call),)
        if external:
            raise unsupported(
                f"{name} is an external function, which could run native code", "write it in Modelica", self._at(call)
            )
        if scope.depth > MAX_CALL_DEPTH:
            raise unsupported(
                f"the recursion of {name} does not end at a constant depth", "use a for loop", self._at(call)
            )
        arguments = [self.value(operand, scope) for operand in call.operands]
        values: dict[int, Tensor] = {}
        self._run(function["statements"], Scope(False, arguments=arguments, depth=scope.depth + 1), values, count())
        if missing := [output["name"] for at, output in enumerate(function["outputs"]) if at not in values]:
            raise invalid(f"{name} never assigns {missing[0]}", "assign it", self._dae.locate(function["declaration"]))
        return tuple(values[at] for at in range(len(function["outputs"])))

    def _look_up(self, call: Node, symbol: str, scope: Scope) -> SX:
        if symbol.endswith("_nextTimeEvent"):
            return SX(NEVER)
        at, handle = self._at(call), self._dae.nodes[call.operands[0]]
        if not symbol.endswith("_getValue") or handle.kind != "coordinate":
            raise unsupported("this use of a table is not supported", "read the table through its block", at)
        variable = self._dae.storage["variables"][handle.fields["parameter"]]
        entry = self._dae.tables[self._dae.nodes[variable["attributes"]["binding"]].fields["integer"]]
        table = Table(np.array(entry["data"]), entry["smoothness"], entry["extrapolation"], at)
        self.tables.append(variable["name"])
        column, x = (self.value(operand, scope).item for operand in call.operands[1:3])
        started = TRUE
        if timed := "Time" in symbol:
            arguments = self._dae.flat["variables"][variable["name"]]["binding"]["FunctionCall"]["args"]
            start, shift = (self._setting(arguments[place], at) for place in TIME_ARGUMENTS)
            started, x = self._relation(call, "greater_equal", x, start), x - shift
        column = entry["columns"][int(column) - 1]
        return choose(
            started, table.value(self._flat, column, x, self._named(call), timed or scope.events, started), SX(0)
        )

    def _setting(self, expression: Json, at: Location) -> SX:
        """An argument of a table's constructor. Only rumoca's flat model has these."""
        match expression:
            case {"Literal": {"value": value}}:
                return SX(float(tagged(value)[1]))
            case {"Binary": {"op": "Div", "lhs": left, "rhs": right}}:
                return self._setting(left, at) / self._setting(right, at)
            case {"VarRef": {"name": {"name": name}, "subscripts": []}}:
                names = [variable["name"] for variable in self._dae.storage["variables"]]
                return self._coordinate("parameter", names.index(name), at).item
        raise unsupported("this table's start time is not supported", "read the table through its block", at)

    def _run(self, statements: Json, scope: Scope, values: dict[int, Tensor], ordinals: Iterator[int]) -> None:
        """Definitions are numbered in textual order. A loop defines what it carries twice: on entry and on exit."""

        def define(targets: Sequence[int]) -> None:
            for target, ordinal in zip(targets, ordinals, strict=False):
                if target in values:
                    scope.definitions[ordinal] = values[target]

        for kind, statement in map(tagged, statements):
            if kind == "assertion":
                failed = ca.logic_not(self.value(statement["condition"], scope).item)
                at = self._dae.locate(statement["provenance"])
                self._flat.checks.append(
                    Check(statement["level"], failed, self.message(statement["message"], scope), at)
                )
            elif kind == "for":
                carried, domain = statement["targets"], statement["domain"]
                numbers = [next(ordinals) for _ in range(len(carried) + _definition_count(statement["statements"]))]
                for point in self._dae.points(domain):
                    scope.definitions.update(
                        (at, values[to]) for at, to in zip(numbers, carried, strict=False) if to in values
                    )
                    self._run(
                        statement["statements"], scope.at_point(domain, point), values, iter(numbers[len(carried) :])
                    )
                define(carried)
            else:
                assignments = statement.get("assignments", [statement])
                values.update({entry["target"]: self.value(entry["rhs"], scope) for entry in assignments})
                define([entry["target"] for entry in assignments])


def _definition_count(statements: Json) -> int:
    return sum(
        2 * len(statement["targets"]) + _definition_count(statement["statements"])
        if kind == "for"
        else len(statement.get("assignments", [statement]))
        for kind, statement in map(tagged, statements)
        if kind != "assertion"
    )

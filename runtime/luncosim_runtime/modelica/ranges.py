"""What an output of a model can be, whatever its states, its parameters and the time are. It errs towards more.

An output has two ranges. The one as written lets every branch of an `if`, `min`, `max` or `abs` be taken, and lets
a bounded function, such as `sqrt`, `tanh` or `mod`, give anything. The possible one has only the branches that can
be, found by trying each side of each comparison in turn.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache

import casadi as ca
from casadi import SX

from luncosim_runtime.modelica import intervals
from luncosim_runtime.modelica.intervals import ANY, EITHER, ONE, ZERO, Interval, Values, is_one_number, union
from luncosim_runtime.modelica.model import CompiledModel

_MOST_NODES, _MOST_DEPTH = 400, 60  # what lies further behind an output may be anything
_MOST_WORK = 20_000  # operations that the cases of one output may take
_ROUNDS = 5  # after which a held value that still finds new values, as a counter does, may be anything
_LEAF, _CHOICE = -1, -2
_RELATIONS = (ca.OP_LT, ca.OP_LE, ca.OP_EQ, ca.OP_NE)
_LOGIC = (ca.OP_NOT, ca.OP_AND, ca.OP_OR)
_BOUNDED = (ca.OP_SQ, ca.OP_SQRT, ca.OP_EXP, ca.OP_TANH, ca.OP_SIGN, ca.OP_COSH, ca.OP_POW, ca.OP_CONSTPOW)
_WAVES = (ca.OP_SIN, ca.OP_COS, ca.OP_ASIN, ca.OP_ACOS, ca.OP_ATAN, ca.OP_ATAN2, ca.OP_FMOD, intervals.MOD)
_SCALINGS = (ca.OP_ADD, ca.OP_SUB, ca.OP_MUL, ca.OP_DIV, ca.OP_NEG, ca.OP_TWICE)

_Node = tuple[int, tuple[int, ...]]  # an operation, and the earlier nodes that it takes
_Case = Mapping[int, Interval]
Held = tuple[Values, ...]  # what each `pre` can be


class _Formulas:
    def __init__(self, model: CompiledModel) -> None:
        function, program = model.function("formulas"), model.program
        arguments = function.sx_in()
        self.outputs, self.definitions, self.starts, *of_states = function.call(arguments)
        self.halts, self.resets, self.firsts, self.rates = of_states
        self.time = arguments[0].element_hash()
        self.inputs, self.discretes, self.held, self.parameters = (
            {it.element_hash(): at for at, it in enumerate(each.nonzeros())} for each in arguments[1:5]
        )
        self.initial = [it.element_hash() for it in arguments[5].nonzeros() if it.name() == "initial"]
        self.places = {it.name: at for at, it in enumerate(program.outputs)}
        self.names = {it.element_hash(): name for name, at in self.places.items() for it in [self.outputs[at]]}
        self.shaping = [it for it in program.declared if it.name in model.structural]


formulas_of = lru_cache(maxsize=64)(_Formulas)


class OutputFormula:
    """The part of a model that one output is computed from."""

    def __init__(self, model: CompiledModel, name: str, condition: SX | None = None) -> None:
        """With a condition, that is what is worked out, and `edges` tells how it hangs on the output, if any."""
        self._model, self._formulas = model, formulas_of(model)
        self._nodes: list[_Node] = []
        self._known: dict[object, int] = {}
        self._numbers: dict[int, Values] = {}
        self._stubs: set[int] = set()  # conditions that are a plain true or false
        self._held: dict[int, tuple[int, int]] = {}  # for each `pre`, the nodes of its first and of its next value
        self.inputs: dict[int, str] = {}
        self._timed: set[int] = set()  # the time, and formulas of it
        self._pending: list[tuple[int, int]] = []
        self._formula = self._formulas.outputs[self._formulas.places[name]] if name else SX(0)
        self._unit, is_boolean = (model.variables[name].unit, model.variables[name].is_boolean) if name else ("", False)
        self._value = self._node(self._formula, 0)
        self._root = self._value if condition is None else self._node(condition, 0)
        for node, at in self._pending:
            self._held[node] = self._node(self._formulas.starts[at], 0), self._node(self._formulas.definitions[at], 0)
        self._is_stub = self._root in self._numbers and (self._numbers[self._root] == ZERO or is_boolean)
        # A parameter that shapes the equations has left no trace in them, and may be all that made this a number.
        self._is_shaped = self._root in self._numbers and bool(self._formulas.shaping)
        self._ranges: dict[object, Values] = {}
        self._work = 0
        names = self._formulas.names
        self._named = {node: names[key] for key, node in self._known.items() if key in names} | self.inputs
        self._declared: dict[int, Interval] = {}  # these bound no value, but a condition beyond them cannot hold

    @property
    def is_command(self) -> bool:
        """Whether it is worked out from an input, as a controller's is, and does not only show one."""
        sums = (operands for operation, operands in self._nodes if operation in (ca.OP_ADD, ca.OP_SUB, ca.OP_MUL))
        return any(not self.inputs.keys().isdisjoint(it) for it in sums)

    @property
    def is_whole(self) -> bool:
        """Whether it is a plain 1 or 100 %, as a value divided by itself is."""
        whole = 100.0 if self._unit == "%" else 1.0
        return (
            self._unit in ("", "1", "%") and not self._is_shaped and self._numbers.get(self._root) == ((whole, whole),)
        )

    @property
    def only_scales(self) -> bool:
        return all(self._nodes[it][0] in (_LEAF, *_SCALINGS) for it in self._behind(self._root))

    @property
    def tests_time(self) -> bool:
        return "clock" in self._known

    @property
    def follows_only_clock(self) -> bool:
        formulas = self._formulas
        planned = map(self._known.get, ("clock", formulas.time, *formulas.initial, *formulas.parameters))
        still = {*planned, *self._numbers, *self._held, *(first for first, _ in self._held.values())}
        needed = self._behind(self._root).union(*(self._behind(it) for _, it in self._held.values()))
        return all(it in still for it in needed if self._nodes[it][0] == _LEAF)

    def uses(self, operations: set[int]) -> bool:
        """Whether its value is made with one of those. The rounding inside a `mod` does not count."""
        return any(self._nodes[it][0] in operations for it in self._behind(self._root))

    def _behind(self, last: int) -> set[int]:
        needed = {last}
        for node in range(last, -1, -1):
            needed.update(self._nodes[node][1] if node in needed else ())
        return needed

    def _unscaled(self) -> int:
        """The node that it only scales and shifts by numbers."""
        node = self._root
        while self._nodes[node][0] in _SCALINGS:
            if len(moving := [it for it in self._nodes[node][1] if it not in self._numbers]) != 1:
                break
            (node,) = moving
        return node

    def wrapped(self) -> Values:
        """Its range if it is an angle that wraps at a whole turn, in any scale."""
        operation, operands = self._nodes[self._unscaled()]
        by = self._numbers.get(operands[1], ZERO)[0][0] if operation in (ca.OP_FMOD, intervals.MOD) else 0.0
        is_turn = operation == ca.OP_ATAN2 or any(math.isclose(by, it, rel_tol=1e-3) for it in (360, math.tau))
        is_profile = bool(by) and operands[0] == self._known.get(self._formulas.time)
        found = self._evaluate(self._numbers, {}, False, bound_waves=True) if is_turn and not is_profile else None
        return found[self._root] if found else ANY

    def folded(self) -> Values:
        """Its range if it is a `mod` or an angle, in any scale, or a bare sine or cosine, and no profile in time."""
        operation = self._nodes[node := self._unscaled()][0]
        is_by_parameter = operation in (ca.OP_FMOD, intervals.MOD) and self._nodes[node][1][1] not in self._numbers
        if operation not in _WAVES or is_by_parameter:
            return ANY
        leaves = {it for it in self._behind(node) if self._nodes[it][0] == _LEAF and it not in self._numbers}
        leaves -= {*self._timed, self._known.get("clock")}
        if operation in (ca.OP_SIN, ca.OP_COS):
            is_folded = node == self._root and bool(leaves) and (node not in self._timed or bool(self.inputs))
        else:
            is_folded = bool(leaves)
        found = self._evaluate(self._numbers, {}, False, bound_waves=True) if is_folded else None
        return found[self._root] if found else ANY

    def edges(self) -> list[float]:
        """The numbers that the condition compares the output with."""
        pairs = (operands for operation, operands in self._nodes if operation in _RELATIONS and self._value in operands)
        return sorted({self._numbers[it][0][0] for pair in pairs for it in pair if it in self._numbers})

    def may_hold(self, cell: Interval) -> bool:
        """The condition, while the output lies in there."""
        self._work = 0
        return any(it[self._root] != ZERO for it in self._cases(self._numbers, {self._value: cell}, False))

    def range(
        self, given: Callable[[str], Values], declared: Callable[[str], Interval], until: float, *, as_written: bool
    ) -> Values:
        """`given` says what each input can be in a run of that many seconds, and `declared` what any variable may."""
        if self._is_shaped or (as_written and self._is_stub):
            return ANY
        leaves = self._numbers | {node: given(name) for node, name in self.inputs.items()}
        if "clock" in self._known and not as_written:
            start = self._model.program.experiment.start or 0.0
            leaves[self._known["clock"]] = ((min(start, 0.0), until + max(start, 0.0)),)
        bounds = (
            {} if as_written else {node: declared(it) for node, it in self._named.items() if node not in self._numbers}
        )
        if (asked := (as_written, *leaves.values(), *bounds.values())) not in self._ranges:
            leaves |= dict.fromkeys(self._stubs if as_written else (), EITHER)
            self._declared = bounds
            self._ranges[asked] = self._settled(leaves, as_written)
            self._declared = {}
        return self._ranges[asked]

    def first_held(self, given: Mapping[str, Values]) -> Held:
        first = self._evaluate(self._numbers | {node: given[it] for node, it in self.inputs.items()}, {}, False)
        assert first
        return tuple(first[start] for start, _ in self._held.values())

    def steps(self, given: Mapping[str, Values], held: Held) -> set[tuple[Values, Held]]:
        """Each way that one step can go: the output, and what is held after it."""
        self._work = 0
        leaves = self._numbers | {node: given[it] for node, it in self.inputs.items()}
        cases = self._cases(leaves | dict(zip(self._held, held, strict=True)), {}, False)
        return {(it[self._root], tuple(it[following] for _, following in self._held.values())) for it in cases}

    def _settled(self, leaves: dict[int, Values], as_written: bool) -> Values:
        """Each `pre` begins with its start value, and gains what its definition can give until that is nothing new."""
        self._work, rounds = 0, 0
        first = self._evaluate(leaves, {}, as_written)
        assert first
        leaves |= {node: first[start] for node, (start, _) in self._held.items()}
        while True:
            cases = list(self._cases(leaves, {}, as_written))
            grown = {
                node: union([*leaves[node], *(it for case in cases for it in case[following])])
                for node, (_, following) in self._held.items()
            }
            if not (grown := {node: it for node, it in grown.items() if it != leaves[node]}):
                return union(it for case in cases for it in case[self._root]) or ANY
            rounds += 1
            leaves |= grown if rounds < _ROUNDS else dict.fromkeys(grown, ANY)
            if rounds > 2 * _ROUNDS:
                leaves |= dict.fromkeys(self._held, ANY)

    def _cases(self, leaves: Mapping[int, Values], case: _Case, as_written: bool) -> Iterator[list[Values]]:
        if not (values := self._evaluate(leaves, case, as_written)):
            return
        if as_written or self._work > _MOST_WORK or not (undecided := self._undecided(values)):
            yield values
            return
        node, level = undecided
        for cell in intervals.around(level):
            for narrower in intervals.within((case.get(node, ANY[0]),), cell):
                yield from self._cases(leaves, {**case, node: narrower}, as_written)

    def _undecided(self, values: list[Values]) -> tuple[int, float] | None:
        """A node that something still open compares with a number, and that number."""
        is_open = {self._root, *(following for _, following in self._held.values())}
        found = None
        for node in range(len(values) - 1, -1, -1):
            operation, operands = self._nodes[node]
            if node not in is_open or is_one_number(values[node]):
                continue
            is_open.update(operands)
            if operation in _RELATIONS:
                for side, other in (operands, operands[::-1]):
                    found = (side, values[other][0][0]) if is_one_number(values[other]) else found
            elif operation in (*_LOGIC, _CHOICE):
                tested = operands[:1] if operation == _CHOICE else operands
                found = next(((it, 0.0) for it in tested if intervals.truths(values[it]) == EITHER), found)
        return found

    def _evaluate(
        self, leaves: Mapping[int, Values], case: _Case, as_written: bool, *, bound_waves: bool = False
    ) -> list[Values] | None:
        """None if the case cannot arise."""
        self._work += len(self._nodes)
        values: list[Values] = []
        tested: list[Values] = []  # a wave or a profile in time is no clamp, but a condition on it may never hold
        for node, (operation, operands) in enumerate(self._nodes):
            taken, narrow = [values[it] for it in operands], [tested[it] for it in operands]
            if operation == _LEAF:
                found = bounded = leaves.get(node, ANY)
            elif as_written and operation in _RELATIONS and self._tests_a_stuck_value(operands, taken):
                found = bounded = EITHER
            else:
                found = bounded = self._applied(operation, narrow, as_written)
                if operation in _WAVES or (operation in _BOUNDED and node in self._timed):
                    found = ANY
                elif operation not in _RELATIONS and taken != narrow:
                    found = self._applied(operation, taken, as_written)
            if node in self._declared:
                bounded = intervals.within(bounded, self._declared[node]) or bounded
            if node in case:
                found, bounded = intervals.within(found, case[node]), intervals.within(bounded, case[node])
                if not (found and bounded):
                    return None
            values.append(found)
            tested.append(bounded)
        return tested if bound_waves else values

    def _applied(self, operation: int, taken: list[Values], as_written: bool) -> Values:
        if operation == _CHOICE:
            truth = intervals.truths(taken[0])
            return union(taken[1] * (truth != ZERO) + taken[2] * (truth != ONE))
        if as_written and self._tests_a_code(operation, taken):
            return EITHER
        if as_written and operation in (*_BOUNDED, *_WAVES):
            return ANY
        if as_written and operation in (ca.OP_FMIN, ca.OP_FMAX):
            return union(taken[0] + taken[1])
        found = intervals.apply(operation, taken[0], taken[1] if taken[1:] else ZERO)
        return union(taken[0] + found) if as_written and operation == ca.OP_FABS else found

    def _tests_a_code(self, operation: int, taken: list[Values]) -> bool:
        """A test of a mode or a flag is meant to come out both ways, whereas a level may well stay below its limit."""
        if operation not in _RELATIONS or self._formulas.shaping:
            return False
        return operation in (ca.OP_EQ, ca.OP_NE) or EITHER in taken

    def _tests_a_stuck_value(self, operands: tuple[int, ...], taken: list[Values]) -> bool:
        """A `pre` that is tested is meant to change."""
        is_stuck = (it in self._held and is_one_number(values) for it, values in zip(operands, taken, strict=True))
        return not self._formulas.shaping and any(is_stuck)

    def _add(self, identity: object, operation: int = _LEAF, operands: tuple[int, ...] = ()) -> int:
        if identity not in self._known:
            self._known[identity] = len(self._nodes)
            if identity == self._formulas.time or not self._timed.isdisjoint(operands):
                self._timed.add(len(self._nodes))
            self._nodes.append((operation, operands))
        return self._known[identity]

    def _number(self, value: float, identity: object = None) -> int:
        node = self._add(identity or ("number", value))
        is_parameter = any(it.default == value and it.literal != "boolean" for it in self._formulas.shaping)
        if math.isfinite(value) and not (is_parameter and value not in (0, 1)):
            self._numbers[node] = ((value, value),)
        return node

    def _node(self, expression: SX, depth: int) -> int:
        if expression.is_constant():
            return self._number(float(expression))
        if (key := expression.element_hash()) not in self._known:
            if depth > _MOST_DEPTH or len(self._nodes) > _MOST_NODES:
                return self._add(key)
            node = self._symbol(key, depth) if expression.is_symbolic() else self._operation(expression, depth + 1)
            self._known[key] = node
        return self._known[key]

    def _symbol(self, key: int, depth: int) -> int:
        formulas = self._formulas
        if key in formulas.discretes:
            definition = formulas.definitions[formulas.discretes[key]]
            if definition.is_zero() and not formulas.shaping:
                self._stubs.add(node := self._number(0.0, key))
                return node
            self._add(key)  # where its definition leads back to it, it may be anything
            return self._node(definition, depth + 1)
        node = self._add(key)
        if key in formulas.inputs:
            self.inputs[node] = self._model.program.inputs[formulas.inputs[key]].name
        elif key in formulas.held:
            self._pending.append((node, formulas.held[key]))
        return node

    def _operation(self, expression: SX, depth: int) -> int:
        operation, parts = expression.op(), [expression.dep(at) for at in range(expression.n_dep())]
        if operation == ca.OP_LE and parts[0].is_constant() and float(parts[0]) in self._model.program.knots:
            return self._add(expression.element_hash())  # a table's rows are parameters, though they became numbers
        if operation == ca.OP_MUL and ca.is_equal(*parts):
            operation, parts = ca.OP_SQ, parts[:1]
        elif operation == ca.OP_IF_ELSE_ZERO:
            operation, parts = _CHOICE, [*parts, SX(0)]
        elif operation == ca.OP_ADD and (branches := branches_of(*parts) or branches_of(*parts[::-1])):
            operation, parts = _CHOICE, branches
        # A test of the time bounds no value, so a profile such as `if time < 10 then 2 * time else 20` is no clamp.
        operands = tuple(
            self._add("clock")
            if operation in _RELATIONS and it.element_hash() == self._formulas.time
            else self._node(it, depth)
            for it in parts
        )
        if operation in _RELATIONS and self._numbers.keys().isdisjoint(operands):
            operands = self._by_difference(*operands)
        elif operation == ca.OP_SUB:
            operation, operands = self._as_remainder(*operands) or (operation, operands)
        return self._add((operation, operands), operation, operands)

    def _as_remainder(self, left: int, taken: int) -> _Node | None:
        """The compiler writes `mod(a, b)` as `a - floor(a / b) * b`, and `rem` with a choice between two floors."""
        operation, operands = self._nodes[taken]
        if operation not in (ca.OP_MUL, ca.OP_TWICE, ca.OP_FLOOR, _CHOICE):
            return None
        if operation == ca.OP_MUL:
            ways = [operands, operands[::-1]]
        else:
            ways = [(operands[0], self._number(2.0)) if operation == ca.OP_TWICE else (taken, self._number(1.0))]
        for whole, divisor in ways:
            found, (operation, operands) = intervals.MOD, self._nodes[whole]
            if operation == _CHOICE and self._nodes[operands[1]][0] == ca.OP_NEG:
                found, (operation, operands) = ca.OP_FMOD, self._nodes[operands[2]]
            if operation == ca.OP_FLOOR:
                is_by_one = operands[0] == left and self._numbers.get(divisor) == ONE
                if is_by_one or self._nodes[operands[0]] == (ca.OP_DIV, (left, divisor)):
                    return found, (left, divisor)
        return None

    def _by_difference(self, left: int, right: int) -> tuple[int, ...]:
        """The sides of a comparison as a difference and a number, so that `T > top + 20` is seen to need `T > top`."""
        (one, more), (other, less) = self._shifted(left), self._shifted(right)
        pair = min(one, other), max(one, other)
        gap = self._add((ca.OP_SUB, pair), ca.OP_SUB, pair)
        return (gap, self._number(less - more)) if one < other else (self._number(more - less), gap)

    def _shifted(self, node: int) -> tuple[int, float]:
        """As another node plus a number."""
        operation, operands = self._nodes[node]
        sign = {ca.OP_ADD: 1, ca.OP_SUB: -1}.get(operation)
        if sign and operands[1] in self._numbers and operands[1] not in self._stubs:
            return operands[0], sign * self._numbers[operands[1]][0][0]
        return node, 0.0


def branches_of(one: SX, other: SX) -> list[SX]:
    """The parts of an `if`, which CasADi holds as a sum of two terms that are zero unless chosen."""
    if not (one.is_op(ca.OP_IF_ELSE_ZERO) and other.is_op(ca.OP_IF_ELSE_ZERO) and other.dep(0).is_op(ca.OP_NOT)):
        return []
    return [one.dep(0), one.dep(1), other.dep(1)] if ca.is_equal(other.dep(0).dep(0), one.dep(0)) else []


def never_rests(model: CompiledModel, name: str) -> bool:
    """Whether an output follows the time or a state, with no clamp, choice or rounding that could hold it still."""
    operations = {_CHOICE, *intervals.LEVELLING}
    return model.motions[name] in ("continuous", "mixed") and not output_of(model, name).uses(operations)


output_of = lru_cache(maxsize=1024)(OutputFormula)

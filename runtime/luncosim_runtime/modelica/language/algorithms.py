"""Runs statements on symbolic values. Loops are unrolled, and both sides of a branch that varies are followed."""

from collections.abc import Callable, Iterator, Sequence
from itertools import count, repeat
from operator import ge, le

from casadi import SX
from msgspec import Struct
from msgspec.structs import replace

from luncosim_runtime.modelica.language import loops, references, scalars, subscripts, whens
from luncosim_runtime.modelica.language import syntax as s
from luncosim_runtime.modelica.language.context import Frame, Part, Scope, located
from luncosim_runtime.modelica.language.instances import Class, Component
from luncosim_runtime.modelica.language.scalars import Scalar, both, either, is_false, is_true, negate
from luncosim_runtime.modelica.language.tensors import (
    Fields,
    MistakeError,
    Tensor,
    UnsupportedError,
    accepts,
    common_type,
    scalar,
    select,
    stack,
)
from luncosim_runtime.modelica.language.variables import FIXED, settled, settled_item, value_of
from luncosim_runtime.modelica.language.writes import Writes

MAX_VARYING_PASSES = 64  # of a loop whose end is not known until the model runs
MAX_PASSES = 100_000


class _Path(Struct, frozen=True):
    """One way through the statements, with the variables as it leaves them."""

    scope: Scope
    condition: Scalar = 1

    @property
    def frame(self) -> Frame:
        assert self.scope.frame is not None
        return self.scope.frame

    def only_if(self, condition: Scalar) -> "_Path":
        return _Path(replace(self.scope.only_if(condition), frame=dict(self.frame)), both(self.condition, condition))


def condition_of(expression: s.Expression, scope: Scope) -> Scalar:
    value = scope.value(expression)
    if value.type != "Boolean" or value.shape:
        raise located(
            MistakeError(f"a condition cannot be {value}", "compare it with something"), expression.at.location
        )
    return value.item


class Algorithm:
    def __init__(self, results: Callable[[s.Call, Scope], Sequence[Tensor]], scope: Scope) -> None:
        """The scope's frame holds the variables that may be assigned. `results` are all the outputs of a call."""
        self._results, self._scope = results, scope
        self._left: dict[str, list[_Path]] = {"return": []} if scope.depth else {}
        self._writes = Writes(scope)
        self.fired: list[tuple[whens.Branch, Frame]] = []  # each branch of a `when`, and what it assigns

    def run(self, body: s.Body) -> Frame:
        last = self._block(body, _Path(self._scope))
        self._writes.finish()
        whole = self._merged([*self._left.get("return", ()), last], _Path(self._scope))
        assert whole
        return whole.frame

    def _block(self, body: s.Body, path: _Path | None) -> _Path | None:
        """None if every way has left by `break` or `return`."""
        for node in body:
            if path is None:
                break
            try:
                path = self._statement(node, path)
            except MistakeError as mistake:
                raise located(mistake, node.at.location) from None
        return path

    def _statement(self, node: s.Node, path: _Path) -> _Path | None:
        if isinstance(node, s.Equality):
            self._writes.write(node, path.condition)
        elif isinstance(node, s.Call):
            self._writes.read(node)
        elif isinstance(node, s.Leave):
            self._writes.finish()
        match node:
            case s.Equality(left=s.Outputs() as targets, right=s.Call() as call):
                for target, value in paired(targets, self._results(call, path.scope)):
                    _assign(target, value, path.scope)
            case s.Equality():
                _assign(node.left, path.scope.value(node.right), path.scope)
            case s.Call():
                self._results(node, path.scope)
            case s.If():
                return self._branch(node.branches, node.otherwise, path)
            case s.For() | s.While():
                return self._loop(node, path)
            case s.When():
                return self._when(node, path)
            case s.Leave() if node.keyword in self._left:
                self._left[node.keyword].append(path)
                return None
            case _:
                raise MistakeError(f"`{node.at.text}` has nothing to leave", "remove it")
        return path

    def _branch(self, branches: Sequence[tuple[s.Expression, s.Body]], otherwise: s.Body, path: _Path) -> _Path | None:
        if not branches:
            return self._block(otherwise, path)
        (test, body), *rest = branches
        condition = condition_of(test, path.scope)
        if test.at.source.is_standard or not path.scope.depth:
            condition = settled_item(condition, path.scope.context)
        self._writes.read(test)
        path.scope.note_test(test.at, condition)
        if type(condition) is not SX:
            for it in (*body, *otherwise, *(part for own, each in rest for part in (own, *each))):
                self._writes.read(it)  # with other parameters it may
            with self._writes.block(is_optional=True):
                return self._block(body, path) if condition else self._branch(rest, otherwise, path)
        exits = sum(map(len, self._left.values()))
        with self._writes.block(is_optional=False):
            then = self._block(body, path.only_if(condition))
        with self._writes.block(is_optional=False):
            other = self._branch(rest, otherwise, path.only_if(negate(condition)))
        if then is None or other is None:
            return then or other
        frame = _selected(condition, then.frame, other.frame)
        if exits == sum(map(len, self._left.values())):
            return _Path(replace(path.scope, frame=frame), path.condition)
        return self._continuing(frame, either(then.condition, other.condition), path)

    def _continuing(self, frame: Frame, condition: Scalar, like: _Path) -> _Path:
        return _Path(replace(like.scope, frame=frame, guard=both(self._scope.guard, condition)), condition)

    def _merged(self, paths: Sequence[_Path | None], like: _Path) -> _Path | None:
        if not (live := [it for it in paths if it]):
            return None
        frame = live[-1].frame
        for earlier in reversed(live[:-1]):
            frame = _selected(earlier.condition, earlier.frame, frame)
        return self._continuing(frame, scalars.any_of(it.condition for it in live), like)

    def _loop(self, node: s.For | s.While, start: _Path) -> _Path | None:
        outer, returns, varying = self._left.get("break"), len(self._left.get("return", ())), 0
        ended = self._left["break"] = []
        path: _Path | None = start
        is_while = isinstance(node, s.While)
        body = (replace(node, indices=node.indices[1:]),) if isinstance(node, s.For) and node.indices[1:] else node.body
        self._writes.finish()  # the loop may make no pass
        for number, (inside, index) in enumerate(_passes(node, start.scope)):
            if is_while:
                self._writes.finish()
            if path is None:
                break
            indices, events = {**start.scope.indices, **index}, start.scope.events and not is_while
            path = _Path(replace(path.scope, indices=indices, events=events), path.condition)
            if is_false(condition := _goes_on(node, path) if isinstance(node, s.While) else inside):
                break
            if not is_true(condition):
                ended.append(path.only_if(negate(condition)))
                path = path.only_if(condition)
            varying += not is_true(condition) or (is_while and path.condition is not start.condition)
            if varying > MAX_VARYING_PASSES:
                path.scope.check(1, [f"this loop needs over {MAX_VARYING_PASSES} passes; use a `for` loop"], node.at)
                break
            if number > MAX_PASSES:
                raise UnsupportedError(f"this loop makes over {MAX_PASSES} passes", "check that it ends")
            path = self._block(body, path)
        del self._left["break"]
        self._left |= {} if outer is None else {"break": outer}
        whole = self._merged([*ended, path], start)
        if whole and returns == len(self._left.get("return", ())):
            return _Path(replace(start.scope, frame=whole.frame), start.condition)
        return whole

    def _when(self, node: s.When, path: _Path) -> _Path:
        if path.scope.depth or path.scope.momentary or type(path.condition) is SX:
            raise MistakeError(
                "a `when` cannot stand here", "move it out of the function, `if`, `when` or initial section"
            )
        outcomes: list[tuple[SX, Frame]] = []
        for branch, body, scope in whens.branches(node, path.scope):
            self._writes.read(node.branches[len(outcomes)][0])
            with self._writes.block(is_optional=False):
                after = self._block(body, _Path(replace(scope, frame=dict(path.frame)), branch.active))
            if after is None:
                raise MistakeError("a `when` cannot be left by `break`", "remove it")
            outcomes.append((branch.active, after.frame))
            self.fired.append((branch, {it: value for it, value in after.frame.items() if value is not path.frame[it]}))
        frame = path.frame
        for active, after_it in reversed(outcomes):
            frame = _selected(active, after_it, frame)
        return _Path(replace(path.scope, frame=frame), path.condition)


def _passes(node: s.For | s.While, scope: Scope) -> Iterator[tuple[Scalar, dict[str, Tensor]]]:
    """For each: whether its index is within the range, and that index."""
    if isinstance(node, s.While):
        yield from repeat((1, {}))
        return
    index = node.indices[0]
    if isinstance(index.range, s.Range):
        first, last = (scope.value(it) for it in (index.range.first, index.range.last))
        if not (settled(first, scope.context) and settled(last, scope.context)):
            step = settled(scope.value(index.range.step), scope.context) if index.range.step else scalar("Integer", 1)
            if step is None:
                raise UnsupportedError("the step of this loop can change", "compute it from parameters")
            for number in count():
                value = scalar(common_type([first, last, step]), scalars.add(first.item, number * step.item))
                yield scalars.compare(le if step.item > 0 else ge, value.item, last.item), {index.name: value}
    yield from ((1, {index.name: value}) for value in loops.values_of(index, node.body, scope))


def _goes_on(node: s.While, path: _Path) -> Scalar:
    context = path.scope.context
    condition = settled_item(asked := condition_of(node.condition, path.scope), context)
    if condition is not asked:  # parameters decide the loop, so it can be run on numbers
        path.frame.update({name: settled(it, context) or it for name, it in path.frame.items() if name.primitive})
    return condition


def _selected(condition: Scalar, then: Frame, otherwise: Frame) -> Frame:
    return {name: select(condition, value, otherwise.get(name, value)) for name, value in then.items()}


def paired(targets: s.Outputs, results: Sequence[Tensor]) -> list[tuple[s.Expression, Tensor]]:
    if len(targets.items) > len(results):
        raise MistakeError(f"the function has only {len(results)} outputs", "remove the others")
    return [(target, value) for target, value in zip(targets.items, results, strict=False) if target]


def _assign(target: s.Expression, value: Tensor, scope: Scope) -> None:
    frame = scope.frame
    if not isinstance(target, s.Name) or target.parts[0].name in scope.indices or frame is None:
        raise MistakeError(f"{target.at.text} cannot be assigned", "assign a variable")
    member, position = references.head(target, scope)
    if isinstance(member, Component) and member.owner.is_local:
        if member.causality == "input" or member.variability in FIXED:
            raise MistakeError(f"{member.name} cannot be assigned", "copy it to a protected variable")
        is_flexible = any(isinstance(it, s.Colon) for it, _ in member.dimensions)
        frame[member] = _updated(value_of(member, scope), target, position, value, scope, is_flexible)
        return
    found, shape = references.components(target, scope)
    if value.shape[: len(shape)] != shape:
        raise MistakeError(f"dimension mismatch: {target.at.text} is given {value}", "give them one size")
    for component, part in zip(found, value.rows(len(shape)), strict=True):
        if component.primitive:
            frame[component] = _updated(frame[component], target, len(target.parts) - 1, part, scope, False)
        else:
            own = references.read_parts(target, scope) if not shape else value_of(component, scope)
            _spread(own, _checked(own, part, target), frame)


def _spread(target: Tensor, value: Tensor, frame: Frame) -> None:
    """Gives a model's records their fields."""
    for part, record in zip(target.items, value.items, strict=True):
        assert isinstance(part, Part)
        for component in part.instance.components:
            if component in frame:
                frame[component] = replace(record.field(component.name), type=frame[component].type)
            elif not component.primitive:
                _spread(part.field(component.name), record.field(component.name), frame)


def _checked(old: Tensor, new: Tensor, target: s.Name, is_flexible: bool = False) -> Tensor:
    if old.shape != new.shape and not (is_flexible and len(old.shape) == len(new.shape)) and (old.items or new.items):
        raise MistakeError(f"dimension mismatch: {target.at.text} is {old}, and is given {new}", "give them one size")
    if new.items and not accepts(old.type, new.type):
        raise MistakeError(f"{target.at.text} is {old}, and is given {new}", "convert the value")
    return Tensor(old.type, new.shape if is_flexible else old.shape, new.items)


def _updated(old: Tensor, target: s.Name, position: int, new: Tensor, scope: Scope, is_flexible: bool) -> Tensor:
    given = target.parts[position].subscripts
    where = subscripts.places(old.shape, given, scope, target.at) if given else None
    part = subscripts.read(old, where) if where else old
    if position + 1 == len(target.parts):
        part = _checked(part, new, target, is_flexible and not given)
    elif not isinstance(old.type, Class) or new.shape[: len(part.shape)] != part.shape:
        raise MistakeError(f"{target.at.text} cannot be given {new}", "correct the name")
    else:
        word, records = target.parts[position + 1].name, []
        for record, value in zip(part.items, new.rows(len(part.shape)), strict=True):
            field = _updated(record.field(word), target, position + 1, value, scope, not record.field(word).items)
            records.append(scalar(old.type, Fields({it: record.field(it) for it in record.names()} | {word: field})))
        part = stack(records, part.shape, old.type)
    return subscripts.written(old, where, part) if where else part

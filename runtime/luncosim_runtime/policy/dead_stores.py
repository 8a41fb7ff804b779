"""Values that are overwritten before anything reads them, and those that nothing reads at all."""

from collections.abc import Iterator

from luncosim_core.diagnostics import Location
from luncosim_runtime import rhai
from luncosim_runtime.policy.given import is_call
from luncosim_runtime.policy.idle_checks import CHECKS
from luncosim_runtime.policy.idle_statements import idle_statements
from luncosim_runtime.policy.signs import ORDERS
from luncosim_runtime.policy.usage import HOOKS, children, walk
from luncosim_runtime.rhai.syntax import nodes
from luncosim_runtime.rhai.uses import DROPPED, uses_at

_ACTS = ("set", "cmd", "drive", "brake", "emit", "nav_to")  # called for what they do
_COMBINE = "combine them, as with && or +=, or remove one"
_USE = "give it to the verdict, or remove it"
_NEXT, _LATER, _UNREAD = "next", "later", "unread"  # overwritten in the same block; or in another; or it goes unread
_Fates = dict[str, str]  # of the variables whose present value nothing will read


def dead_stores(scripts: tuple[rhai.ParsedScript, ...]) -> Iterator[tuple[str, Location]]:
    """Of a script and its modules."""
    every = list(walk(*(it for each in scripts for it in (each.body, *each.definitions))))
    if any(getattr(it, "name", "") == "eval" or getattr(it, "in_caller_scope", False) for it in every):
        return
    functions = [it for each in scripts for it in each.definitions]
    own = {"call", *(it.name for it in functions)}
    for body in (*(it.body for it in functions), *(it.body for it in every if isinstance(it, nodes.Closure))):
        yield from _Stores(body, own).found
    yield from (it for function in functions for it in _unread_lists(function))
    yield from _unread_properties(scripts)
    yield from (it for script in scripts for it in _unread_tests(script, functions))
    yield from idle_statements(scripts)


class _Stores:
    """Goes through one function from its end."""

    def __init__(self, body: nodes.Node, own: set[str]) -> None:
        self.found: list[tuple[str, Location]] = []
        self._own, self._body = own, body
        self._captured = _read(*(it for it in walk(body) if isinstance(it, nodes.Closure)))
        self._back(body, {})

    def _back(self, node: nodes.Node, after: _Fates) -> _Fates:
        if isinstance(node, nodes.Assign) and after.get(node.target.name) == _UNREAD:
            self._judge_last(node)
        match node:
            case nodes.Block():
                declared = {it.variable.name for it in node.statements if isinstance(it, nodes.Let)}
                fates = _without(after, declared) | dict.fromkeys(declared, _UNREAD)
                for statement in reversed(node.statements):
                    fates = self._back(statement, fates)
                return {name: _LATER if it == _NEXT else it for name, it in _without(fates, declared).items()}
            case nodes.Let() | nodes.Assign(operator="") if name := _stored(node):
                self._judge(name, node, after.get(name, ""))
                return self._back(node.value, _without(after, {name}) | {name: _NEXT})
            case nodes.Assign() if (name := _stored(node)) and after.get(name) in (_NEXT, _LATER):
                self._judge(name, node, _NEXT)
            case nodes.If():
                fates = self._back(node.otherwise, after)
                for condition, body in reversed(node.arms):
                    arm = self._back(body, after)
                    both = {
                        name: _UNREAD if arm[name] == it == _UNREAD else _LATER
                        for name, it in fates.items()
                        if name in arm
                    }
                    fates = self._back(condition, both)
                return fates
            case nodes.For():
                own = (it.name for it in (node.item, node.counter) if it)
                self._back(node.body, self._next_round(node) | dict.fromkeys(own, _UNREAD))
            case _ if not isinstance(node, nodes.Closure):
                for part in children(node):
                    self._back(part, {})
        return self._unaffected(node, after)

    def _unaffected(self, node: nodes.Node, fates: _Fates) -> _Fates:
        parts = list(walk(node)) if fates else []
        if any(isinstance(it, nodes.Jump) or (isinstance(it, nodes.Method) and it.name in self._own) for it in parts):
            return {}
        return _without(fates, _read(node)) if fates else {}

    def _next_round(self, loop: nodes.For) -> _Fates:
        """What every round stores over the last, of its own item."""
        own = {loop.item.name, *(it.variable.name for it in loop.body.statements if isinstance(it, nodes.Let))}
        stores = [it for it in loop.body.statements if isinstance(it, nodes.Assign) and not it.operator]
        fates = {_stored(it): _LATER for it in stores if _stored(it) and own & _read(it.value)}
        for it in loop.body.statements:
            fates = self._unaffected(it.value if isinstance(it, nodes.Assign) and it in stores else it, fates)
        return {name: it for name, it in fates.items() if not any(name in _read(*each.steps) for each in stores)}

    def _judge_last(self, store: nodes.Assign) -> None:
        """A variable may be cleared, and a cursor that is moved on after each use may be after the last one too."""
        name, value = store.target.name, store.value
        if name.startswith("_") or not _without({name: _UNREAD}, self._captured) or _weighs(value):
            return
        if nodes.literal_value(value) is None or (isinstance(value, nodes.Call) and value.name in {*_ACTS, *self._own}):
            return
        every = list(walk(self._body))
        stores = [it for it in every if isinstance(it, nodes.Assign) and it.target.name == name]
        moves, inside = [it for it in stores if it.operator or name in _read(it.value)], set(walk(*stores))
        is_used = any(isinstance(it, nodes.Name) and it.name == name and it not in inside for it in every)
        if not (is_used and store in moves and moves[1:]):
            fix = "use it, change a list by its index, or keep it in `this`"
            self.found.append((f"changes {name}, which nothing reads afterwards; {fix}", store.at))

    def _judge(self, name: str, store: nodes.Let | nodes.Assign, fate: str) -> None:
        if not fate or name.startswith("_") or not _without({name: fate}, self._captured):
            return
        if fate == _UNREAD:
            self.found += [(f"keeps a comparison in {name}, which nothing reads; {_USE}", store.at)] * _weighs(
                store.value
            )
        elif not _is_placeholder(store, fate) and getattr(store.value, "name", "") not in _ACTS:
            self.found.append((f"gives {name} a value that is overwritten before it is read; {_COMBINE}", store.at))


def _without(fates: _Fates, names: set[str]) -> _Fates:
    """A map and its properties go together."""
    roots = {it.partition(".")[0] for it in names}
    return {name: it for name, it in fates.items() if not (name in roots or {name, name.partition(".")[0]} & names)}


def _is_placeholder(store: nodes.Let | nodes.Assign, fate: str) -> bool:
    value = nodes.literal_value(store.value)
    if isinstance(store, nodes.Let) and value is not nodes.NOT_LITERAL:
        return fate == _LATER or type(value) is not float or value <= 0
    return value in (None, "", [], {}) or value is True or (value == 0 and value is not False)


def _stored(node: nodes.Node) -> str:
    match node:
        case nodes.Let():
            return node.variable.name
        case nodes.Assign(steps=[nodes.Property(name=name)]):
            return f"{node.target.name}.{name}"
        case nodes.Assign(steps=[]) if node.target.name != "this":
            return node.target.name
    return ""


def _read(*roots: nodes.Node) -> set[str]:
    """With a map itself only where it is taken whole."""
    every, names, whole = list(walk(*roots)), set[str](), set[nodes.Node]()
    for node in every:
        match node:
            case (
                nodes.Chain(root=nodes.Name() as root, steps=[nodes.Property(name=name), *_])
                | nodes.Assign(target=nodes.Name() as root, steps=[nodes.Property(name=name), *_])
            ):
                names.add(f"{root.name}.{name}")
                whole.add(root)
    return names | {it.name for it in every if isinstance(it, nodes.Name | nodes.Call) and it not in whole}


def _calls(script: rhai.ParsedScript) -> list[nodes.Call | nodes.Method]:
    return [it for it in walk(script.body, *script.definitions) if isinstance(it, nodes.Call | nodes.Method)]


def _weighs(node: nodes.Node) -> bool:
    if not isinstance(node, nodes.Operation):
        return False
    last = node.terms[-1]
    return last.operator in ORDERS or (last.operator in ("&&", "||") and _weighs(last.operand))


def _unread_properties(scripts: tuple[rhai.ParsedScript, ...]) -> Iterator[tuple[str, Location]]:
    """A comparison or an extreme that only its own update reads, and a tick's worth that goes straight to a check."""
    roots = [it for script in scripts for it in (script.body, *script.definitions)]
    if "this" in _read(*roots):
        return
    stores = [it for it in walk(*scripts[0].definitions) if isinstance(it, nodes.Assign)]
    chains = [it for it in walk(*roots) if isinstance(it, nodes.Chain)]
    checked = {it.args[0] for it in _calls(scripts[0]) if it.name in CHECKS and it.args}
    for name in sorted(it for it in set(map(_stored, stores)) if it.startswith("this.")):
        own, key = [it for it in stores if _stored(it) == name], name.removeprefix("this.")
        updates = set(walk(*own))
        reads = {it for it in chains if any(isinstance(step, nodes.Property) and step.name == key for step in it.steps)}
        for store in own:
            if reads <= updates and (
                _weighs(store.value) or is_call(store.value, "max") or is_call(store.value, "min")
            ):
                yield f"keeps a result in {name}, which nothing reads; {_USE}", store.at
            elif reads and reads <= checked and not any(it.operator for it in own) and _is_ticks_worth(store.value):
                yield f"keeps one tick's worth in {name}, and that is checked; add it up with +=", store.at


def _is_ticks_worth(node: nodes.Node) -> bool:
    if not isinstance(node, nodes.Operation) or any(it.operator not in ("*", "/") for it in node.terms):
        return False
    return any(is_call(it, "dt") for it in (node.first, *(it.operand for it in node.terms if it.operator == "*")))


def _unread_lists(function: nodes.Function) -> Iterator[tuple[str, Location]]:
    """Those that checks are pushed on, and that are named nowhere else."""
    every, pushed = list(walk(function.body)), dict[nodes.Node, str]()
    for node in every:
        match node:
            case nodes.Chain(root=nodes.Name() as root, steps=[nodes.Method(name="push", args=[nodes.Call() as item])]):
                pushed |= {root: root.name} if item.name in CHECKS else {}
    unread = set(pushed.values()) - {it.name for it in every if isinstance(it, nodes.Name) and it not in pushed}
    for let in (it for it in every if isinstance(it, nodes.Let) and it.variable.name in unread):
        yield f"gathers checks in {let.variable.name}, which nothing reads; {_USE}", let.at


def _unread_tests(script: rhai.ParsedScript, functions: list[nodes.Function]) -> Iterator[tuple[str, Location]]:
    """The calls of a function that only compares, whose result is dropped."""
    calls = _calls(script)
    doers = {*_ACTS, "call", "print", *(it.name for it in functions)}
    for function in (it for it in functions if it.body.statements and it.name not in HOOKS):
        *before, last = function.body.statements
        result = last.value if isinstance(last, nodes.Jump) and last.value else last
        acts = any(it.name in doers for it in walk(function.body) if isinstance(it, nodes.Call | nodes.Method))
        if _weighs(result) and not acts and all(isinstance(it, nodes.Let) for it in before):
            for call in (it for it in calls if (it.name, len(it.args)) == (function.name, len(function.parameters))):
                if uses_at(script, call.at) == {DROPPED}:
                    yield f"drops the result of {call.name}, which only compares; {_USE}", call.at

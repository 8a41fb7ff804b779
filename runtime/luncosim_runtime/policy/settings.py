"""The ports that a script would drive, as far as the script's text shows."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from luncosim_core.diagnostics import Location
from luncosim_runtime import rhai
from luncosim_runtime.policy.dead_code import code_after
from luncosim_runtime.policy.given import assigned, holder_of
from luncosim_runtime.policy.idle_checks import CHECKS
from luncosim_runtime.policy.tasks import DRIVING_TASKS, Task
from luncosim_runtime.policy.uncalled import uncalled
from luncosim_runtime.policy.usage import walk
from luncosim_runtime.rhai.syntax import nodes

_DRIVING = {
    "drive",
    *DRIVING_TASKS,
    "nav_to",
    "run_plan",
    "patrol",
    "engage_patrol",
    "EngageAutopilot",
    "SetAutopilotBehavior",
}
_IDLE = {"find", "get", "param", "elapsed_seconds", "print", "report_verdict", *CHECKS}
_MOST_CALLS = 1000  # that are followed from one step
_CONDITIONAL = (nodes.Closure, nodes.If, nodes.Switch, nodes.While, nodes.For, nodes.Try, nodes.Operation)
_Known = Mapping[str, rhai.Value]


class Setting(NamedTuple):
    prim: str  # empty if it is computed
    port: str
    value: float | None  # None if it is computed


class Threshold(NamedTuple):
    prim: str  # empty if it is computed
    port: str
    level: float
    is_ceiling: bool  # its condition holds above the level


def settings_of(steps: Iterable[Task], scripts: Sequence[rhai.ParsedScript]) -> Iterator[Setting]:
    pending, actions = list(steps), set[str]()
    while pending:
        step = pending.pop()
        pending += step.children
        actions.update([step.action.name] if step.action else ())
    return (it for action in sorted(actions) for script in scripts for it in _settings(script, action))


def alarms_of(steps: Iterable[Task], script: rhai.ParsedScript) -> frozenset[str]:
    """The events that the steps are sure to emit, and after a dot, the ports that they are sure to set to 1."""
    functions = [it for step in steps if step.action for it in _functions(script).get(step.action.name, ())]
    settings = (it for function in functions for it in settings_within(script, function.body, surely=True))
    calls = (it for function in functions for it in _sure_to_run(function.body) if isinstance(it, nodes.Call))
    names = (_value(it.args[0], {}, fixed_names(script)) for it in calls if it.name == "emit" and it.args)
    flags = (f".{it.port}" for it in settings if it.value == 1)
    return frozenset(it for it in names if isinstance(it, str)).union(flags)


def only_sets(task: Task, script: rhai.ParsedScript) -> bool:
    """Whether all that its actions do to the run is to set ports that they name."""
    own = _functions(script).get(task.action.name, []) if task.action else []
    for node in walk(*(it.body for it in own)):
        match node:
            case nodes.Call(name="set", args=[_, nodes.Literal(value=str()), _], modules=()):
                pass
            case nodes.Call() | nodes.Method() | nodes.Assign() if getattr(node, "name", "") not in _IDLE:
                return False
    return bool(own or not task.action) and all(only_sets(it, script) for it in task.children)


def settings_left_out(kind: str, scripts: Sequence[rhai.ParsedScript]) -> Iterator[Setting]:
    """Those that an empty list of that kind may have been meant to hold. One that is written `[]` is meant to be so."""
    calls = (it for script in scripts for it in walk(script.body, *script.definitions) if isinstance(it, nodes.Call))
    lists = (it.args[0] for it in calls if it.name == kind and it.args)
    if not any(isinstance(it, nodes.Array) and not it.items for it in lists):
        for script in scripts:
            yield from (it for name in _functions(script) for it in _settings(script, name))


def settings_after(
    script: rhai.ParsedScript, end: float, tick_s: float
) -> Iterator[tuple[float, Location, list[Setting]]]:
    """Of the code that waits for the clock to reach a fixed time, at that end or beyond it."""
    for time, code in code_after(script, end, tick_s):
        settings = [*settings_within(script, code), *_prompted(script, code)]
        if time < end + tick_s / 2:  # a shift that is switched off as the case ends is whole
            is_zero = isinstance(code, nodes.Block) and [*map(nodes.literal_value, code.statements)] == [0]
            settings = [it for it in settings if it.value != 0 and not is_zero]
        yield time, code.at, settings


def settings_prompted(steps: Iterable[Task], script: rhai.ParsedScript) -> Iterator[Setting]:
    actions = sorted({it.action.name for it in steps if it.action})
    bodies = (function.body for action in actions for function in _functions(script).get(action, ()))
    return (it for body in bodies for it in _prompted(script, body))


@lru_cache(maxsize=256)
def _prompted(script: rhai.ParsedScript, code: nodes.Node) -> tuple[Setting, ...]:
    """Those that other code makes of its value, of what it assigns, or on an event that it emits."""
    every, cues = list(walk(script.body, *script.definitions)), set[object]()
    for node in walk(code):
        if isinstance(node, nodes.Call) and node.name == "emit" and node.args:
            cues.update(it for it in [nodes.literal_value(node.args[0])] if isinstance(it, str))
        elif isinstance(node, nodes.Assign):
            cues.add(assigned(node))
    for node in (it for it in every if isinstance(it, nodes.Let | nodes.Assign)):
        if code in walk(node.value, skip=(nodes.Closure,)):
            cues.add(node.variable.name if isinstance(node, nodes.Let) else assigned(node))
    cues.discard("")

    def is_prompted(node: nodes.Node) -> bool:
        match node:
            case nodes.If():
                read = [condition for condition, _ in node.arms]
            case nodes.Switch():
                read = [node.subject, *(nodes.Literal(node.at, it) for case in node.cases for it in case.patterns)]
            case nodes.Call(name="set" | "drive"):
                read = node.args[1:]
            case _:
                return False
        texts = {it.value for it in walk(*read) if isinstance(it, nodes.Literal) and isinstance(it.value, str)}
        is_named = not isinstance(node, nodes.Call) and not cues.isdisjoint(texts)
        return is_named or any(it is code or holder_of(it) in cues for it in walk(*read))

    return tuple(it for node in filter(is_prompted, every) for it in settings_within(script, node))


@lru_cache(maxsize=64)
def settings_of_hooks(script: rhai.ParsedScript) -> list[tuple[nodes.Function, list[Setting]]]:
    """Of those that run whatever happens. Their closures may be steps of a task, which its trail accounts for."""
    hooks = (it for it in script.definitions if it.name in ("on_start", "on_tick"))
    return [(it, list(settings_within(script, it.body, closures=False))) for it in hooks]


@lru_cache(maxsize=64)
def settings_on_thresholds(script: rhai.ParsedScript) -> list[tuple[Threshold, list[Setting]]]:
    """Those that `on_tick` makes, or chooses a value for, when a port is past a literal."""
    found = []
    for node in walk(*(it for it in script.definitions if it.name == "on_tick"), skip=(nodes.Closure,)):
        is_set = isinstance(node, nodes.Call) and node.name == "set" and len(node.args) == 3
        choice = node.args[2] if isinstance(node, nodes.Call) and is_set else node
        for condition, body in choice.arms if isinstance(choice, nodes.If) else ():
            if threshold := threshold_of(condition, fixed_names(script)):
                found.append((threshold, list(settings_within(script, node if is_set else body))))
    return found


def threshold_of(
    test: nodes.Node, fixed: Mapping[str, nodes.Node], parameters: Mapping[str, float | None] | None = None
) -> Threshold | None:
    """`parameters` has each `lunco:param` of the scene, with None where prims differ in it."""
    if not isinstance(test, nodes.Operation) or test.terms[1:] or test.terms[0].operator not in ("<", "<=", ">", ">="):
        return None
    left, is_above, right = test.first, ">" in test.terms[0].operator, test.terms[0].operand
    for side, other, is_ceiling in ((left, right, is_above), (right, left, not is_above)):
        read = fixed.get(side.name, side) if isinstance(side, nodes.Name) else side
        if isinstance(read, nodes.Call) and read.name == "get":
            match [*(_value(it, {}, fixed) for it in read.args), _level(other, fixed, parameters)]:
                case [target, str(port), int() | float() as level]:
                    return Threshold(_path(target), port, float(level), is_ceiling)
    return None


def _level(
    node: nodes.Node, fixed: Mapping[str, nodes.Node], parameters: Mapping[str, float | None] | None
) -> rhai.Value:
    call = fixed.get(node.name, node) if isinstance(node, nodes.Name) else node
    if parameters is not None and isinstance(call, nodes.Call) and call.name == "param":
        match [_value(it, {}, fixed) for it in call.args[1:]]:
            case [str(name), *default]:
                return parameters.get(name, next(iter(default), None))
    return _value(node, {}, fixed)


@lru_cache(maxsize=64)
def settings_of_every_tick(script: rhai.ParsedScript) -> list[Setting]:
    """Those of a literal that `on_tick` makes whatever happens."""
    hooks = (it for it in script.definitions if it.name == "on_tick")
    return [it for hook in hooks for it in settings_within(script, hook.body, surely=True) if it.value is not None]


@lru_cache(maxsize=64)
def settings_uncalled(scripts: tuple[rhai.ParsedScript, ...]) -> list[tuple[nodes.Function, list[Setting]]]:
    """Of ports that only a function which nothing calls would set. A module may serve other scripts."""
    main, dead = scripts[0], uncalled(scripts)
    own = [it for it in dead if it in main.definitions]
    code = [(it, part) for it in scripts for part in (it.body, *it.definitions) if own and part not in dead]
    live = {(it.prim, it.port) for script, part in code for it in settings_within(script, part)}

    def is_lost(setting: Setting) -> bool:
        return not any(
            port == setting.port and (prim == setting.prim or "" in (prim, setting.prim)) for prim, port in live
        )

    return [(function, list(filter(is_lost, settings_within(main, function.body)))) for function in own]


@lru_cache(maxsize=256)
def _settings(script: rhai.ParsedScript, action: str) -> tuple[Setting, ...]:
    if action == "drive_to":
        return (Setting("", "throttle", None),)
    return tuple(it for function in _functions(script).get(action, ()) for it in settings_within(script, function.body))


def settings_within(
    script: rhai.ParsedScript, code: nodes.Node, *, closures: bool = True, surely: bool = False
) -> Iterator[Setting]:
    """Those in it and in the functions that it calls, which are given its literal arguments."""
    functions, fixed = _functions(script), fixed_names(script)
    pending: list[tuple[nodes.Node, _Known]] = [(code, {})]
    seen: set[tuple[nodes.Node, str]] = set()
    while pending and len(seen) < _MOST_CALLS:
        body, known = pending.pop()
        inside = _sure_to_run(body) if surely else walk(body, skip=() if closures else (nodes.Closure,))
        for call in (it for it in inside if isinstance(it, nodes.Call | nodes.Method)):
            values = [_value(it, known, fixed) for it in call.args]
            for function in functions.get(call.name, ()):
                if len(function.parameters) == len(values) and (key := (function, repr(values))) not in seen:
                    seen.add(key)
                    names = (it.name for it in function.parameters)
                    pending.append((function.body, dict(zip(names, values, strict=True))))
            if call.name not in functions:
                yield from _of_call(call, [rhai.NOT_LITERAL] * isinstance(call, nodes.Method) + values)


def _sure_to_run(body: nodes.Node) -> Iterator[nodes.Node]:
    for statement in body.statements if isinstance(body, nodes.Block) else [body]:
        yield from walk(statement, skip=_CONDITIONAL)
        if any(isinstance(it, nodes.Jump) for it in walk(statement)):
            return


def _of_call(call: nodes.Call | nodes.Method, values: list[rhai.Value]) -> Iterator[Setting]:
    match call.name, values:
        case "set", [target, str(port), value]:
            yield Setting(_path(target), port, _number(value))
        case "drive", [target, throttle, _]:
            yield Setting(_path(target), "throttle", _number(throttle))
        case "cmd", ["SetPorts", _]:
            for pair in (it.items for it in walk(*call.args) if isinstance(it, nodes.Array) and len(it.items) == 2):
                if isinstance(name := nodes.literal_value(pair[0]), str):
                    yield Setting("", name, _number(nodes.literal_value(pair[1])))
        case "cmd", ["SetPort", _]:
            for entries in (it.entries for it in walk(*call.args) if isinstance(it, nodes.Map)):
                given = {key: nodes.literal_value(it) for key, it in entries.items()}
                if isinstance(name := given.get("name"), str):
                    yield Setting(_path(given.get("api_id")), name, _number(given.get("value")))
        case ("cmd", [str(verb), *_]) | (verb, _) if verb in _DRIVING:
            yield Setting("", "throttle", None)


def _value(node: nodes.Node, known: _Known, fixed: Mapping[str, nodes.Node]) -> rhai.Value:
    """A prim that is found stands as its path."""
    if isinstance(node, nodes.Name) and node.name not in known:
        node, known = fixed.get(node.name, node), {}
    if isinstance(node, nodes.Call) and node.name == "find" and len(node.args) == 1:
        node = node.args[0]
    return known.get(node.name, rhai.NOT_LITERAL) if isinstance(node, nodes.Name) else nodes.literal_value(node)


@lru_cache(maxsize=64)
def fixed_names(script: rhai.ParsedScript) -> dict[str, nodes.Node]:
    """What each name stands for that is declared once and never assigned."""
    everything = list(walk(script.body, *script.definitions))
    uses = Counter(it.name for it in everything if isinstance(it, nodes.Declaration))
    uses.update(it.target.name for it in everything if isinstance(it, nodes.Assign))
    lets = (it for it in everything if isinstance(it, nodes.Let))
    return {it.variable.name: it.value for it in lets if uses[it.variable.name] == 1}


@lru_cache(maxsize=64)
def _functions(script: rhai.ParsedScript) -> dict[str, list[nodes.Function | nodes.Closure]]:
    """By the name that a pointer to each has."""
    found: dict[str, list[nodes.Function | nodes.Closure]] = {}
    for node in walk(script.body, *script.definitions):
        if isinstance(node, nodes.Function | nodes.Closure):
            name = node.name if isinstance(node, nodes.Function) else f"anon${node.at.line}_{node.at.column}"
            found.setdefault(name, []).append(node)
    return found


def _path(target: rhai.Value) -> str:
    return target if isinstance(target, str) and target.startswith("/") else ""


def _number(value: rhai.Value) -> float | None:
    return float(value) if isinstance(value, int | float) else None

"""What a script's text shows can have no effect, or only one answer."""

from collections.abc import Iterator, Sequence

from luncosim_core.diagnostics import Diagnostic, Location, advice, error
from luncosim_core.spelling import misspelt
from luncosim_runtime import rhai
from luncosim_runtime.policy.events import TIMELINES
from luncosim_runtime.policy.listeners import event_fields
from luncosim_runtime.policy.script import EVENT_FIELDS
from luncosim_runtime.policy.tasks import TASK_KINDS
from luncosim_runtime.policy.usage import HOOKS, argument, walk
from luncosim_runtime.rhai.syntax import nodes
from luncosim_runtime.rhai.uses import DROPPED, Use, comparisons, uses_at

_BUILDERS = TASK_KINDS | TIMELINES | {"ask", "objective"}
_ACTING = {"once", "step", "act_for", "act_until_event"}
_TAKEN = {"task", "mission"}  # the host takes these hooks' results, and these properties of `this`
_ORDERS = ("<", "<=", ">", ">=")
_SHORTEST = 4  # dx is no slip for dy


def futile_code(scripts: Sequence[rhai.ParsedScript]) -> Iterator[Diagnostic]:
    """Of a script, then its modules."""
    for script in scripts:
        yield from _thrown_away(script, is_main=script is scripts[0])
        yield from _unlike_ports(script)
    for field, at in event_fields(scripts[0]):
        if field not in EVENT_FIELDS:
            fix = advice(field, EVENT_FIELDS, f"use one of {', '.join(EVENT_FIELDS)}")
            yield error("unknown-property", f"an event has no {field}; {fix}", at)
    yield from _stray_properties(scripts)
    yield from _near_verdicts(scripts)


def _thrown_away(script: rhai.ParsedScript, *, is_main: bool) -> Iterator[Diagnostic]:
    own = {name for name, _ in script.functions}
    pointed = script.strings | {it.name for it in walk(script.body, *script.definitions) if isinstance(it, nodes.Name)}
    callers: dict[str, list[Location]] = {}
    for call in script.calls:
        callers.setdefault(call.name, []).append(call.location)
    ignoring = (_ACTING - own) | (HOOKS.keys() - _TAKEN - callers.keys() if is_main else set())
    ends = {DROPPED, *(Use("returned", name) for name in ignoring)}
    for at, use in comparisons(script):
        if use in ends:
            yield error("unused-result", "nothing looks at this comparison; give it to check, wait_until or if", at)
    # A task is lost too if it is returned from a function whose every result is lost.
    helpers = (own & callers.keys()) - pointed - _TAKEN if is_main else set()
    while lost := {name for name in helpers if all(uses_at(script, at) <= ends for at in callers[name])}:
        ends |= {Use("returned", name) for name in lost}
        helpers -= lost
    for call in script.calls:
        is_builder = call.name in _BUILDERS and not call.method and (call.name, call.arity) not in script.functions
        if is_builder and uses_at(script, call.location) <= ends:
            hook = "mission" if call.name == "objective" else "task"
            message = f"{call.name} only builds a step, and this one is thrown away, so it never runs"
            fix = f"make it part of what {hook}(me) returns, or of this.{hook}"
            yield error("unused-result", f"{message}; {fix}", call.location)


def _compared(node: nodes.Node) -> Iterator[tuple[nodes.Node, str, nodes.Node]]:
    """Both ways round."""
    match node:
        case nodes.Operation(first=left, terms=[term, *_]) if term.operator in ("==", "!=", *_ORDERS):
            yield from ((left, term.operator, term.operand), (term.operand, term.operator, left))


def _is_port(node: nodes.Node) -> bool:
    """`get` also reads components, whose names have capitals."""
    match node:
        case nodes.Call(
            name="get",
            modules=(),
            args=[nodes.Call(name="find") | nodes.Name(name="me"), nodes.Literal(value=str(key))],
        ):
            return key.islower()
    return False


def _unlike_ports(script: rhai.ParsedScript) -> Iterator[Diagnostic]:
    for node in walk(script.body, *script.definitions) if ("get", 2) not in script.functions else ():
        for one, _, other in _compared(node):
            if _is_port(one) and (kind := nodes.written_type(other)) in (bool, str):
                what = "true or false" if kind is bool else "text"
                yield error("unlike-types", f"a port is a number, never {what}; compare it with a number", other.at)
        if isinstance(node, nodes.Switch) and _is_port(node.subject):
            for case in node.cases:
                if any(type(pattern) in (bool, str, int) for pattern in case.patterns):
                    message = "a port is a float, so this case never matches; write it as one, such as 1.0"
                    yield error("unlike-types", message, case.body.at)


def _of_this(node: nodes.Node) -> str:
    match node:
        case (
            nodes.Chain(root=nodes.Name(name="this"), steps=[nodes.Property(name=name), *_])
            | nodes.Assign(target=nodes.Name(name="this"), steps=[nodes.Property(name=name), *_])
        ):
            return name
    return ""


def _stray_properties(scripts: Sequence[rhai.ParsedScript]) -> Iterator[Diagnostic]:
    """Properties are known by name alone, as `this` may be any map. A string may name one too."""
    every = [node for script in scripts for node in walk(script.body, *script.definitions)]
    strings = {text for script in scripts for text in script.strings}
    stores = {node.steps[-1] for node in every if isinstance(node, nodes.Assign) and node.steps}
    properties = [node for node in every if isinstance(node, nodes.Property)]
    read = {it.name for it in properties if it not in stores} | _TAKEN
    written = {it.name for it in properties if it in stores}
    written.update(key for node in every if isinstance(node, nodes.Map) for key in node.entries)
    own = [(name, node) for node in every if (name := _of_this(node))]
    names = {name for name, _ in own} | _TAKEN
    for name, node in own:
        if name in strings or len(name) < _SHORTEST:
            continue
        if name not in read and (meant := misspelt(name, names & read)):
            yield error("unknown-property", f"this.{name} is set and never read; did you mean {meant}?", node.at)
        elif name not in written and (meant := misspelt(name, names & written & read)):
            yield error("unknown-property", f"this.{name} is read and never set; did you mean {meant}?", node.at)


def _near_verdicts(scripts: Sequence[rhai.ParsedScript]) -> Iterator[Diagnostic]:
    calls = [call for script in scripts for call in script.calls]
    said = [(argument(call, 0), argument(call, 1), call.location) for call in calls if call.name == "emit"]
    channels = [argument(call, 2) for call in calls if call.name in ("report_verdict", "fail_fast")]
    channels += [name for name, word, _ in said if word in ("PASS", "FAIL")]
    for name, word, at in said:
        if isinstance(name, str) and isinstance(word, str) and name in channels:
            meant = word.strip().upper()[:4]
            if meant in ("PASS", "FAIL") and word != meant:
                yield error("bad-verdict", f'{name} takes verdicts, and this is none; write "{meant}"', at)

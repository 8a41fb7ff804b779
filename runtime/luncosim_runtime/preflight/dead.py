"""Script code that its text shows would never run: hooks that the host does not call, and events that cannot arrive."""

from collections.abc import Collection, Iterator, Sequence

from luncosim_core.diagnostics import Diagnostic, Location, advice, error
from luncosim_core.spelling import misspelt
from luncosim_runtime import rhai
from luncosim_runtime.policy.events import emitted_values, tested_zones
from luncosim_runtime.policy.given import Holders
from luncosim_runtime.policy.listeners import tested_events, tested_texts, tested_values
from luncosim_runtime.policy.usage import HOOKS, argument, map_entries, walk
from luncosim_runtime.rhai.syntax import nodes

# What other hosts call their hooks.
_MEANT = {
    **dict.fromkeys(("start", "init", "setup", "ready", "main"), "on_start"),
    **dict.fromkeys(("tick", "update"), "on_tick"),
    "event": "on_event",
    "objectives": "mission",
}
_SUBSCRIBING = ("subscribe", "subscribe_prefix")
_SEVERITIES = ("Debug", "Info", "Warning", "Error", "Critical")
_SORTS: dict[type, str] = {str: "text", bool: "true or false", int: "a number", float: "a number"}
_SECONDS_AT = {"wait": 0, "act_for": 1}


def dead_code(scripts: Sequence[rhai.ParsedScript], mains: Collection[rhai.ParsedScript]) -> Iterator[Diagnostic]:
    """Of a script, then its modules. `mains` are all the scripts that the scene runs."""
    yield from _uncalled_hooks(scripts, mains)
    yield from _hooks_as_values(scripts[0])
    yield from _unsubscribed(scripts)
    yield from _unknown_severities(scripts[0])
    for script in scripts:
        yield from _empty_steps(script)


def absent_zones(scripts: Collection[rhai.ParsedScript], raisable: Collection[str]) -> Iterator[Diagnostic]:
    zones = {name.partition(":")[2] for name in raisable if name.startswith(("enter:", "exit:"))}
    for names, at in (it for script in scripts for it in tested_zones(script)):
        if not any(name in raisable for name in names):
            zone = names[0].partition(":")[2]
            fix = advice(zone, zones, "add the zone, or remove the test")
            yield error("unknown-zone", f"the scene has no zone {zone}, so this is never true; {fix}", at)


def names_as_values(scripts: Collection[rhai.ParsedScript], raisable: Collection[str]) -> Iterator[Diagnostic]:
    """`evt.value == "landed"`, where `evt.name` is meant."""
    values = [argument(call, 1) for it in scripts for call in it.calls if call.name == "emit" and call.arity > 1]
    for script in () if any(it is rhai.NOT_LITERAL for it in values) else scripts:
        for word, at in _tested_words(script, "value"):
            if word in raisable and word not in values:
                yield error("unheard-event", f"{word} is an event's name, and none has it as its value; test .name", at)


def misspelt_values(parsed: Collection[Sequence[rhai.ParsedScript]]) -> Iterator[Diagnostic]:
    """`evt.value == "drive"`, where scripts only emit "Drive"."""
    tested = [it for scripts in parsed for it in tested_texts(scripts[0])]
    emitted = set[str]()
    for scripts in parsed if tested else ():
        holders = Holders(scripts)
        calls = (
            it for script in scripts for it in walk(script.body, *script.definitions) if isinstance(it, nodes.Call)
        )
        emitted.update(text for it in calls if it.name == "emit" and it.args[1:] for text in holders.texts(it.args[1]))
    unheard = sorted(emitted.difference(word for word, _ in tested))
    for word, at in dict.fromkeys(it for it in tested if it[0] not in emitted):
        if meant := [it for it in unheard if misspelt(word, [it])]:
            yield error("unheard-event", f"no script emits the value {word}; did you mean {meant[0]}?", at)


def unlike_values(parsed: Collection[Sequence[rhai.ParsedScript]], of_prims: Collection[str]) -> Iterator[Diagnostic]:
    """`evt.value == "1"`, of an event whose value is a number. `of_prims` has the names that event prims raise."""
    for name, tested, at in dict.fromkeys(
        it for scripts in parsed for it in tested_values(scripts[0]) if type(it[1]) in _SORTS
    ):
        given = [it for scripts in parsed for it in emitted_values(scripts, name)] + [1.0] * (name in of_prims)
        sorts = {_SORTS.get(type(it), "") for it in given}
        if sorts and sorts.isdisjoint(("", _SORTS[type(tested)])):
            message = f"the value of {name} is {min(sorts)}, never {_SORTS[type(tested)]}; compare it with {min(sorts)}"
            yield error("unlike-types", message, at)


def _uncalled_hooks(scripts: Sequence[rhai.ParsedScript], mains: Collection[rhai.ParsedScript]) -> Iterator[Diagnostic]:
    main = scripts[0]
    calls = [call for script in scripts for call in script.calls]
    called = {(call.name.rpartition("::")[2], call.arity) for call in calls}
    pointed = {argument(call, 0) for call in calls if call.name == "Fn" and isinstance(argument(call, 0), str)}
    named = (it for script in scripts for it in walk(script.body, *script.definitions) if isinstance(it, nodes.Name))
    pointed.update(it.name for it in named)
    for script in (it for it in scripts if it is main or it not in mains):
        for function in script.definitions:
            name, arity = function.name, len(function.parameters)
            if (name, arity) in called or (name in pointed and name not in HOOKS):
                continue
            if script is not main:
                if name in HOOKS and name not in pointed:
                    message = f"{name} is in a module, whose hooks never run; call it from the script's own {name}"
                    yield error("bad-hook", message, function.at)
            elif name in HOOKS:
                taken = next((it for it in (HOOKS[name] + 1, HOOKS[name]) if (name, it) in main.functions), arity)
                if taken != arity and name not in pointed:
                    message = f"this {name} would never run, as the one with {taken} parameter(s) does; keep one"
                    yield error("bad-hook", message, function.at)
            elif (meant := _MEANT.get(name.lower())) and not any(own == meant for own, _ in main.functions):
                message = f"{name} is not a hook and nothing calls it, so it would never run; did you mean {meant}?"
                yield error("bad-hook", message, function.at)


def _at_start(script: rhai.ParsedScript) -> list[nodes.Node]:
    """The statements that are sure to run before any event is heard."""
    starts = [it.body for it in script.definitions if it.name == "on_start"]
    sure = (it for it in (script.body, *starts) if not any(isinstance(node, nodes.Jump) for node in walk(it)))
    return [statement for block in sure for statement in block.statements]


def _hooks_as_values(script: rhai.ParsedScript) -> Iterator[Diagnostic]:
    every = list(walk(script.body, *script.definitions))
    used = {it.name for it in every if isinstance(it, nodes.Name | nodes.Call | nodes.Method)}
    for statement in script.body.statements:
        match statement:
            case nodes.Let(variable=nodes.Declaration(name=name), value=nodes.Closure()):
                if name in HOOKS and name not in used:
                    message = f"{name} is a variable here, so it would never run; write fn {name}(...)"
                    yield error("bad-hook", message, statement.at)


def _unsubscribed(scripts: Sequence[rhai.ParsedScript]) -> Iterator[Diagnostic]:
    main = scripts[0]
    if any(name in _SUBSCRIBING for script in scripts for name, _ in script.functions):
        return
    calls = [call for script in scripts for call in script.calls if call.name in _SUBSCRIBING]
    if not calls:
        return
    if not any(name == "on_event" for name, _ in main.functions):
        for call in (it for it in main.calls if it.name in _SUBSCRIBING):
            message = f"{call.name} only narrows what on_event receives, and there is no on_event; add it"
            yield error("unheard-event", message, call.location)
        return
    wanted = [(call.name, text) for call in calls if isinstance(text := argument(call, 0), str)]
    is_narrowed = any(isinstance(it, nodes.Call) and it.name in _SUBSCRIBING for it in _at_start(main))
    if not is_narrowed or len(wanted) < len(calls):
        return
    prefixes = tuple(text for function, text in wanted if function == "subscribe_prefix")
    for names, at in (*(((name,), at) for name, at in tested_events(main)), *tested_zones(main)):
        if not any(("subscribe", name) in wanted or name.startswith(prefixes) for name in names):
            name = names[0]
            message = f'the script subscribes to other events, so {name} never reaches this; add subscribe("{name}")'
            yield error("unheard-event", message, at)


def _unknown_severities(script: rhai.ParsedScript) -> Iterator[Diagnostic]:
    for word, at in _tested_words(script, "severity"):
        if word not in _SEVERITIES:
            yield error("unheard-event", f"no event has the severity {word}; use one of {', '.join(_SEVERITIES)}", at)


def _tested_words(script: rhai.ParsedScript, field: str) -> Iterator[tuple[str, Location]]:
    """Each text that `on_event` compares that field of its event with."""
    for hook in (it for it in script.definitions if it.name == "on_event" and len(it.parameters) > 1):
        for node in walk(hook.body):
            match node:
                case nodes.Operation(
                    first=nodes.Chain(root=nodes.Name(name=root), steps=[nodes.Property(name=name)]),
                    terms=[nodes.Term(operator="==" | "!=", operand=nodes.Literal(value=str(word))), *_],
                ) if (root, name) == (hook.parameters[1].name, field):
                    yield word, node.at


def _empty_steps(script: rhai.ParsedScript) -> Iterator[Diagnostic]:
    """Those that are computed are faults when they are built."""
    spans: list[tuple[str, rhai.Value, Location]] = []
    for call in (it for it in script.calls if not it.method and (it.name, it.arity) not in script.functions):
        if call.name in _SECONDS_AT:
            spans.append((call.name, argument(call, _SECONDS_AT[call.name]), call.location))
        elif call.name in ("repeat", "retry") and type(rounds := argument(call, 0)) is int and rounds < 1:
            message = f"{call.name}({rounds}, ...) never runs its task; give it 1 or more"
            yield error("bad-task", message, call.location)
    spans += ((it.key, it.value, it.at) for it in map_entries(script) if it.key in ("secs", "wait", "dwell"))
    for name, seconds, at in spans:
        if isinstance(seconds, int | float) and seconds < 0:
            yield error("bad-task", f"{name} cannot last {seconds:g} s; give it 0 or more", at)

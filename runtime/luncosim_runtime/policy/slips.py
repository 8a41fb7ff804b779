"""Parts of a script that its text shows do not do what they look as if they will."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import lru_cache

from luncosim_core.diagnostics import Location
from luncosim_runtime import rhai
from luncosim_runtime.policy.port_values import port_values
from luncosim_runtime.policy.usage import walk
from luncosim_runtime.rhai.syntax import nodes

READINGS = ("elapsed_seconds", "sim_tick", "get", "find", "abs")  # they give the same twice running
_LIMITED = {"t_max": 3, "t_moved": 3, "t_range": 4}  # the checks of a value against limits, with their arities


@lru_cache(maxsize=64)
def times_between_ticks(script: rhai.ParsedScript, tick_s: float) -> tuple[tuple[float, Location], ...]:
    """Those that `elapsed_seconds()` is asked to equal."""
    found = []
    for node in walk(script.body, *script.definitions):
        if isinstance(node, nodes.Operation) and node.terms[0].operator == "==":
            sides = node.first, node.terms[0].operand
            if any(isinstance(it, nodes.Call) and it.name == "elapsed_seconds" for it in sides):
                times = (it for it in map(nodes.literal_value, sides) if isinstance(it, int | float))
                found += [(it, node.at) for it in times if not math.isclose(it, round(it / tick_s) * tick_s)]
    return tuple(found)


@lru_cache(maxsize=64)
def hidden_hooks(script: rhai.ParsedScript) -> tuple[tuple[str, Location], ...]:
    """`task` and `mission`, where `on_start` always sets what stands in their place and nothing else names them."""
    named = {it.name for it in walk(script.body, *script.definitions) if isinstance(it, nodes.Call | nodes.Name)}
    named.update(call.name for call in script.calls)
    idle = {it.name for it in script.definitions if it.name in ("task", "mission")} - named - script.strings
    starts = (it.body.statements for it in script.definitions if it.name == "on_start")
    found = []
    for statements in starts if idle else ():
        for statement in statements:
            match statement:
                case nodes.Assign(target=nodes.Name(name="this"), steps=[nodes.Property(name=name)]) if name in idle:
                    found.append((name, statement.at))
                case _ if any(isinstance(it, nodes.Jump) for it in walk(statement)):
                    break
    return tuple(found)


@lru_cache(maxsize=64)
def swapped_checks(script: rhai.ParsedScript) -> tuple[tuple[str, Location], ...]:
    """Each check of a fixed number against one limit that varies. A number may well lie between two that do."""
    every = list(walk(script.body, *script.definitions))
    constants, found = constants_of(every), []
    for call in (it for it in every if isinstance(it, nodes.Call) and _LIMITED.get(it.name) == len(it.args)):
        is_fixed, *limits = (_is_fixed(it, constants) for it in call.args[:-1])
        if is_fixed and limits.count(False) == 1 and (call.name, len(call.args)) not in script.functions:
            found.append((call.name, call.at))
    return tuple(found)


@lru_cache(maxsize=64)
def cut_quotients(script: rhai.ParsedScript) -> tuple[tuple[str, int, Location], ...]:
    """Each division of fixed integers that comes to 0, or that drops a remainder from a port's value, with its result.

    One that counts rounds is told of by its loop.
    """
    every = list(walk(script.body, *script.definitions))
    constants, found = constants_of(every), []
    counts = [it.args[:1] for it in every if isinstance(it, nodes.Call) and it.name in ("repeat", "retry")]
    counted = set(
        walk(*(it for each in counts for it in each), *(it.source for it in every if isinstance(it, nodes.For)))
    )
    for node in (it for it in every if isinstance(it, nodes.Operation) and it.terms[0].operator == "/"):
        above, below = fixed_value(node.first, constants), fixed_value(node.terms[0].operand, constants)
        if type(above) is int is type(below) and below and above % below and node not in counted:
            found.append((f"{above} / {below}", int(above / below), node))
    of_ports = port_values(script) if found else ()
    return tuple((text, result, node.at) for text, result, node in found if not result or node in of_ports)


@lru_cache(maxsize=64)
def fixed_ceilings(script: rhai.ParsedScript) -> tuple[tuple[float, Location], ...]:
    """The limit of each `t_max` that has a fixed one."""
    every = list(walk(script.body, *script.definitions))
    constants = constants_of(every)
    limits = (it.args[1] for it in every if isinstance(it, nodes.Call) and (it.name, len(it.args)) == ("t_max", 3))
    return tuple((fixed_value(it, constants), it.at) for it in limits if _is_fixed(it, constants))


def _is_fixed(node: nodes.Node, constants: Mapping[str, rhai.Value]) -> bool:
    return type(fixed_value(node, constants)) in (int, float)


def constants_of(every: list[nodes.Node]) -> dict[str, rhai.Value]:
    """The names that are declared once, with a literal, and never changed."""
    uses = defaultdict[str, int](int)
    for node in every:
        if isinstance(named := node.target if isinstance(node, nodes.Assign) else node, nodes.Declaration | nodes.Name):
            uses[named.name] += not isinstance(node, nodes.Name)
    lets = (it for it in every if isinstance(it, nodes.Let) and uses[it.variable.name] == 1)
    return {it.variable.name: fixed_value(it.value, {}) for it in lets}


def fixed_value(node: nodes.Node, constants: Mapping[str, rhai.Value]) -> rhai.Value:
    if isinstance(node, nodes.Name) and node.modules in ((), ("global",)):
        return constants.get(node.name, rhai.NOT_LITERAL)
    return nodes.literal_value(node)


def spelling(node: nodes.Node) -> str:
    """Empty for what may give another value when it is read again."""
    match node:
        case nodes.Name():
            return "::".join((*node.modules, node.name))
        case nodes.Literal():
            return repr(node.value)
        case nodes.Chain() if root := spelling(node.root):
            names = [it.name for it in node.steps if isinstance(it, nodes.Property)]
            return ".".join((root, *names)) if len(names) == len(node.steps) else ""
        case nodes.Call(modules=()) if node.name in READINGS and all(given := list(map(spelling, node.args))):
            return f"{node.name}({','.join(given)})"
    return ""


@lru_cache(maxsize=64)
def lost_updates(script: rhai.ParsedScript) -> tuple[tuple[str, Location], ...]:
    """Each `let` that nothing reads, with the outer variable or the property of `this` that it was meant to change."""
    if any(call.name == "eval" for call in script.calls):
        return ()
    found, kept = [], _of_this(nodes.Chain, *script.definitions)
    for scope in (script.body, *script.definitions):
        blocks = [it for it in walk(scope) if isinstance(it, nodes.Block)]
        unread = {let: block for block in blocks if block is not script.body for let in _unread_lets(block)}
        stale = kept - _of_this(nodes.Assign, scope) if unread else set()
        for let, own in unread.items():
            name = let.variable.name
            if any(_is_declared_around(block, let) for block in blocks if block is not own):
                found.append((name, let.at))
            elif name in stale and spelling(let.value) != f"this.{name}":
                found.append((f"this.{name}", let.at))
    return tuple(found)


def _of_this(kind: type[nodes.Chain | nodes.Assign], *roots: nodes.Node) -> set[str]:
    """The properties of `this` that are read, or that are assigned."""
    found = set()
    for node in walk(*roots):
        match node:
            case (
                nodes.Chain(root=nodes.Name(name="this"), steps=[nodes.Property(name=name), *_])
                | nodes.Assign(target=nodes.Name(name="this"), steps=[nodes.Property(name=name), *_])
            ) if isinstance(node, kind):
                found.add(name)
    return found


def _unread_lets(block: nodes.Block) -> Iterator[nodes.Let]:
    later: set[str] = set()
    for statement in reversed(block.statements):
        if isinstance(statement, nodes.Let) and (name := statement.variable.name) not in later and name[0] != "_":
            yield statement
        for node in walk(statement):
            if isinstance(node, nodes.Call) and node.in_caller_scope:
                return
            if isinstance(node, nodes.Name | nodes.Call):
                later.add(node.name)


def _is_declared_around(block: nodes.Block, let: nodes.Let) -> bool:
    for index, it in enumerate(block.statements):
        if isinstance(it, nodes.Let) and it.variable.name == let.variable.name:
            return any(node is let for node in walk(*block.statements[index + 1 :]))
    return False

"""What a script's `on_event` reads of its events, and the names that it compares them with."""

from collections.abc import Iterator

from luncosim_core.diagnostics import Location
from luncosim_runtime import rhai
from luncosim_runtime.policy.given import assigned, holder_of
from luncosim_runtime.policy.usage import argument, walk
from luncosim_runtime.rhai.syntax import nodes

_NO_NAMES: frozenset[str] = frozenset()


def tested_events(script: rhai.ParsedScript) -> Iterator[tuple[str, Location]]:
    constants = {
        node.variable.name: nodes.literal_value(node.value)
        for node in walk(script.body, *script.definitions)
        if isinstance(node, nodes.Let) and node.variable.constant
    }
    for body, events, names in _listeners(script):
        for subject, other in (pair for node in body for pair in _comparisons(node, constants)):
            if _is_name(subject, events, names):
                texts = other if isinstance(other, list) else [other]
                yield from ((text, subject.at) for text in texts if isinstance(text, str) and text)
    if ("subscribe", 1) not in script.functions:
        subscribed = ((argument(call, 0), call.location) for call in script.calls if call.name == "subscribe")
        yield from ((name, at) for name, at in subscribed if isinstance(name, str))


def tested_severities(script: rhai.ParsedScript) -> Iterator[tuple[rhai.Value, Location]]:
    for body, events, _ in _listeners(script):
        for subject, other in (pair for node in body for pair in _comparisons(node, {})):
            match subject:
                case nodes.Chain(root=nodes.Name(name=root), steps=[nodes.Property(name="severity")]) if root in events:
                    yield from ((it, subject.at) for it in (other if isinstance(other, list) else [other]))


def tested_name_parts(script: rhai.ParsedScript) -> Iterator[tuple[str, Location]]:
    for body, events, names in _listeners(script):
        for node in body:
            match node:
                case nodes.Chain(steps=[*before, nodes.Method(name=test, args=[nodes.Literal(value=str(part))])]):
                    subject = nodes.Chain(node.at, node.root, before) if before else node.root
                    if test in ("starts_with", "ends_with", "contains") and _is_name(subject, events, names):
                        yield part, node.at


def event_fields(script: rhai.ParsedScript) -> Iterator[tuple[str, Location]]:
    """Those that are read from a variable which holds nothing but the event as it came."""
    for body, events, _ in _listeners(script):
        declared = [node.name for node in body if isinstance(node, nodes.Declaration)]
        changed = {node.target.name for node in body if isinstance(node, nodes.Assign)}
        for node in body:
            match node:
                case nodes.Chain(
                    root=nodes.Name(name=root),
                    steps=[nodes.Property(name=field) | nodes.Index(key=nodes.Literal(value=str(field))), *_],
                ) if root in events and root not in changed and root not in declared:
                    yield field, node.at


def tested_values(script: rhai.ParsedScript) -> Iterator[tuple[str, rhai.Value, Location]]:
    """Each event's name, with a literal that its value is compared with."""
    for name, node, events in _about_one_event(script):
        for subject, other in _comparisons(node, {}):
            match subject:
                case nodes.Chain(root=nodes.Name(name=root), steps=[nodes.Property(name="value")]) if root in events:
                    yield from ((name, it, subject.at) for it in (other if isinstance(other, list) else [other]))


def tested_texts(script: rhai.ParsedScript) -> Iterator[tuple[str, Location]]:
    """Those that the value of any event is compared with, on the spot or where it is kept."""
    kept, every = set[str](), list(walk(script.body, *script.definitions))
    values = set[nodes.Node]()
    for body, events, _ in _listeners(script):
        for node in body:
            match node:
                case nodes.Chain(root=nodes.Name(name=root), steps=[nodes.Property(name="value")]) if root in events:
                    values.add(node)
    for node in (it for it in every if isinstance(it, nodes.Let | nodes.Assign) and it.value in values):
        kept.add(node.variable.name if isinstance(node, nodes.Let) else assigned(node))
    own = [nodes.literal_value(it.value) for it in every if isinstance(it, nodes.Let | nodes.Assign)]
    for subject, other in (pair for node in every for pair in _comparisons(node, {})):
        if subject in values or holder_of(subject) in kept - {""}:
            texts = other if isinstance(other, list) else [other]
            yield from ((it, subject.at) for it in texts if isinstance(it, str) and it not in own)


def tested_sources(script: rhai.ParsedScript) -> Iterator[tuple[str, str, Location]]:
    """Each event's name, with a path that its source is compared with."""
    for name, node, events in _about_one_event(script):
        match node:
            case (
                nodes.Call(name="from_entity", args=[nodes.Name(name=root), prim])
                | nodes.Operation(
                    first=nodes.Chain(root=nodes.Name(name=root), steps=[nodes.Property(name="source")])
                    | nodes.Call(name="emitter", args=[nodes.Name(name=root)]),
                    terms=[nodes.Term(operator="==" | "!=", operand=prim), *_],
                )
            ) if root in events:
                given = prim.args[0] if isinstance(prim, nodes.Call) and prim.name == "find" and prim.args else prim
                if isinstance(path := nodes.literal_value(given), str):
                    yield name, path, node.at


def _about_one_event(script: rhai.ParsedScript) -> Iterator[tuple[str, nodes.Node, frozenset[str]]]:
    """Each node that only matters for events of one name, with that name and the variables for the event."""
    for body, events, names in _listeners(script):
        for subject, name, code in (it for node in body for it in _guarded(node)):
            if isinstance(name, str) and _is_name(subject, events, names):
                yield from ((name, node, events) for node in walk(*code))


def _guarded(node: nodes.Node) -> Iterator[tuple[nodes.Node, rhai.Value, list[nodes.Node]]]:
    """Each expression and value, with the code that only matters when they are equal."""
    match node:
        case nodes.If():
            for condition, body in node.arms:
                yield from ((*it, [condition, body]) for it in _joined(condition, "&&", "=="))
        case nodes.Switch():
            yield from ((node.subject, it.patterns[0], [it.body]) for it in node.cases if len(it.patterns) == 1)
        case nodes.Block():
            for index, statement in enumerate(node.statements, 1):
                match statement:
                    case nodes.If(arms=[(condition, nodes.Block(statements=[nodes.Jump(keyword="return")]))]):
                        yield from (
                            (*it, [condition, *node.statements[index:]]) for it in _joined(condition, "||", "!=")
                        )


def _joined(condition: nodes.Node, join: str, sign: str) -> Iterator[tuple[nodes.Node, rhai.Value]]:
    """The sides of each comparison by that sign, among conditions that are joined in that way."""
    if isinstance(condition, nodes.Operation):
        terms = list(condition.terms)
        while terms and terms[-1].operator == join:
            yield from _joined(terms.pop().operand, join, sign)
        if not terms:
            yield from _joined(condition.first, join, sign)
        elif [it.operator for it in terms] == [sign]:
            left, right = condition.first, terms[0].operand
            yield from ((left, nodes.literal_value(right)), (right, nodes.literal_value(left)))


def _listeners(script: rhai.ParsedScript) -> Iterator[tuple[list[nodes.Node], frozenset[str], frozenset[str]]]:
    """The nodes of `on_event` and of the functions it hands on to, with the variables for the event and name."""
    functions = {(it.name, len(it.parameters)): it for it in script.definitions}
    hooks = (it for (name, arity), it in functions.items() if name == "on_event" and arity > 1)
    reached = [(hook, frozenset({hook.parameters[1].name}), _NO_NAMES) for hook in hooks]
    for function, events, names in reached:
        body = list(walk(function.body))
        lets = (node for node in body if isinstance(node, nodes.Let))
        aliases = names | {it.variable.name for it in lets if _is_name(it.value, events, names)}
        yield body, events, aliases
        for node in body:
            if isinstance(node, nodes.Call) and (called := functions.get((node.name, len(node.args)))):
                given = [(it.name, value) for it, value in zip(called.parameters, node.args, strict=True)]
                its_events = frozenset(name for name, it in given if isinstance(it, nodes.Name) and it.name in events)
                its_names = frozenset(name for name, it in given if _is_name(it, events, aliases))
                if (its_events or its_names) and (called, its_events, its_names) not in reached:
                    reached.append((called, its_events, its_names))


def _is_name(node: nodes.Node, events: frozenset[str], names: frozenset[str]) -> bool:
    match node:
        case nodes.Chain(root=nodes.Name(name=root), steps=[nodes.Property(name="name")]):
            return root in events
        case nodes.Chain(root=nodes.Name(name=root), steps=[nodes.Index(key=nodes.Literal(value="name"))]):
            return root in events
    return isinstance(node, nodes.Name) and node.name in names


def _comparisons(node: nodes.Node, constants: dict[str, rhai.Value]) -> Iterator[tuple[nodes.Node, rhai.Value]]:
    """Each expression, with the value or the array of values that it is compared with."""

    def value(written: nodes.Node) -> rhai.Value:
        return constants.get(written.name) if isinstance(written, nodes.Name) else nodes.literal_value(written)

    match node:
        case nodes.Operation(first=left, terms=[nodes.Term(operator="==" | "!=", operand=right), *_]):
            yield from ((left, value(right)), (right, value(left)))
        case nodes.Operation(first=left, terms=[nodes.Term(operator="in" | "!in", operand=right), *_]):
            if isinstance(among := value(right), list):
                yield left, among
        case nodes.Chain(root=root, steps=[nodes.Method(name="contains", args=[item])]):
            if isinstance(among := value(root), list):
                yield item, among
        case nodes.Switch():
            yield from ((node.subject, case.patterns) for case in node.cases)

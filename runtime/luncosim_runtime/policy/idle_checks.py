"""The checks of a script that could not have failed, or that were never made."""

from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from functools import lru_cache

from luncosim_core.diagnostics import Location, place
from luncosim_runtime import rhai
from luncosim_runtime.policy.usage import walk
from luncosim_runtime.rhai.syntax import nodes

CHECKS = frozenset({"t_true", "t_present", "t_range", "t_max", "t_rel", "t_bounded", "t_moved"})
GIVEN = ("param", "get_twin_setting")
_ADDS = ("push", "append", "insert")


@lru_cache(maxsize=64)
def _nodes(script: rhai.ParsedScript) -> tuple[nodes.Node, ...]:
    return tuple(walk(script.body, *script.definitions))


def _checks(script: rhai.ParsedScript, *roots: nodes.Node) -> list[nodes.Call]:
    every = walk(*roots) if roots else _nodes(script)
    calls = (it for it in every if isinstance(it, nodes.Call) and it.name in CHECKS and it.args and not it.modules)
    return sorted((it for it in calls if (it.name, len(it.args)) not in script.functions), key=lambda it: it.at.line)


def _is_report(node: nodes.Node) -> bool:
    """Whether it may pass a failure on."""
    if isinstance(node, nodes.Literal):
        return isinstance(node.value, str) and node.value == "FAIL"
    return isinstance(node, nodes.Call | nodes.Method) and node.name in (*_ADDS, *CHECKS, "fail_fast")


def _tests(script: rhai.ParsedScript, *roots: nodes.Node) -> list[nodes.Call]:
    """The checks, and the readings that decide an `if` which reports a failure."""
    found = [it for it in _checks(script, *roots) if nodes.literal_value(it.args[0]) is not False]
    for node in walk(*roots) if roots else _nodes(script):
        if isinstance(node, nodes.If) and any(map(_is_report, walk(node.arms[0][1]))):
            readings = [it for it in walk(node.arms[0][0]) if isinstance(it, nodes.Call) and it.name == "get"]
            found += readings if len(readings) == 1 else ()  # of several, && or || may skip some
    return found


@lru_cache(maxsize=64)
def checks_on_trial(script: rhai.ParsedScript) -> frozenset[Location]:
    """Those within another check, which may ask that they fail."""
    return frozenset(it.at for outer in _checks(script) for it in _checks(script, *outer.args))


@lru_cache(maxsize=16)
def remarks(scripts: tuple[rhai.ParsedScript, ...]) -> frozenset[Location]:
    """The checks that need not follow the scene: that a line was reached, that a thing is there, of a check, and
    that samples were taken.
    """
    checks = (it for script in scripts for it in _checks(script))
    plain = (it.at for it in checks if it.name == "t_present" or nodes.literal_value(it.args[0]) is True)
    return frozenset(plain).union(*map(checks_on_trial, scripts), *map(_checks_of_sampling, scripts))


def _checks_of_sampling(script: rhai.ParsedScript) -> Iterator[Location]:
    """Those that ask only for a least number of samples."""
    for check in (it for it in _checks(script) if it.name == "t_true"):
        match check.args[0]:
            case nodes.Operation(
                first=nodes.Chain() as count, terms=[nodes.Term(operator=">" | ">=" | "!=" as test, operand=least)]
            ) if isinstance(number := nodes.literal_value(least), int | float):
                is_floor = number == 0 if test == "!=" else number > 0 or (number == 0 and test == ">")
            case nodes.Unary(operator="!", operand=nodes.Chain(steps=[_, nodes.Method(name="is_empty")]) as count):
                is_floor = True
            case _:
                continue
        if is_floor and _counts_samples(script, _holder(count.root, count.steps[:1])):
            yield check.at


def _counts_samples(script: rhai.ParsedScript, holder: str) -> bool:
    """It grows only beside a sample that is kept, whatever was read and heard. Else it may be meant to count trips."""

    def grows(node: nodes.Node) -> bool:
        match node:
            case nodes.Assign(operator="+") if nodes.literal_value(node.value) == 1:
                return _holder(node.target, node.steps) == holder
            case nodes.Chain(steps=[_, nodes.Method(name="push")]):
                return _holder(node.root, node.steps) == holder
        return False

    def keeps(node: nodes.Node) -> bool:
        is_store = isinstance(node, nodes.Assign) and nodes.literal_value(node.value) is rhai.NOT_LITERAL
        return is_store or (isinstance(node, nodes.Chain) and grows(node) and _varies(node.steps[-1]))

    def sampling(block: nodes.Node) -> Iterator[nodes.Node]:
        statements = block.statements if isinstance(block, nodes.Block) else [block]
        yield from filter(grows, statements) if any(map(keeps, statements)) else ()
        for it in (it for it in statements if isinstance(it, nodes.If) and not any(_varies(a) for a, _ in it.arms)):
            yield from (node for _, body in it.arms for node in sampling(body))

    bodies: list[nodes.Node] = [it.body for it in script.definitions if it.name == "on_tick"]
    bodies += (it.body for it in _nodes(script) if isinstance(it, nodes.Closure))
    growth = set(map(id, filter(grows, _nodes(script))))
    return bool(growth) and growth == {id(it) for body in bodies for it in sampling(body)}


def _varies(root: nodes.Node) -> bool:
    """With more than the clock."""
    parts = (it for it in walk(root) if isinstance(it, nodes.Call | nodes.Name))
    return any(it.name not in ("elapsed_seconds", "sim_tick") and not it.name.isupper() for it in parts)


@lru_cache(maxsize=64)
def checked_lookups(script: rhai.ParsedScript) -> frozenset[Location]:
    """Those within a check, which may ask that a prim is not there."""
    within = walk(*(it.args[0] for it in _checks(script)))
    return frozenset(it.at for it in within if isinstance(it, nodes.Call) and it.name == "find_or_none")


@lru_cache(maxsize=16)
def checks_of_given(scripts: tuple[rhai.ParsedScript, ...]) -> frozenset[Location]:
    """Those whose every variable holds a parameter or a setting. In any other, such a value is only the limit."""
    values = defaultdict(list)
    for node in (it for script in scripts for it in _nodes(script)):
        if isinstance(node, nodes.Let):
            values[node.variable.name].append(node.value)
        elif isinstance(node, nodes.Assign):
            values[_holder(node.target, node.steps)].append(node.value)

    def is_given(root: nodes.Node, passed: frozenset[str]) -> bool:
        parts = list(walk(root, skip=(nodes.Chain,)))
        calls = [it for it in parts if isinstance(it, nodes.Call) and it.name in GIVEN]
        asked = set(map(id, walk(*calls)))
        chains = [it for it in walk(root) if isinstance(it, nodes.Chain) and id(it) not in asked]
        names = {_holder(it.root, it.steps) for it in chains}
        names.update(it.name for it in parts if isinstance(it, nodes.Name) and id(it) not in asked)
        each = (values[name] and all(is_given(it, passed | names) for it in values[name]) for name in names - passed)
        return bool(calls or names - passed) and all(each)

    return frozenset(it.at for script in scripts for it in _checks(script) if is_given(it.args[0], frozenset()))


def _holder(root: nodes.Node, steps: Sequence[nodes.Step]) -> str:
    properties = "".join(f".{it.name}" for it in steps if isinstance(it, nodes.Property))
    return (root.name if isinstance(root, nodes.Name) else "") + properties


def unmade_checks(script: rhai.ParsedScript, made: Container[Location]) -> list[Location]:
    """But for one that only reports a failure, and one in a branch whose alternative made a check."""
    unmade = [it for it in _tests(script) if it.at not in made]
    for node in (it for it in _nodes(script) if unmade and isinstance(it, nodes.If | nodes.Switch)):
        bodies = [it[1] for it in node.arms] if isinstance(node, nodes.If) else [it.body for it in node.cases]
        arms = [_tests(script, it) for it in (*bodies, node.otherwise)]
        untaken = [arm for arm in arms if not any(it.at in made for it in arm)]
        if len(untaken) < len(arms):
            unmade = [it for it in unmade if not any(it in arm for arm in untaken)]
    return [it.at for it in unmade]


@lru_cache(maxsize=64)
def probes(script: rhai.ParsedScript) -> frozenset[Location]:
    """The calls whose result is compared with () on the spot."""
    found = set()
    for node in _nodes(script):
        match node:
            case nodes.Operation(
                first=nodes.Call() as call, terms=[nodes.Term(operator="==" | "!=", operand=other), *_]
            ) if nodes.literal_value(other) is None:
                found.add(call.at)
    return frozenset(found)


@lru_cache(maxsize=16)
def foregone_checks(scripts: tuple[rhai.ParsedScript, ...]) -> tuple[str, ...]:
    script = scripts[0]
    found = []
    for name, at in _changed_copies(script):
        found.append(f"{place(at)} changes {name}, which is a copy that nothing reads; return it, or use `this`")
    for node in (it for it in _nodes(script) if isinstance(it, nodes.Try) and _tests(script, it.body)):
        if not any(_is_report(it) or isinstance(it, nodes.Assign | nodes.Jump) for it in walk(node.handler)):
            found.append(f"{place(node.at)} would drop an error in a check; report it in the catch, or remove the try")
    return tuple(found)


def _changed_copies(script: rhai.ParsedScript) -> Iterator[tuple[str, Location]]:
    """Rhai passes arguments by value."""
    for function in script.definitions:
        every, changed = list(walk(function.body)), list[nodes.Name]()
        for node in every:
            match node:
                case nodes.Assign():
                    changed.append(node.target)
                case nodes.Chain(root=nodes.Name() as root, steps=[*_, nodes.Method(name=name)]) if name in _ADDS:
                    changed.append(root)
        read = {it.name for it in every if isinstance(it, nodes.Name) and it not in changed}
        lost = {it.name for it in function.parameters} - read
        yield from ((it.name, it.at) for it in changed if it.name in lost)

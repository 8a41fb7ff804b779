"""A program in LunCoSim's form: a file that is run for each step, over the dicts `inputs` and `outputs`."""

import ast
from array import array
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from luncosim_core.diagnostics import InputError, Location, advice, error, nearest
from luncosim_core.spelling import misspelt
from luncosim_runtime.cosim.getters import getter
from luncosim_runtime.python.code import Declared
from luncosim_runtime.python.fleeting import lost_state, own_outputs
from luncosim_runtime.python.flow import idle_nodes
from luncosim_runtime.python.losses import restarted_totals
from luncosim_runtime.python.modules import compiled
from luncosim_runtime.python.runner import MistakeError, Runner, as_doubles, check_number

_NEARLY = 0.85
_SHORTEST = 3  # shorter names differ by one letter on purpose


class _Use(NamedTuple):
    name: str | None  # None where the script works it out
    line: int
    is_needed: bool = False  # an input that it cannot do without, or an output that it sets
    default: float | None = None
    is_idle: bool = False  # it never runs, or what it reads reaches nothing
    is_store: bool = False
    constant: float | None = None  # all that it ever stores
    looks: bool = True  # at what the dict holds


def is_script(tree: ast.Module) -> bool:
    nodes = list(ast.walk(tree))
    declares = any(isinstance(it, ast.ImportFrom) and it.module == "luncosim_core.program" for it in nodes)
    names = {it.id for it in nodes if isinstance(it, ast.Name)}
    only_logs = "inputs" in names and names & {"logging", "print"} and ast.ClassDef not in map(type, nodes)
    return not declares and bool("outputs" in names or only_logs)


def script_ports(
    tree: ast.Module, file: str, inputs: Collection[str], outputs: Mapping[str, float | None]
) -> tuple[Declared, ...]:
    """Those that it names. Where it works names out, also those that its prim declares, which are the arguments."""
    found: list[Declared] = []
    read, written = _uses(tree, "inputs"), _uses(tree, "outputs")
    for name in dict.fromkeys((*filter(None, read), *(inputs if None in read else ()))):
        uses = read.get(name) or read[None]
        defaults = {use.default for use in uses}
        default = defaults.pop() if len(defaults) == 1 and None not in read else None
        at, is_idle = Location(file, uses[0].line), all(use.is_idle for use in (*uses, *read.get(None, ())))
        if name in inputs or default is not None or any(use.is_needed for use in uses):
            found.append(Declared(name, "input", "", default, at, is_unused=is_idle))
    named = {name: uses for name, uses in written.items() if name and any(use.is_needed for use in uses)}
    for name in dict.fromkeys((*named, *(outputs if None in written else ()))):
        at = Location(file, (named.get(name) or written[None])[0].line)
        # A value on the prim would hide a slip in one branch, so it counts only for a name with no near twin.
        has_start = name in named and not nearest(name, named.keys() - outputs.keys() - {name}, _NEARLY)
        found.append(Declared(name, "output", "", outputs.get(name) if has_start else None, at))
    for count, port in enumerate(found):
        if not port.name.replace(":", "_").isidentifier():
            raise InputError(
                error("python", f"{port.name!r} cannot be a port's name; use letters, digits and _", port.at)
            )
        if any(port.name == other.name for other in found[:count]):
            raise InputError(error("python", f"{port.name} is both an input and an output; rename one", port.at))
    lost = *lost_state(tree), *restarted_totals(tree), *_hidden_outputs(tree, written, {*named, *outputs})
    for line, message in (*lost, *_stray_inputs(read, inputs), *_stray_outputs(tree, written, found, outputs)):
        raise InputError(error("python", message, Location(file, line)))
    return tuple(found)


def _hidden_outputs(
    tree: ast.Module, written: Mapping[str | None, list[_Use]], ports: Collection[str]
) -> Iterator[tuple[int, str]]:
    """A function's own `outputs` is sound if it is read, and the script's is then given each port that it holds."""
    own = list(own_outputs(tree))
    lines = {line for function, _, _ in own for line in range(function.lineno, (function.end_lineno or 0) + 1)}
    setters = {name: [use for use in uses if use.is_needed or not name] for name, uses in written.items()}
    passed = {name for name, uses in setters.items() if any(use.line not in lines for use in uses)}
    for function, statement, is_read in own:
        words = (it.arg if isinstance(it, ast.keyword) else getattr(it, "value", None) for it in ast.walk(function))
        if not is_read or (None not in passed and any(it in ports and it not in passed for it in words)):
            fix = "set its keys without making a new dict, or write `global outputs`"
            yield statement.lineno, f"this outputs belongs to {function.name}, so no port gets its values; {fix}"


def _stray_inputs(read: Mapping[str | None, list[_Use]], given: Collection[str]) -> Iterator[tuple[int, str]]:
    for name, uses in read.items():
        if name and not any(use.looks for use in uses if use.line == uses[0].line):
            yield uses[0].line, f"this assigns over the input {name}, so the scene's value is lost; use a variable"
        # With one letter for another, as in xpos and ypos, both are usually meant.
        alike = (it for it in given if it in read and name and (len(it) != len(name) or sorted(it) == sorted(name)))
        if name and name not in given and len(name) > _SHORTEST and (meant := misspelt(name, alike)):
            yield uses[0].line, f"nothing gives the input {name}; did you mean {meant}? If not, declare it on the prim"


def _stray_outputs(
    tree: ast.Module, written: Mapping[str | None, list[_Use]], ports: Sequence[Declared], declared: Collection[str]
) -> Iterator[tuple[int, str]]:
    known = [port.name for port in ports if port.role == "output"]
    stuck = []  # those that it looks back at, though they never leave their first value
    for name, uses in written.items():
        if name and name not in known:
            yield uses[0].line, f"nothing sets outputs[{name!r}]; {advice(name, known, 'set it, or read another')}"
        setters = [use for use in uses if use.is_needed]
        if name and setters and None not in written and all(use.is_idle for use in setters):
            yield setters[0].line, f"this never runs, so nothing sets {name}; call its function, or remove it"
        stored = {use.constant for use in uses if use.is_store}
        if name and len(stored) <= 1 and None not in stored and any(use.looks for use in uses):
            stuck.append(name)
    for node in ast.walk(tree):
        match node:
            case ast.Assign([ast.Name(name)], ast.BinOp()) | ast.AugAssign(ast.Name(name)) if name in stuck:
                yield node.lineno, f"this sets only a variable, so {name} keeps its first value; set outputs[{name!r}]"
    for name in (it for it in known if it not in declared and it not in stuck and len(it) >= _SHORTEST):
        if meant := misspelt(name, stuck):
            fix = f"did you mean {meant}? If not, declare outputs:{name} on the prim"
            yield written[name][0].line, f"this sets {name}, while {meant} keeps its first value; {fix}"


def _uses(tree: ast.Module, dictionary: str) -> dict[str | None, list[_Use]]:
    found = defaultdict(list)
    for use in sorted(_walk(tree, dictionary), key=lambda use: use.line):
        found[use.name].append(use)
    return dict(found)


def _walk(tree: ast.Module, dictionary: str) -> Iterator[_Use]:
    understood, idle = set(), idle_nodes([tree])
    stored = {target: it.value for it in ast.walk(tree) if isinstance(it, ast.Assign) for target in it.targets}
    for node in ast.walk(tree):  # which comes to a node before its children
        match node:
            case ast.Subscript(ast.Name(name) as used, ast.Constant(str(key)), context) if name == dictionary:
                understood.add(used)
                is_store, constant = isinstance(context, ast.Store), _number(stored[node]) if node in stored else None
                is_needed = isinstance(context, ast.Load if name == "inputs" else ast.Store)
                yield _Use(key, used.lineno, is_needed, None, node in idle, is_store, constant, node not in stored)
            case ast.Call(ast.Attribute(ast.Name("outputs") as used, "setdefault"), [ast.Constant(str(key)), _]) if (
                dictionary == "outputs"
            ):
                understood.add(used)
                yield _Use(key, used.lineno, True, is_idle=node in idle)
            case ast.Call(ast.Attribute(ast.Name("outputs") as used, "update")) if dictionary == "outputs":
                understood.add(used)
                for given, value in _updates(node):
                    yield _Use(given, value.lineno, True, None, node in idle, True, _number(value), looks=False)
            case ast.Call(ast.Attribute(ast.Name(name) as used, "get"), [ast.Constant(str(key)), *rest]) if (
                name == dictionary
            ):
                understood.add(used)
                yield _Use(key, used.lineno, False, _number(rest[0]) if rest else None, node in idle)
            case ast.Compare(ast.Constant(str(key)), [ast.In() | ast.NotIn()], [ast.Name(name) as used]) if (
                name == dictionary
            ):
                understood.add(used)
                yield _Use(key, used.lineno, is_idle=name == "inputs" or node in idle)  # whatever its value
            case ast.Name(name) if name == dictionary and node not in understood:
                yield _Use(None, node.lineno, is_idle=node in idle)


def _updates(call: ast.Call) -> Iterator[tuple[str | None, ast.expr]]:
    """The name is None where it is worked out."""
    for argument in call.args:
        pairs = (
            zip(argument.keys, argument.values, strict=True) if isinstance(argument, ast.Dict) else [(None, argument)]
        )
        for key, value in pairs:
            yield key.value if isinstance(key, ast.Constant) and isinstance(key.value, str) else None, value
    yield from ((it.arg, it.value) for it in call.keywords)


def _number(node: ast.expr) -> float | None:
    match node:
        case ast.Constant(int(value) | float(value)) if abs(value) < 1e308:
            return float(value)
        case ast.UnaryOp(ast.USub(), ast.Constant(int(value) | float(value))) if abs(value) < 1e308:
            return -float(value)
    return None


class ScriptRunner(Runner):
    """Its variables start afresh for each step. `outputs` keeps what the step before left in it."""

    def load(self) -> Sequence[Declared]:
        ports = self.job.code.ports
        self._code = compiled(self.main, self.job.code)
        self._inputs = [port.name for port in ports if port.role == "input"]
        self._shown = [port for port in ports if port.role == "output"]
        self._get = getter([port.name for port in self._shown])
        self._globals: dict[str, Any] = self.modules.globals_of(self.main) | {"__name__": "__main__"}
        self._outputs: dict[str, Any] = {it.name: it.default for it in self._shown if it.default is not None}
        return ports

    def begin(self, inputs: Sequence[float]) -> Sequence[float]:
        return self.advance(0.0, 0.0, inputs)

    def advance(self, time: float, dt: float, inputs: Sequence[float]) -> Sequence[float]:
        names: dict[str, Any] = self._globals | {
            "inputs": dict(zip(self._inputs, inputs, strict=True)),
            "outputs": self._outputs,
        }
        exec(self._code, names)
        self._outputs = outputs = dict(names["outputs"])
        try:
            if len(outputs) == len(self._shown):
                return as_doubles(self._get(outputs))
        except (TypeError, KeyError, OverflowError):
            pass
        known = [port.name for port in self._shown]
        for name in (str(name) for name in outputs if name not in known):
            fix = advice(name, known, f"declare `float outputs:{name}` on the prim")
            raise MistakeError(f"set the output {name}, which is no port; {fix}", Location(self.main.file, 1))
        for port in self._shown:
            if port.name not in outputs:
                raise MistakeError(f"did not set its output {port.name}; set it in every step", port.at, port.name)
            check_number(port, outputs[port.name])
        return array("d", self._get(outputs))

    def parts(self) -> tuple[dict[str, Any], dict[str, Any]]:
        return dict(self._outputs), {}

    def put(self, state: Mapping[str, Any]) -> None:
        self._outputs = {port.name: state[port.name] for port in self._shown}

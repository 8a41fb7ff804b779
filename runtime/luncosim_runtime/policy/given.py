"""The values that a script's variables and the properties of `this` are ever given, where all of them are literals."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from luncosim_runtime import rhai
from luncosim_runtime.policy.functions import REGISTRY
from luncosim_runtime.policy.usage import HOOKS, walk
from luncosim_runtime.rhai.syntax import nodes

LEAVE_ALONE = {"print", "debug", *(name for name, _ in REGISTRY)}  # the library's may change their first argument
_MOST_ROUNDS = 100
_PLAIN = (bool, int, float, str, type(None))


class Given(NamedTuple):
    name: str
    values: list[rhai.Value]
    is_choice: bool  # they come from a constant or a parameter, so the author may well mean only these


class Holders:
    """A variable goes by its name alone, a result as `name()`, and a property of anything as `this.name`."""

    def __init__(self, scripts: Sequence[rhai.ParsedScript]) -> None:
        every = [it for script in scripts for it in walk(script.body, *script.definitions)]
        self._functions = defaultdict[str, list[nodes.Function]](list)
        for function in (it for it in every if isinstance(it, nodes.Function)):
            self._functions[function.name].append(function)
        self._sources = defaultdict[str, list[nodes.Node | None]](list)  # None may be anything
        self._choices: set[str] = set()
        named = {it.name for it in every if isinstance(it, nodes.Name)}.union(*(it.strings for it in scripts), HOOKS)
        called = [it for name, each in self._functions.items() if name not in named for it in each]
        lets = [it for it in every if isinstance(it, nodes.Let)]
        self._of_lets = {it.value for it in lets}
        self.in_closures = set(walk(*(it for it in every if isinstance(it, nodes.Closure))))
        self._of_lets -= {it for script in scripts for it in walk(script.body)}
        known = {it.variable for it in lets}.union(*(it.parameters for it in called))
        for loop in (it for it in every if isinstance(it, nodes.For)):
            if (
                isinstance(over := nodes.literal_value(loop.source), rhai.Range)
                and over.stop - over.start < _MOST_ROUNDS
            ):
                known.add(loop.item)
                self._sources[loop.item.name] += (nodes.Literal(loop.at, it) for it in range(over.start, over.stop))
        for node in every:
            if isinstance(node, nodes.Declaration) and node not in known:
                self._sources[node.name].append(None)
            self._note(node)
        self._choices.update(it.name for function in called for it in function.parameters)
        self._has_eval = any(call.name == "eval" for script in scripts for call in script.calls)
        uses = sum(isinstance(it, nodes.Name) and it.name == "this" for it in every)
        self._is_this_known = uses == sum(map(self._is_plain_use, every)) and not any(map(self._binds_this, every))
        starts = (it for hook in self._functions.get("on_start", ()) for it in hook.body.statements)
        self._started = {assigned(it) for it in starts if isinstance(it, nodes.Assign)}

    def origin(self, node: nodes.Node) -> nodes.Node:
        """What a variable stands for that is given one value only, in a function's own code."""
        sources = self._sources.get(node.name, []) if isinstance(node, nodes.Name) else []
        return sources[0] if len(sources) == 1 and sources[0] in self._of_lets and sources[0] else node

    def is_float(self, node: nodes.Node) -> bool:
        """A port's value always is."""
        match node := self.origin(node):
            case nodes.Call(name="get", args=[prim, nodes.Literal(value=str(port))]) if "." not in port:
                return is_call(self.origin(prim), "find") or holder_of(prim) == "me"
        return is_call(node, "elapsed_seconds")

    def clock(self, node: nodes.Node) -> str:
        """The function that gives it, if it is the time, or the time since an earlier reading of that."""
        match node := self.origin(node):
            case nodes.Call(name="elapsed_seconds" | "sim_tick"):
                return node.name
            case nodes.Operation(terms=[nodes.Term(operator="-", operand=since)]):
                name, starts = self._called(node.first), self._sources.get(holder_of(since), [])
                if starts and all(it and (self._called(it) == name or _is_size(it)) for it in starts):
                    return name if name in ("elapsed_seconds", "sim_tick") else ""
        return ""

    def _called(self, node: nodes.Node) -> str:
        return origin.name if isinstance(origin := self.origin(node), nodes.Call) else ""

    def span(self, node: nodes.Node) -> tuple[float, float] | None:
        """The least and the most that it can be, if it is known for a number."""
        match node := self.origin(node):
            case nodes.Call(name="elapsed_seconds" | "sim_tick" | "abs" | "speed" | "distance"):
                return None if node.name in self._functions else (0, math.inf)
            case nodes.Operation(
                terms=[*_, nodes.Term(operator="%", operand=nodes.Literal(value=int() | float() as by))]
            ):
                return math.nextafter(-abs(by), 0), math.nextafter(abs(by), 0)
        return (-math.inf, math.inf) if self.is_float(node) or self.clock(node) else None

    def given(self, node: nodes.Node) -> Given | None:
        values: list[rhai.Value] = []
        reached = [holder_of(node)]
        for name in reached:
            is_property = name.startswith("this.")
            if self._has_eval or not name or not (self._is_this_known if is_property else self._sources.get(name)):
                return None
            values += [None] * (is_property and name not in self._started)
            for source in (it for each in self._sources.get(name, ()) for it in _results(each)):
                if isinstance(source, nodes.Literal) and type(source.value) in _PLAIN:
                    values.append(source.value)
                elif not (other := source and holder_of(source)):
                    return None
                elif other not in reached:
                    reached.append(other)
        # A variable with one value is a setting too, unless that is how a flag or a count begins.
        is_setting = len(values) == 1 and bool(values[0]) and not any("." in it for it in reached)
        return Given(reached[0], values, is_setting or not self._choices.isdisjoint(reached))

    def texts(self, node: nodes.Node) -> list[str]:
        """Those that it is known to give."""
        each = (
            (given.values if it and (given := self.given(it)) else [it and nodes.literal_value(it)])
            for it in _results(node)
        )
        return [it for values in each for it in values if isinstance(it, str)]

    def keys(self, holder: str) -> set[str]:
        """Those of the maps that are written out for it. Of `this`, the properties that are assigned."""
        if holder == "this":
            return {
                it.removeprefix("this.") for it, each in self._sources.items() if it.startswith("this.") and any(each)
            }
        found, reached = set[str](), [holder]
        for name in filter(None, reached):
            for source in (it for each in self._sources.get(name, ()) for it in _results(each) if it):
                found.update(source.entries if isinstance(source, nodes.Map) else ())
                reached += {holder_of(source)}.difference(reached)
        return found

    def _note(self, node: nodes.Node) -> None:
        sources = self._sources
        match node:
            case nodes.Let():
                sources[node.variable.name].append(node.value)
                self._choices.update([node.variable.name] * node.variable.constant)
            case nodes.Function() if node.name not in LEAVE_ALONE:
                jumps = (it for it in walk(node.body, skip=(nodes.Closure,)) if isinstance(it, nodes.Jump))
                sources[f"{node.name}()"] += [node.body, *(it.value for it in jumps if it.keyword == "return")]
            case nodes.Assign():
                sources[_holder(node.target, node.steps[:-1])] += [None] * bool(node.steps)
                sources[assigned(node)].append(None if node.operator else node.value)
            case nodes.Chain():
                for index in (index for index, it in enumerate(node.steps) if isinstance(it, nodes.Method)):
                    sources[_holder(node.root, node.steps[:index])].append(None)
            case nodes.Call(args=[first, *_]) if node.name not in LEAVE_ALONE and node.name not in self._functions:
                sources[holder_of(first)].append(None)
        if isinstance(node, nodes.Call | nodes.Method):
            for function in (it for it in self._functions.get(node.name, ()) if len(it.parameters) == len(node.args)):
                for parameter, argument in zip(function.parameters, node.args, strict=True):
                    sources[parameter.name].append(argument)

    def _is_plain_use(self, node: nodes.Node) -> bool:
        """Of `this`: for one of its properties, or for one of the script's own methods."""
        match node:
            case (
                nodes.Chain(root=nodes.Name(name="this"), steps=[first, *_])
                | nodes.Assign(target=nodes.Name(name="this"), steps=[first, *_])
            ):
                is_own = isinstance(first, nodes.Method) and first.name in self._functions
                return is_own or isinstance(first, nodes.Property)
        return False

    def _binds_this(self, node: nodes.Node) -> bool:
        """Whether it may run code in which `this` is another value."""
        if not isinstance(node, nodes.Chain):
            return False
        is_of_this = isinstance(node.root, nodes.Name) and node.root.name == "this"
        methods = [it for it in node.steps if isinstance(it, nodes.Method)]
        code: list[nodes.Node] = [it for method in methods for it in method.args if isinstance(it, nodes.Closure)]
        for method in (it for it in methods if not (is_of_this and it is node.steps[0])):
            code += self._functions.get(method.name, ())
        return any(isinstance(it, nodes.Name) and it.name == "this" for it in walk(*code))


def holder_of(node: nodes.Node) -> str:
    match node:
        case nodes.Name(modules=() | ("global",)) if node.name != "this":
            return node.name
        case nodes.Chain(root=nodes.Name(name="this"), steps=[nodes.Property(name=name)]):
            return f"this.{name}"
        case nodes.Call(modules=()):
            return f"{node.name}()"
    return ""


def assigned(node: nodes.Assign) -> str:
    return _holder(node.target, node.steps)


def _is_size(node: nodes.Node) -> bool:
    return isinstance(value := nodes.literal_value(node), int | float) and value >= 0


def is_call(node: nodes.Node, name: str) -> bool:
    return isinstance(node, nodes.Call) and node.name == name


def _holder(root: nodes.Node, steps: Sequence[nodes.Step]) -> str:
    if steps:
        return f"this.{steps[-1].name}" if isinstance(steps[-1], nodes.Property) else ""
    return holder_of(root)


def _results(node: nodes.Node | None) -> Iterator[nodes.Node | None]:
    """What may be its value."""
    match node:
        case nodes.Block(statements=[*_, last]):
            yield from _results(last)
        case nodes.If():
            yield from (it for body in (*(body for _, body in node.arms), node.otherwise) for it in _results(body))
        case nodes.Switch():
            yield from (it for body in (*(it.body for it in node.cases), node.otherwise) for it in _results(body))
        case nodes.Jump(keyword="return" | "throw"):
            pass
        case _:
            yield node

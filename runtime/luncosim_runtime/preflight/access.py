"""The ports that a scene's scripts may read or set, and the events they may hear. Where that is unclear, any."""

from collections import Counter
from collections.abc import Iterator

from luncosim_runtime import rhai
from luncosim_runtime.policy.usage import argument, map_entries, walk
from luncosim_runtime.preflight.scripts import Scripts
from luncosim_runtime.rhai.syntax import nodes

LISTINGS = ("ListPorts", "ReadPorts", "CosimStatus", "CausalTrace")  # their replies hold ports that nobody named
_WAITS = {"wait_for": 0, "wait_for_from": 0, "act_until_event": 1}  # with the place of the event's name
_WAIT_KEYS = ("event", "wait_event", "requires_event")


class Access:
    def __init__(self, scripts: Scripts) -> None:
        self._written, self._strings = scripts.written, scripts.strings
        self._hears_any = any(_hears_any(script) for parsed in scripts.parsed.values() for script in parsed)
        self._read: set[tuple[str, str]] = set()  # each a prim, or none for any, and a name
        self._set: set[tuple[str, str]] = set()
        self._built: set[str] = {"get"} if scripts.strings.intersection(LISTINGS) else set()
        for script in {script for parsed in scripts.parsed.values() for script in parsed}:
            self._add(script)

    def may_read(self, prim: str, direction: str, name: str) -> bool:
        spellings = ((its, key) for its in (prim, "") for key in (name, f"{direction}puts:{name}"))
        return "get" in self._built or not self._read.isdisjoint(spellings)

    def may_hear(self, event: str) -> bool:
        return self._hears_any or event in self._strings

    def may_set(self, direction: str, name: str) -> bool:
        is_named = not self._written.isdisjoint((name, f"{direction}puts:{name}"))
        return is_named or ("set" in self._built and direction == "in")

    def sets_only(self, prim: str, name: str) -> bool:
        """Whether scripts set an input of that name on that prim, and on no other."""
        return {its for its, key in self._set if key in (name, f"inputs:{name}")} == {prim}

    def _add(self, script: rhai.ParsedScript) -> None:
        every = list(walk(script.body, *script.definitions))
        prims, keys = _prim_variables(every), set()
        for function, target, key in (it for node in every for it in _accesses(node)):
            if not isinstance(key, nodes.Literal):
                self._built.add(function)
                continue
            keys.add(key)
            prim = prims.get(target.name, "") if isinstance(target, nodes.Name) else _found(target)
            (self._read if function == "get" else self._set).add((prim, str(key.value)))
        # Any other text may be the name of a port in a command.
        self._read.update(("", str(it.value)) for it in every if isinstance(it, nodes.Literal) and it not in keys)


def _hears_any(script: rhai.ParsedScript) -> bool:
    """Whether it has a hook for events, waits for one whose name it computes, or may ask for the log."""
    names = [argument(call, _WAITS[call.name]) for call in script.calls if call.name in _WAITS]
    names += (entry.value for entry in map_entries(script) if entry.key in _WAIT_KEYS)
    asked = (argument(call, 0) for call in script.calls if call.name in ("cmd", "query"))
    return (
        any(name == "on_event" for name, _ in script.functions)
        or not all(isinstance(name, str) for name in names)
        or any(verb not in ("SetPort", "SetPorts") for verb in asked)
    )


def _accesses(node: nodes.Node) -> Iterator[tuple[str, nodes.Node, nodes.Node]]:
    match node:
        case nodes.Call(name="get", args=[target, key]) | nodes.Call(name="set", args=[target, key, _]):
            yield node.name, target, key
        case nodes.Method(name="get", args=[key]) | nodes.Method(name="set", args=[key, _]):
            yield node.name, node, key


def _found(node: nodes.Node) -> str:
    match node:
        case nodes.Call(name="find", args=[nodes.Literal(value=str(path))]) if path.startswith("/"):
            return path
    return ""


def _prim_variables(every: list[nodes.Node]) -> dict[str, str]:
    """The names that stand for one prim throughout a script."""
    given = Counter(it.name for it in every if isinstance(it, nodes.Declaration))
    given.update(it.target.name for it in every if isinstance(it, nodes.Assign))
    lets = (it for it in every if isinstance(it, nodes.Let))
    return {it.variable.name: _found(it.value) for it in lets if given[it.variable.name] == 1}

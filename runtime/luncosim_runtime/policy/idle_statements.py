"""Statements that only work out a value, where nothing takes it."""

from collections.abc import Iterator

from luncosim_core.diagnostics import Location
from luncosim_runtime import rhai
from luncosim_runtime.policy.usage import HOOKS, walk
from luncosim_runtime.rhai.library.registry import CHANGING, OVERLOADS
from luncosim_runtime.rhai.syntax import nodes

_VECTORS = ("angle_deg", "clamp", "qrot", "vadd", "vcross", "vdot", "vlen", "vnorm", "vscale", "vsub", "yaw_delta_deg")
_CHANGE = {"set_tag", *(name for name, _ in CHANGING)}
# One that takes the context may print, or call the script back. One that parses may be called for its error.
_PURE = {name for name, _ in OVERLOADS if not name.startswith("parse_")}.union(_VECTORS) - _CHANGE
_PURE -= {name for (name, _), each in OVERLOADS.items() if any(it.takes_context for it in each)}
_IDLE = "works out a value that nothing takes; assign it, as with = or +=, or remove it"


def idle_statements(scripts: tuple[rhai.ParsedScript, ...]) -> Iterator[tuple[str, Location]]:
    """Of a script and its modules, which may define a name anew. One in a `try` may be there for its error."""
    roots = [it for each in scripts for it in (each.body, *each.definitions)]
    every = list(walk(*roots))
    # A map may hold a closure under any name.
    pure = _PURE - {it.name for it in every if isinstance(it, nodes.Function | nodes.Property | nodes.Declaration)}
    pure -= {key for it in every if isinstance(it, nodes.Map) for key in it.entries}
    ignored = {it for it in HOOKS if it.startswith("on_")} - {it.name for each in scripts for it in each.calls}
    dropped = list[nodes.Node]()
    for node in walk(*roots, skip=(nodes.Try,)):
        if isinstance(node, nodes.Block):
            dropped += node.statements[:-1]
        elif isinstance(node, nodes.For | nodes.While) or (isinstance(node, nodes.Function) and node.name in ignored):
            dropped.append(node.body)
    idle = [it.at for each in dropped for it in _results(each) if _computes(it, pure)]
    idle += (it.at for it in dropped if _is_bare(it))
    return ((_IDLE, at) for at in sorted(idle, key=lambda it: (it.file, it.line, it.column)))


def _results(node: nodes.Node) -> Iterator[nodes.Node]:
    """Those whose value it may have. `ready && act()` is a way to write `if`."""
    match node:
        case nodes.Block():
            parts = node.statements[-1:]
        case nodes.If():
            parts = [*(body for _, body in node.arms), node.otherwise]
        case nodes.Switch():
            parts = [*(it.body for it in node.cases), node.otherwise]
        case nodes.Operation() if node.terms[-1].operator in ("&&", "||", "??"):
            parts = [node.terms[-1].operand]
        case _:
            parts = []
            yield node
    for part in parts:
        yield from _results(part)


def _computes(node: nodes.Node, pure: set[str]) -> bool:
    match node:
        case nodes.Call(name=name, modules=()) | nodes.Chain(steps=[*_, nodes.Method(name=name)]):
            return name in pure
    return isinstance(node, nodes.Operation | nodes.Unary)


def _is_bare(node: nodes.Node) -> bool:
    """At the end of a block such a one is only its value."""
    if isinstance(node, nodes.Chain):
        return not any(isinstance(it, nodes.Method) for it in node.steps)
    return isinstance(node, nodes.Name) or (isinstance(node, nodes.Literal) and node.value is not None)

"""The expressions of a script whose value goes to a port, or is compared with a port's."""

from collections import defaultdict
from collections.abc import Hashable, Iterator

from luncosim_runtime import rhai
from luncosim_runtime.policy.usage import walk
from luncosim_runtime.rhai.syntax import nodes

_COMPARISONS = {"<", "<=", ">", ">=", "==", "!="}


def port_values(script: rhai.ParsedScript) -> set[Hashable]:
    """Followed through arithmetic, variables and the script's own functions."""
    inputs = defaultdict[Hashable, list[Hashable]](list)
    written, compared, readings = list[Hashable](), list[nodes.Operation](), list[Hashable]()
    shared = {it.variable.name for it in script.body.statements if isinstance(it, nodes.Let)}
    for scope in (script.body, *script.definitions):
        every = list(walk(scope))
        own = {it.name for it in every if isinstance(it, nodes.Declaration)} if scope is not script.body else set()
        variables = {name: (scope, name) for name in own} | {name: (None, name) for name in shared - own}
        if isinstance(scope, nodes.Function):
            for index, parameter in enumerate(scope.parameters):
                inputs[scope, parameter.name].append((scope.name, index))
            inputs[scope.name] += scope.body.statements[-1:]
        for node in every:
            inputs[node] += _operands(node)
            match node:
                case nodes.Name(name=name) if name in variables:
                    inputs[node].append(variables[name])
                case nodes.Let(variable=it) | nodes.Assign(target=it, steps=[]) if it.name in variables:
                    inputs[variables[it.name]].append(node.value)
                case nodes.Call(name="set", args=[_, _, value]):
                    written.append(value)
                case nodes.Call(name="get"):
                    readings.append(node)
                case nodes.Call():
                    inputs[node].append(node.name)
                    for index, given in enumerate(node.args):
                        inputs[node.name, index].append(given)
                case nodes.Jump(keyword="return", value=nodes.Node() as value) if isinstance(scope, nodes.Function):
                    inputs[scope.name].append(value)
                case nodes.Operation() if any(it.operator in _COMPARISONS for it in node.terms):
                    compared.append(node)
    users = defaultdict[Hashable, list[Hashable]](list)
    for user, each in inputs.items():
        for used in each:
            users[used].append(user)
    read = _reached(readings, users)
    return _reached([*written, *(it for it in compared if it in read)], inputs)


def _operands(node: nodes.Node) -> Iterator[nodes.Node]:
    match node:
        case nodes.Operation():
            yield from (node.first, *(it.operand for it in node.terms if it.operator not in ("&&", "||")))
        case nodes.Unary():
            yield node.operand
        case nodes.Chain(steps=[nodes.Method(name="to_float")]):
            yield node.root
        case nodes.Block():
            yield from node.statements[-1:]
        case nodes.If():
            yield from (node.otherwise, *(body for _, body in node.arms))


def _reached(starts: list[Hashable], links: defaultdict[Hashable, list[Hashable]]) -> set[Hashable]:
    found, pending = set(starts), list(starts)
    while pending:
        fresh = set(links[pending.pop()]) - found
        found |= fresh
        pending += fresh
    return found

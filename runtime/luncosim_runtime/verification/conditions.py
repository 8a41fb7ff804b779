"""What `while` takes: one port, or a condition on ports."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache

from luncosim_core.diagnostics import Location
from luncosim_sysml import CaseInstances, Element, Evaluator, Model, ModelError, Source, Term
from luncosim_sysml.elements import Expression
from luncosim_sysml.in_place import free_values, linked, names_in, read_expression

_OPERATOR = re.compile(r"[<>=≤≥&|]|(?:^|[\s(])(?:not|and|or|xor|implies)(?:[\s(]|$)")
_FOR_A_MEASURE = "give the measure 'difference: true' or 'false'"
_FOR_A_PORT = "write it in the port's unit, or in degC_abs if it is a level, or mark the port as a difference"
_PORT = re.compile(r"'[^']*'|(?<![\w)\]])(?P<port>/[\w/]+\.\w(?:[\w:.]|\[\d+(?:, ?\d+)*\])*)")


def is_condition(gate: str) -> bool:
    return bool(_OPERATOR.search(gate))


@lru_cache(256)
def ports_in(gate: str) -> Mapping[str, bool]:
    """Each with whether it is read as a flag. Raises ModelError."""
    if not is_condition(gate):
        return {gate: True} if gate else {}
    found: dict[str, bool] = {}
    for name, is_flag in names_in(_expression(gate, Location("", 1))):
        found[str(name)] = is_flag or found.get(str(name), False)
    if not found:
        raise ModelError("bad-case", "this condition reads no port; name one as /Prim/Path.port")
    return found


def condition_term(gate: str, sources: Mapping[str, Source], at: Location) -> Term:
    """Its measures are named after the ports. Raises ModelError."""
    try:
        return _term(gate, sources, at)
    except ModelError as problem:
        message = problem.diagnostic.message.replace(_FOR_A_MEASURE, _FOR_A_PORT)
        raise ModelError(problem.diagnostic.code, message, at) from None


def doubtful_shares(term: Term) -> Iterator[tuple[str, float]]:
    """Each port that is compared with a bare 80 or with 0.8 %, either of which may mean 80 %, and that limit."""
    for port, limit in (term.operands, term.operands[::-1]) if term.operator in ("<", "<=", ">", ">=") else ():
        if (port.operator, limit.operator) == ("measure", "constant") and not port.unit.text:
            is_large = limit.notation == "bare" and 1 < limit.value <= 100
            if is_large or (limit.unit.text == "%" and 0 < limit.value < 0.01):
                yield port.name, limit.value
    for operand in term.operands:
        yield from doubtful_shares(operand)


def _term(gate: str, sources: Mapping[str, Source], at: Location) -> Term:
    holder, world = free_values(ports_in(gate), at), CaseInstances(Model([]))
    free = {it.name: it for it in holder.members}
    condition = Element("constraint", at, "'while'", result=linked(_expression(gate, at), free.get))
    Element("file").add(condition)
    evaluator = Evaluator(world, {world.instance_of(it): sources[name] for name, it in free.items()})
    term = evaluator.condition(world.instance_of(condition))
    assert term
    return term


def _expression(gate: str, at: Location) -> Expression:
    return read_expression(_PORT.sub(lambda it: f"'{it['port']}'" if it["port"] else it[0], gate), at)

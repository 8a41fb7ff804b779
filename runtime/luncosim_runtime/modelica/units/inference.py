"""What each variable with no unit is made of, so that it has the unit of that."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from luncosim_runtime.modelica.units import terms as t
from luncosim_runtime.modelica.units.packing import Equation

_SECOND = t.Variable("", "s", "function")


def definitions_of(equations: Sequence[Equation], given: Mapping[t.Term, t.Term]) -> dict[t.Term, t.Term]:
    """`given` are the values that come from elsewhere."""
    values, aliases = defaultdict(list), defaultdict(list)
    lasting = [it for it in equations if it.kind in ("equation", "binding")]
    for it in (it for it in lasting if _is_open(it.left)):
        values[it.left].append(it.right)
    for it in (it for it in equations if it.kind == "connection"):
        aliases[it.left].append(it.right)
        aliases[it.right].append(it.left)
    found = {name: _one_of(name, each) for name, each in values.items()} | dict(given)
    for variable, value in (pair for rule in (_subtracted, _integrated) for it in lasting for pair in rule(it)):
        is_fed = variable in aliases and isinstance(variable, t.Variable) and variable.causality == "input"
        if _is_open(variable) and not is_fed and found.get(value) is not variable:
            found.setdefault(variable, value)
    pending = [it for it in aliases if it in found] + [it for it in aliases if not _is_open(it)]
    for known in pending:
        for other in (it for it in aliases[known] if _is_open(it) and it not in found):
            found[other] = known
            pending.append(other)
    return found


def _is_open(term: t.Term) -> bool:
    return isinstance(term, t.Variable) and t.is_unitless(term) and not term.is_array


def _subtracted(equation: Equation) -> Iterator[tuple[t.Term, t.Term]]:
    """One of two values that are subtracted is like the other, as in a filter."""
    whole = t.Sum([*t.signed(equation.left, False), *t.signed(equation.right, True)])
    for term in (whole, *t.within(equation.left, equation.right)):
        match term:
            case t.Sum([(one, first), (other, second)]) if first != second:
                yield from ((a, b) for a, b in ((one, other), (other, one)) if t.number_of(b) is None)


def _integrated(equation: Equation) -> Iterator[tuple[t.Term, t.Term]]:
    for one, other in ((equation.left, equation.right), (equation.right, equation.left)):
        match one:
            case t.Operation("der", [state]):
                yield state, t.Operation("*", (other, _SECOND))


def _one_of(variable: t.Term, values: Sequence[t.Term]) -> t.Term:
    """A variable that is rescaled in place has several units, and one that is added to has no known zero."""
    options = [it for value in values for it in _without(variable, value)]
    if any(variable in t.within(it) for it in options):
        return t.UNKNOWN
    whole = options[0] if len(options) == 1 else t.Choice(options, [t.UNKNOWN])
    is_added_to = any(isinstance(it, t.Sum) and variable in t.within(it) for it in t.within(*values))
    return t.Sum([(whole, False), (t.UNKNOWN, False)]) if is_added_to else whole


def _without(variable: t.Term, value: t.Term) -> Iterator[t.Term]:
    """The other things that it is chosen from, or that are added to it."""
    parts: Sequence[t.Term] = ()
    match value:
        case t.Choice(parts) | t.Operation("min" | "max" | "pre" | "previous" | "abs", parts):
            pass
        case t.Sum():
            parts = t.parts(value)
    if parts and variable in t.within(*parts):
        yield from (it for part in parts for it in _without(variable, part))
    elif value is not variable:
        yield value

"""How each temperature in a model follows from the others, for `differences` to judge."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress

from msgspec.structs import replace

from luncosim_core.units import UnitError, has_levels, parse_unit
from luncosim_runtime.modelica.differences import Formula, constant
from luncosim_runtime.modelica.units import terms as t
from luncosim_runtime.modelica.units.terms import Statement, Term, Variable, number_of

_FAHRENHEIT_ICE = 32
_LEAST_START = 20  # kelvins; a state that begins lower may well be a rise
_DERIVED, _REFERENCE = Formula("derived"), Formula("reference")
_TABLE = re.compile(r"table|interpolat", re.IGNORECASE)


def formulas(variables: Mapping[str, Variable], stated: Sequence[Statement]) -> dict[str, Formula]:
    """For each temperature, and each variable with no unit that one may pass through."""
    if not any(has_levels(it.unit) if it.unit else it.causality == "input" for it in variables.values()):
        return {}
    reader = _Reader(variables)
    options: dict[str, list[Formula]] = defaultdict(list)
    for name, formula in reader.system(stated):
        options[name].append(formula)
    found = {name: Formula("choice", parts=tuple(dict.fromkeys(parts))) for name, parts in options.items()}
    for name in reader.followers & found.keys():
        found[name] = replace(found[name], as_level=("reference", "small") if reader.zero(name) else ("reference",))
    for name, variable in reader.candidates.items():
        if variable.is_level is not None:
            found[name] = Formula("level" if variable.is_level else "difference")
        elif name not in found and not variable.unit:
            found[name] = _DERIVED
    return found


def _may_be_temperature(variable: Variable) -> bool:
    return has_levels(variable.unit) if variable.unit else variable.is_real and not variable.is_constant


def _groups(aliases: Iterable[tuple[str, str]]) -> Callable[[str], str]:
    """Gives one name for all the variables that are equal."""
    leads: dict[str, str] = {}

    def group(name: str) -> str:
        while name in leads:
            leads[name] = name = leads.get(leads[name], leads[name])
        return name

    for one, other in aliases:
        if group(one) != group(other):
            leads[group(one)] = group(other)
    return group


def _value(term: Term) -> float | None:
    """Of a number, or of a parameter that is bound to one."""
    return term.value if isinstance(term, Variable) else number_of(term)


def _residual(statement: Statement) -> t.Sum:
    return t.Sum([*t.signed(statement.left, False), *t.signed(statement.right, True)])


def _factors(term: Term) -> Iterator[Term]:
    """Those above the line."""
    match term:
        case t.Operation("*" | "/" as operator, [left, right]):
            yield from _factors(left)
            yield from _factors(right) if operator == "*" else ()
        case _:
            yield term


def _is_fourth_root(term: Term) -> bool:
    match term:
        case t.Operation("sqrt", [t.Operation("sqrt")]):
            return True
        case t.Operation("^", [_, power]):
            return _value(power) == 1 / 4
    return False


def _signed(formula: Formula, negated: bool) -> Formula:
    return replace(formula, negated=formula.negated != negated)


class _Reader:
    def __init__(self, variables: Mapping[str, Variable]) -> None:
        self.candidates = {name: it for name, it in variables.items() if _may_be_temperature(it)}
        self.followers: set[str] = set()  # the states that may be levels, once the system has been read

    def system(self, stated: Sequence[Statement]) -> Iterator[tuple[str, Formula]]:
        """An equation defines the variable that nothing else does, on whichever side that stands."""
        starts = {self._name(it.left): it.right for it in stated if it.kind == "start"}
        stated = [it for it in stated if it.kind in ("equation", "binding", "connection") and not it.is_ruled_out]
        rates = [self._differentiated(it) for it in stated]
        direct = [list(self._definitions(*it)) for it in zip(stated, rates, strict=True)]
        pairs = [(self._name(it.left), self._name(it.right)) for it in stated]
        states, group = set[str]().union(*rates), _groups(pair for pair in pairs if all(pair))
        names = list(self.candidates)
        sources = Counter(group(name) for name in names if name in states or not self._is_computed(name))
        algebraic = [at for at, pair in enumerate(pairs) if not (all(pair) or rates[at])]
        sources.update(key for at in algebraic for key in {group(name) for name, _ in direct[at]})
        lacking = {name for name in names if not sources[group(name)]}
        settled = set()
        for at in algebraic if lacking else ():
            if any(sources[group(name)] < 2 for name, _ in direct[at]):
                continue
            residual = _residual(stated[at])
            sums = [(terms, [it for term in terms for it in term.names()]) for terms in self._sums(residual)]
            found = [it for terms, used in sums for name in used if name in lacking for it in self._solved(name, terms)]
            if found:
                direct[at] = found
                settled |= {group(name) for name, _ in found}
        rises = self._rises(stated, direct, states, group)
        self.followers = states - rises
        for at in (at for at in range(len(stated)) if rises and not rates[at]):  # a first value says nothing of them
            direct[at] = [it for it in direct[at] if it[0] not in rises or any(map(self._is_computed, it[1].names()))]
        spanning = {group(one) for one, other in pairs if len({self.zero(one), self.zero(other)} - {None}) > 1}
        for found in direct if spanning else ():
            found[:] = [(name, replace(it, spans_scales=group(name) in spanning)) for name, it in found]
        # A loop that nothing decides is entered at its first variable, which should be a state.
        yield from sorted((it for found in direct for it in found), key=lambda it: it[0] not in states)
        radiating = {name for it in stated for name in self._radiating(it)}
        settled |= {group(name) for name in radiating}
        for name in names:
            if name in radiating:
                yield name, Formula("level")
            elif name in rises or (name in lacking and group(name) not in settled):
                yield name, _DERIVED
            elif name in states and (start := _value(starts.get(name, t.UNKNOWN))) is not None:
                yield from [(name, Formula("small"))] if abs(start) < _LEAST_START else ()

    def _rises(
        self,
        stated: Sequence[Statement],
        direct: Sequence[Sequence[tuple[str, Formula]]],
        states: set[str],
        group: Callable[[str], str],
    ) -> set[str]:
        """States on a scale with an offset that are multiplied as they stand, and the states that follow those."""
        celsius = {it for it in states if self.zero(it)}
        lone = set()
        for it in stated if celsius else ():
            found = set(self._multiplied(it))
            # `G * a - G * b` is a difference written out, and `f = 1.8 * c + 32` is a level again.
            if len(found) == 1 and not any(map(self._with_unit, (it.left, it.right))):
                lone.add(group(found.pop()))
        links = ((name, used) for found in direct for name, formula in found for used in formula.names())
        linked = _groups(pair for pair in links if celsius.issuperset(pair))
        leads = {linked(name) for name in celsius if group(name) in lone}
        return {name for name in celsius if linked(name) in leads}

    def _name(self, term: Term) -> str:
        """Empty unless it is a variable that may be a temperature."""
        return term.name if isinstance(term, Variable) and self.candidates.get(term.name) is term else ""

    def _with_unit(self, term: Term) -> str:
        """Its name, if it is declared to be a temperature."""
        return self._name(term) if isinstance(term, Variable) and term.unit else ""

    def zero(self, name: str) -> float | None:
        with suppress(UnitError):
            return parse_unit(unit).offset if name and (unit := self.candidates[name].unit) else None
        return None

    def _is_computed(self, name: str) -> bool:
        variable = self.candidates[name]
        return not variable.is_constant and not (variable.causality == "input" and "." not in name)

    def _multiplied(self, statement: Statement) -> Iterator[str]:
        for it in t.operations(statement.left, statement.right):
            for factor in it.operands[: {"*": 2, "/": 1}.get(it.name, 0)]:
                if len(summands := t.signed(factor, False)) == 1 and (name := self._with_unit(summands[0][0])):
                    yield name

    def _radiating(self, statement: Statement) -> Iterator[str]:
        """Only a level is raised to the fourth power."""
        powers = (it.operands for it in t.operations(statement.left, statement.right) if it.name == "^")
        return filter(None, (self._with_unit(base) for base, power in powers if number_of(power) == 4))

    def _differentiated(self, statement: Statement) -> set[str]:
        rates = (it for it in t.operations(statement.left, statement.right) if it.name == "der")
        return {name for it in rates for name in map(self._name, it.operands) if name}

    def _definitions(self, statement: Statement, states: set[str]) -> Iterator[tuple[str, Formula]]:
        left, right = statement.left, statement.right
        if states:
            factors = list(_factors(right))
            rates = (it for it in factors if isinstance(it, t.Operation) and it.name == "der")
            is_rate = any(self._with_unit(state) for it in rates for state in it.operands)
            if is_rate and (name := self._with_unit(left)) and not any(map(self._with_unit, factors)):
                yield name, Formula("difference")  # `step = der(a) * dt`
            # A state that relaxes towards something is of its kind: `tau * der(y) = u - y`.
            for terms in self._sums(_residual(statement)):
                for state in sorted(states):
                    yield from self._solved(state, terms)
            return
        names = [name for name in map(self._name, (left, right)) if name]
        if len(names) == 1:
            if self._name(left) or self._is_computed(names[0]):
                yield names[0], self._formula(right if self._name(left) else left, names[0])
            return
        terms = list(self._terms(_residual(statement)))
        if names:  # an alias says nothing of its direction
            yield from (found for name in names if self._is_computed(name) for found in self._solved(name, terms))
            if not self._is_computed(names[0]) and statement.kind == "binding":
                yield from self._solved(names[0], terms)
        else:  # such as `R * y = k * u`, or `0 = u - y`
            for name in (name for term in terms for name in term.names()):
                if self.candidates[name].causality == "output":
                    yield from self._solved(name, terms)

    def _solved(self, name: str, terms: list[Formula]) -> Iterator[tuple[str, Formula]]:
        own = [term for term in terms if list(term.names()) == [name]]
        rest = [term for term in terms if term not in own]
        if len(own) == 1 and any(term.form == "reference" or any(term.names()) for term in rest):
            parts = tuple(_signed(term, not own[0].negated) for term in rest if term.form != "derived")
            yield name, Formula("sum", parts=parts) if len(parts) > 1 else parts[0]

    def _sums(self, term: Term) -> Iterator[list[Formula]]:
        """Each whole sum in it."""
        match term:
            case t.Sum(summands):
                if len(summands) > 1:
                    yield list(self._terms(term))
                yield from (found for it, _ in summands for found in self._sums(it))
            case t.Operation(_, parts) | t.Choice(parts, [_, *_]):
                yield from (found for it in parts for found in self._sums(it))

    def _terms(self, term: Term, target: str = "") -> Iterator[Formula]:
        return (_signed(self._term(it, target), sign) for it, sign in t.signed(term, False) if number_of(it) != 0)

    def _formula(self, term: Term, target: str) -> Formula:
        terms = tuple(self._terms(term, target))
        if len(terms) == 1:
            return replace(terms[0], negated=False)
        names = {target, *(name for it in terms for name in it.names())}
        units = {(name and self.candidates[name].unit) or name for name in names}
        return Formula("sum", parts=terms, rescales=len(units) > 1) if terms else Formula("small")

    def _term(self, term: Term, target: str) -> Formula:
        if name := self._name(term):
            return Formula("variable", name)
        if (number := number_of(term)) is not None:
            return Formula("conversion", is_fahrenheit=True) if number == _FAHRENHEIT_ICE else constant(number)
        if _is_fourth_root(term):  # a radiative balance
            return _REFERENCE
        match term:
            case Variable(home="package") if has_levels(term.unit):
                if term.is_level is False:
                    return Formula("difference")
                return _REFERENCE if term.value is None else constant(term.value)
            case Variable(unit="", value=value) if value is not None:
                found = constant(value)
                return found if found.form != "small" or term.home == "package" else _DERIVED
            case t.Operation("*" | "/"):
                return self._product(term, target)
            case t.Choice(options):
                pass
            case t.Operation(name, options) if name in t.CHOOSES:
                pass
            case t.Operation(name, operands) if name in t.KEEPS_UNIT:
                options = operands[t.KEEPS_UNIT[name] :][:1]
            case t.Operation("sqrt", [t.Operation("^", [base, t.Number(2)])]):
                options = [base]
            case t.Call(function) if _TABLE.search(function):
                return _REFERENCE
            case t.Call(_, arguments):  # it may make anything of a difference
                parts = (self._formula(it, target) for _, it in arguments)
                return Formula("opaque", parts=tuple(it for it in parts if any(it.names())))
            case _:
                return _DERIVED
        return Formula("choice", parts=tuple(dict.fromkeys(self._formula(it, target) for it in options)))

    def _product(self, term: Term, target: str) -> Formula:
        """A gain, if one factor is a temperature or else only one varies."""
        if any(map(_is_fourth_root, _factors(term))):
            return _REFERENCE
        factors = [self._formula(it, target) for it in _factors(term)]
        varying = [it for it in factors if any(it.names())]
        with_unit = [it for it in varying if any(self.candidates[name].unit for name in it.names())]
        chosen = with_unit or varying
        if len(chosen) == 1:
            return Formula("gain", parts=(chosen[0],))
        return Formula("opaque", parts=tuple(chosen)) if chosen else _DERIVED

"""How each temperature in a model follows from the others, for `differences` to judge."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from msgspec.structs import replace

from luncosim_core.units import has_levels, parse_unit
from luncosim_runtime.modelica.differences import Formula, constant
from luncosim_runtime.modelica.translate.dae import Json, tagged
from luncosim_runtime.modelica.translate.statements import Statement, name_of, number_of, variable_of
from luncosim_runtime.modelica.translate.units import CHOOSES, KEEPS_UNIT

_FAHRENHEIT_ICE = 32
_LEAST_START = 20  # kelvins; a state that begins lower may well be a rise
_DERIVED, _REFERENCE = Formula("derived"), Formula("reference")
_TABLE = re.compile(r"table|interpolat", re.IGNORECASE)


def formulas(flat: Json, stated: Iterable[Statement], marks: Mapping[str, bool]) -> dict[str, Formula]:
    """For each temperature, and each variable with no unit that one may pass through. `marks` is True for a level."""
    if not any(has_levels(it["unit"] or "") or _is_open_input(it) for it in flat["variables"].values()):
        return {}
    reader = _Reader(flat)
    options: dict[str, list[Formula]] = defaultdict(list)
    for name, formula in reader.system([it for it in stated if it.left is not None]):
        options[name].append(formula)
    found = {name: Formula("choice", parts=tuple(dict.fromkeys(parts))) for name, parts in options.items()}
    for name, variable in flat["variables"].items():
        if name not in found and reader.may_be_temperature(name) and not variable["unit"]:
            found[name] = _DERIVED
    return found | {name: Formula("level" if is_level else "difference") for name, is_level in marks.items()}


def _is_open_input(variable: Json) -> bool:
    return not variable["unit"] and "Input" in variable["causality"]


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


def _calls(expression: Json, function: str) -> bool:
    kind, fields = tagged(expression)
    return kind == "BuiltinCall" and fields["function"] == function


def _root_of_square(expression: Json) -> Json:
    """The `x` of `sqrt(x ^ 2)`, or None."""
    inner = expression["BuiltinCall"]["args"][0].get("Binary") if _calls(expression, "Sqrt") else None
    return inner["lhs"] if inner and inner["op"].startswith("Exp") and number_of(inner["rhs"]) == 2 else None


def _signed(formula: Formula, negated: bool) -> Formula:
    return replace(formula, negated=formula.negated != negated)


class _Reader:
    def __init__(self, flat: Json) -> None:
        self._flat = flat

    def may_be_temperature(self, name: str) -> bool:
        variable = variable_of(self._flat, name)
        if variable.get("unit"):
            return has_levels(variable["unit"])
        return bool(variable) and not variable["is_discrete_type"] and not self._is_constant(variable)

    def system(self, stated: Sequence[Statement]) -> Iterator[tuple[str, Formula]]:
        """An equation defines the variable that nothing else does, on whichever side that stands."""
        stated = [it for it in stated if tagged(it.left)[0] != "Attribute"]
        direct = [list(self.definitions(it)) for it in stated]
        rates = [set(self._differentiated([it.left, it.right])) for it in stated]
        pairs = [(self._name(it.left), self._name(it.right)) for it in stated]
        states, group = set[str]().union(*rates), _groups(pair for pair in pairs if all(pair))
        names = [name for name in self._flat["variables"] if self.may_be_temperature(name)]
        sources = Counter(group(name) for name in names if name in states or not self._is_computed(name))
        algebraic = [at for at, pair in enumerate(pairs) if not (all(pair) or rates[at])]
        sources.update(key for at in algebraic for key in {group(name) for name, _ in direct[at]})
        lacking = {name for name in names if not sources[group(name)]}
        settled = set()
        for at in algebraic if lacking else ():
            if any(sources[group(name)] < 2 for name, _ in direct[at]):
                continue
            residual = {"Binary": {"op": "Sub", "lhs": stated[at].left, "rhs": stated[at].right}}
            sums = [(terms, [it for term in terms for it in term.names()]) for terms in self._sums(residual)]
            found = [it for terms, used in sums for name in used if name in lacking for it in self._solved(name, terms)]
            if found:
                direct[at] = found
                settled |= {group(name) for name, _ in found}
        rises = self._rises(stated, direct, states, group)
        for at in (at for at in range(len(stated)) if rises and not rates[at]):  # a first value says nothing of them
            direct[at] = [it for it in direct[at] if it[0] not in rises or any(map(self._is_computed, it[1].names()))]
        spanning = {group(one) for one, other in pairs if len({self._zero(one), self._zero(other)} - {None}) > 1}
        for found in direct if spanning else ():
            found[:] = [(name, replace(it, spans_scales=group(name) in spanning)) for name, it in found]
        # A loop that nothing decides is entered at its first variable, which should be a state.
        yield from sorted((it for found in direct for it in found), key=lambda it: it[0] not in states)
        radiating = set(self._radiating([[it.left, it.right] for it in stated]))
        settled |= {group(name) for name in radiating}
        for name in names:
            if name in radiating:
                yield name, Formula("level")
            elif name in rises or (name in lacking and group(name) not in settled):
                yield name, _DERIVED
            elif name in states and (start := self._value(variable_of(self._flat, name)["start"])) is not None:
                yield from [(name, Formula("small"))] if abs(start) < _LEAST_START else ()

    def _rises(
        self,
        stated: Sequence[Statement],
        direct: Sequence[Sequence[tuple[str, Formula]]],
        states: set[str],
        group: Callable[[str], str],
    ) -> set[str]:
        """States on a scale with an offset that are multiplied as they stand, and the states that follow those."""
        celsius = {it for it in states if self._zero(it)}
        lone = set()
        for it in stated if celsius else ():
            found = {*self._multiplied(it.left), *self._multiplied(it.right)}
            # `G * a - G * b` is a difference written out, and `f = 1.8 * c + 32` is a level again.
            if len(found) == 1 and not any(map(self._with_unit, (it.left, it.right))):
                lone.add(group(found.pop()))
        links = ((name, used) for found in direct for name, formula in found for used in formula.names())
        linked = _groups(pair for pair in links if celsius.issuperset(pair))
        leads = {linked(name) for name in celsius if group(name) in lone}
        return {name for name in celsius if linked(name) in leads}

    def _zero(self, name: str) -> float | None:
        unit = variable_of(self._flat, name).get("unit")
        return parse_unit(unit).offset if unit else None

    def _with_unit(self, expression: Json) -> str:
        """Its name, if it is declared to be a temperature."""
        name = self._name(expression)
        return name if name and variable_of(self._flat, name)["unit"] else ""

    def _multiplied(self, part: Json) -> Iterator[str]:
        if isinstance(part, dict) and str(part.get("op")).startswith(("Mul", "Div")):
            factors = (part["lhs"], part["rhs"]) if part["op"].startswith("Mul") else (part["lhs"],)
            yield from filter(None, (self._with_unit(it["Unary"]["rhs"] if "Unary" in it else it) for it in factors))
        if isinstance(part, list) or (isinstance(part, dict) and "VarRef" not in part):
            for item in part.values() if isinstance(part, dict) else part:
                yield from self._multiplied(item)

    def _value(self, expression: Json) -> float | None:
        """Of a number, or of a parameter that is bound to one."""
        variable = variable_of(self._flat, name_of(expression)) if expression else {}
        given = variable["binding"] if variable and self._is_constant(variable) else expression
        return number_of(given) if given else None

    def _radiating(self, part: Json) -> Iterator[str]:
        """Only a level is raised to the fourth power."""
        if isinstance(part, dict) and str(part.get("op")).startswith("Exp") and number_of(part["rhs"]) == 4:
            yield from (it for it in [self._name(part["lhs"])] if it and variable_of(self._flat, it)["unit"])
        elif isinstance(part, list) or (isinstance(part, dict) and "VarRef" not in part):
            for item in part.values() if isinstance(part, dict) else part:
                yield from self._radiating(item)

    def definitions(self, statement: Statement) -> Iterator[tuple[str, Formula]]:
        left, right = statement.left, statement.right
        if states := {*self._differentiated(left), *self._differentiated(right)}:
            factors = list(self._factors(right))
            is_rate = any(self._with_unit(it["BuiltinCall"]["args"][0]) for it in factors if _calls(it, "Der"))
            if is_rate and (name := self._with_unit(left)) and not any(map(self._with_unit, factors)):
                yield name, Formula("difference")  # `step = der(a) * dt`
            # A state that relaxes towards something is of its kind: `tau * der(y) = u - y`.
            for terms in self._sums({"Binary": {"op": "Sub", "lhs": left, "rhs": right}}):
                for state in states:
                    yield from self._solved(state, terms)
            return
        terms = [*self._terms(left, False), *self._terms(right, True)]
        names = [name for name in map(self._name, (left, right)) if name]
        if len(names) == 2:  # an alias says nothing of its direction
            yield from (found for name in names if self._is_computed(name) for found in self._solved(name, terms))
            if not self._is_computed(names[0]) and variable_of(self._flat, names[0])["binding"] == right:
                yield from self._solved(names[0], terms)
        elif names and self._name(left):
            yield names[0], self._formula(right, names[0])
        elif names and self._is_computed(names[0]):
            yield names[0], self._formula(left, names[0])
        elif not names:  # such as `R * y = k * u`, or `0 = u - y`
            outputs = (name for term in terms for name in term.names())
            for name in outputs:
                if "Output" in variable_of(self._flat, name)["causality"]:
                    yield from self._solved(name, terms)

    def _name(self, expression: Json) -> str:
        name = name_of(expression)
        return str(variable_of(self._flat, name)["name"]) if name and self.may_be_temperature(name) else ""

    @staticmethod
    def _is_constant(variable: Json) -> bool:
        return tagged(variable["variability"])[0] in ("Parameter", "Constant")

    def _is_computed(self, name: str) -> bool:
        variable = variable_of(self._flat, name)
        return not self._is_constant(variable) and not ("Input" in variable["causality"] and "." not in name)

    def _solved(self, name: str, terms: list[Formula]) -> Iterator[tuple[str, Formula]]:
        own = [term for term in terms if list(term.names()) == [name]]
        rest = [term for term in terms if term not in own]
        if len(own) == 1 and any(term.form == "reference" or any(term.names()) for term in rest):
            parts = tuple(_signed(term, not own[0].negated) for term in rest if term.form != "derived")
            yield name, Formula("sum", parts=parts) if len(parts) > 1 else parts[0]

    def _differentiated(self, part: Json) -> Iterator[str]:
        if isinstance(part, dict) and part.get("function") == "Der":
            yield from filter(None, map(self._name, part["args"]))
        elif isinstance(part, list) or (isinstance(part, dict) and "VarRef" not in part):
            for item in part.values() if isinstance(part, dict) else part:
                yield from self._differentiated(item)

    def _sums(self, expression: Json) -> Iterator[list[Formula]]:
        """Each whole sum in it."""
        kind, fields = tagged(expression)
        if kind == "Binary" and fields["op"].startswith(("Add", "Sub")):
            yield list(self._terms(expression, False))
            for summand, _ in self._summands(expression, False):
                yield from self._sums(summand)
        elif kind in ("Binary", "Unary"):
            for side in ("lhs", "rhs"):
                yield from self._sums(fields[side]) if side in fields else ()
        elif kind == "If":
            for branch in (*(value for _, value in fields["branches"]), fields["else_branch"]):
                yield from self._sums(branch)
        elif kind == "BuiltinCall":
            for argument in fields["args"]:
                yield from self._sums(argument)

    def _summands(self, expression: Json, negated: bool) -> Iterator[tuple[Json, bool]]:
        kind, fields = tagged(expression)
        if kind == "Binary" and fields["op"].startswith(("Add", "Sub")):
            yield from self._summands(fields["lhs"], negated)
            yield from self._summands(fields["rhs"], negated != fields["op"].startswith("Sub"))
        elif kind == "Unary":
            yield from self._summands(fields["rhs"], negated != ("Minus" in fields["op"]))
        elif number_of(expression) != 0:
            yield expression, negated

    def _terms(self, expression: Json, negated: bool, target: str = "") -> Iterator[Formula]:
        return (_signed(self._term(it, target), sign) for it, sign in self._summands(expression, negated))

    def _formula(self, expression: Json, target: str) -> Formula:
        terms = tuple(self._terms(expression, False, target))
        if len(terms) == 1:
            return replace(terms[0], negated=False)
        names = {target, *(name for term in terms for name in term.names())}
        units = {variable_of(self._flat, name).get("unit") or name for name in names}
        return Formula("sum", parts=terms, rescales=len(units) > 1) if terms else Formula("small")

    def _term(self, expression: Json, target: str) -> Formula:
        kind, fields = tagged(expression)
        if name := self._name(expression):
            return Formula("variable", name)
        if (number := number_of(expression)) is not None:
            return Formula("conversion") if number == _FAHRENHEIT_ICE else constant(number)
        if (number := self._value(expression)) is not None and not variable_of(self._flat, name_of(expression))["unit"]:
            return _REFERENCE if constant(number) == _REFERENCE else _DERIVED
        if self._is_fourth_root(expression):  # a radiative balance
            return _REFERENCE
        if kind == "Binary" and fields["op"].startswith(("Mul", "Div")):
            return self._product(expression, target)
        if kind == "If":
            options = [*(value for _, value in fields["branches"]), fields["else_branch"]]
        elif kind in ("Array", "ArrayComprehension"):
            options = fields["elements"] if kind == "Array" else [fields["expr"]]
        elif kind == "BuiltinCall" and fields["function"] in KEEPS_UNIT:
            options = [fields["args"][KEEPS_UNIT[fields["function"]]]]
        elif kind == "BuiltinCall" and fields["function"] in CHOOSES:
            options = fields["args"]
        elif base := _root_of_square(expression):
            options = [base]
        elif kind == "Index":
            options = [fields["base"]]
        elif kind == "FunctionCall":  # it may make anything of a difference
            arguments = (self._formula(it, target) for it in fields["args"])
            result = Formula("opaque", parts=tuple(it for it in arguments if any(it.names())))
            return _REFERENCE if _TABLE.search(str(fields["name"])) else result
        else:
            return _DERIVED
        return Formula("choice", parts=tuple(self._formula(it, target) for it in options))

    def _is_fourth_root(self, expression: Json) -> bool:
        kind, fields = tagged(expression)
        if _calls(expression, "Sqrt"):
            return _calls(fields["args"][0], "Sqrt")
        return kind == "Binary" and fields["op"].startswith("Exp") and self._value(fields["rhs"]) == 1 / 4

    def _product(self, expression: Json, target: str) -> Formula:
        """A gain, if one factor is a temperature or else only one varies."""
        if any(map(self._is_fourth_root, self._factors(expression))):
            return _REFERENCE
        factors = [self._formula(it, target) for it in self._factors(expression)]
        varying = [it for it in factors if any(it.names())]
        with_unit = [it for it in varying if any(variable_of(self._flat, name)["unit"] for name in it.names())]
        chosen = with_unit or varying
        if len(chosen) == 1:
            return Formula("gain", parts=(chosen[0],))
        return Formula("opaque", parts=tuple(chosen)) if chosen else _DERIVED

    def _factors(self, expression: Json) -> Iterator[Json]:
        """Those above the line."""
        kind, fields = tagged(expression)
        if kind == "Binary" and fields["op"].startswith(("Mul", "Div")):
            yield from self._factors(fields["lhs"])
            yield from self._factors(fields["rhs"]) if fields["op"].startswith("Mul") else ()
        else:
            yield expression

"""Finds the equations whose declared units disagree.

A number may carry any unit, and so may a variable that declares none. So a product with either in it fits anything, and
a sum is judged by the rest of its terms. But a product that is already the right quantity without its numbers must have
the right scale, or a number that converts it. There a parameter with no unit counts as its number, and a variable with
none as the expression that defines it.
"""

import math
import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from itertools import combinations, islice, product

from msgspec.structs import replace

from luncosim_core.diagnostics import Diagnostic, error
from luncosim_core.unit_slips import LABEL, with_labels
from luncosim_core.units import DECIBEL_ZEROS, Rotation, Unit, has_levels, is_logarithmic
from luncosim_runtime.modelica.units import terms as t
from luncosim_runtime.modelica.units.decibels import WATTS, check_references
from luncosim_runtime.modelica.units.factors import missing_factor, without_gravity
from luncosim_runtime.modelica.units.levels import beside_level, check_rescaling
from luncosim_runtime.modelica.units.measures import (
    DisagreementError,
    Measure,
    QuantityError,
    negative,
    one_of,
    power_of,
    product_of,
    sum_of,
)
from luncosim_runtime.modelica.units.products import Product, tidy
from luncosim_runtime.modelica.units.quotients import check_quotients
from luncosim_runtime.modelica.units.scale_zeros import ScaleZeros, definitions, is_port, passed_on
from luncosim_runtime.modelica.units.surplus import (
    check_natural_frequency,
    check_phase,
    check_prefix,
    check_rate,
    check_surplus,
)

_MOST_PRODUCTS = 64
_LONGEST_TEXT = 200  # of an inferred unit, which a chain of products would grow without end
_MOST_LINKS = 12  # in a chain of variables with no unit
_POWERS = {"*": 1, "/": -1}
RELATIONS = ("<", "<=", ">", ">=", "==", "<>")
_OF_ANGLES = ("sin", "cos", "tan")
_OF_COUNTS = ("integer", "floor", "ceil", "log", "log10")
_OF_LIKE_TERMS = ("min", "max", "mod", "rem")
_OF_PURE_NUMBERS = ("sin", "cos", "tan", "sinh", "cosh", "tanh", "exp", "asin", "acos", "atan")


_PURE, _SECOND = Unit("1", ()), Unit("s", (("time", 1.0),))
_ICE_POINT = 273.15
_SHARE = 0.5  # stands for an input with no unit, which is no conversion
_DECIBELS = (("decibels", 1.0),)
SECONDS = t.Variable("", "s", "function")


def judge_equations(
    stated: Sequence[t.Statement], differences: Collection[str]
) -> tuple[list[Diagnostic], dict[str, tuple[float, ...]]]:
    """The disagreements. And by variable, the numbers that multiply it where the units agree without them."""
    units, found = Units(differences, sole_definitions(stated)), []
    rescaled, defined = units.rescaled, definitions(stated)
    origins, carriers = ScaleZeros(units.of, units.may_hold_offset, defined), passed_on(stated, defined)
    for statement in stated:
        units.rescaled = {} if statement.is_ruled_out else rescaled
        try:
            units.equate(statement.left, statement.right)
            origins.judge(statement.left, statement.right)
            origins.judge_balance(statement.left, statement.right, statement.left in carriers)
        except DisagreementError as problem:
            place = "this connection" if statement.kind in ("connection", "flow") else f"`{statement.at.text}`"
            found.append(error("equation-units", f"in {place}, {problem}", statement.at.location))
    return found, {name: tuple(sorted(numbers)) for name, numbers in rescaled.items()}


def evident_differences(stated: Sequence[t.Statement], known: Collection[str]) -> set[str]:
    """The variables in degC or degF whose definitions hold no zero, as `T - T0` and `Q * R` do."""
    units, found = Units(known, {}), set[str]()
    for variable, value in definitions(stated).items():
        assert isinstance(variable, t.Variable)
        if variable.unit and variable.is_level is None and has_levels(variable.unit):
            with suppress(DisagreementError):
                own, measure = units.of(variable), units.of(value)
                if own and own.unit.offset and measure and measure.levels is not None:
                    found.update([] if any(count for _, count in measure.levels) else [variable.name])
    return found


def sole_definitions(stated: Iterable[t.Statement]) -> dict[t.Term, t.Term]:
    """Of the scalars with no unit that stand alone on the left of just one equation."""
    found: dict[t.Term, t.Term] = {}
    for it in stated:
        is_lasting = it.kind in ("equation", "binding") and not (it.is_ruled_out or it.is_initial)
        match it.left:
            case t.Variable(unit="", home="model", is_array=False, value=None) if is_lasting:
                found[it.left] = t.UNKNOWN if it.left in found else it.right
    return found


class Units:
    def __init__(
        self, differences: Collection[str], definitions: dict[t.Term, t.Term], plain: Collection[t.Term] | None = None
    ) -> None:
        """`plain` is given by a solver: the variables with no unit that hold no offset of a temperature scale."""
        self._differences, self._definitions = differences, definitions
        self._infers, self._plain = plain is not None, plain or ()
        self._inferred: dict[t.Term, list[Product]] = {}
        self._links = 0
        self.rescaled: dict[str, set[float]] = {}
        self._measures: dict[t.Term, Measure | None] = {}  # or nested sums would be read again at each depth

    def define(self, variable: t.Term, like: t.Term) -> bool:
        """Gives it the unit of a term, if that has one."""
        measure = self.of(like)
        parts = [Product(measure)] if measure else self._telling(like)
        if not parts or any(len(it.measure.unit.text) > _LONGEST_TEXT for it in parts):
            return False
        self._definitions[variable], self._measures[variable], self._inferred[variable] = like, measure, parts
        return True

    def tells(self, term: t.Term, is_exact: bool) -> bool:
        """Whether its unit is known, or else known but for its numbers."""
        measure = self.of(term)
        return not measure.is_time if measure else not is_exact and bool(self._telling(term))

    def is_quotient(self, term: t.Term) -> bool:
        """Whether it is a quotient of like quantities, with no factor but their conversion and an efficiency."""
        parts = self._products(term)
        return any(_has_unit(it.measure.unit) for it in parts) and all(
            not (unit.dimension or unit.rotation) and _SHARE < abs(math.prod(numbers)) / unit.scale < 1 / _SHARE
            for unit, numbers in ((it.measure.unit, (*it.numbers, *it.gains)) for it in parts)
        )

    def unconverted_prefix(self, value: t.Term, wanted: Unit) -> tuple[Unit, float] | None:
        """Where numbers make another quantity, and none of them is the factor between the prefixes."""
        for part in self._products(value):
            own, numbers = part.measure.unit, (*part.numbers, *part.gains)[:_MOST_LINKS]
            ratio = own.scale / wanted.scale
            thousands = math.log(ratio, 1000)
            is_prefix = round(thousands) and math.isclose(thousands, round(thousands))
            if is_prefix and numbers and own.dimension and wanted.dimension not in ((), own.dimension):
                made = (math.prod(it) for count in (1, 2) for it in combinations(numbers, count))
                if not any(math.isclose(abs(it), ratio) for it in made):
                    return own, ratio
        return None

    def unconverted(self, value: t.Term) -> Unit | None:
        """What it is in but for its numbers, where those cannot be taking it to SI."""
        for part in self._products(value):
            unit = tidy(part)
            kinds: Sequence[Rotation] = ("radians", "cycles") if unit.rotation else ("",)
            in_si = (Unit("SI", unit.dimension, rotation=it) for it in kinds)
            is_scaled = unit.dimension and not math.isclose(unit.scale, 1)
            if is_scaled and all(missing_factor(unit, part.numbers, it, part.gains) for it in in_si):
                return unit
        return None

    def forget(self, *terms: t.Term) -> None:
        """For when a variable in them has been defined since."""
        for it in t.within(*terms):
            if not isinstance(it, t.Variable):
                self._measures.pop(it, None)

    def judge(self, left: t.Term, right: t.Term) -> None:
        self.equate(left, right)
        ScaleZeros(self.of, self.may_hold_offset, {}).judge(left, right)

    def equate(self, left: t.Term, right: t.Term) -> None:
        if isinstance(right, t.Choice):
            for condition in right.conditions:
                self.of(condition)
            for option in right.options:
                self.equate(left, option)
        elif _is_lag(left, right) or _is_lag(right, left):
            self.of(right if _is_lag(left, right) else left)
        else:
            self._added([(left, False), (right, True)], is_closed=True)
            check_references(left, right, self._definitions, self._products)
            check_rescaling(left, right, self.of)
            check_natural_frequency(left, right, self.of, self._products)
            check_prefix(left, right, self.of)
            match left:
                case t.Operation("der", [t.Variable(unit="")]):
                    for part in self._products(right):
                        check_rate(part)

    def _check_offset(self, summands: Sequence[tuple[t.Term, bool]], is_closed: bool) -> None:
        """The offset between two scales of temperature must not be added where it should be taken away, or twice."""
        numbers, need, levels = [], 0.0, []
        for term, negated in (it for summand in summands for it in t.signed(*summand)):
            sign = -1 if negated else 1
            if (number := _gain(term) or t.number_of(term)) is not None:
                numbers.append(sign * number)
            elif (measure := self.of(term)) and measure.levels is not None:
                need += sign * sum(zero * count for zero, count in measure.levels) / measure.unit.scale
                levels += [(zero, sign * count) for zero, count in measure.levels if not _is_constant(term)]
            else:
                return
        if abs(need) > 1 and math.isclose(sum(numbers), -need, rel_tol=1e-3):
            raise DisagreementError(f"the offset {abs(need):.6g} has the wrong sign; K is degC + 273.15")
        match levels:
            case [(zero, 1), (other, -1)] if is_closed and zero == other and not need:
                if math.isclose(sum(numbers), _ICE_POINT if zero else -_ICE_POINT, rel_tol=1e-3):
                    fix = "remove it, or mark a difference with annotation(absoluteValue = false)"
                    raise DisagreementError(f"both sides are on one scale, so 273.15 converts nothing; {fix}")

    def _added(self, summands: Sequence[tuple[t.Term, bool]], is_closed: bool) -> Measure | None:
        found = [negative(self.of(it)) if sign else self.of(it) for it, sign in summands]
        self._check_offset(summands, is_closed)
        self._check_beside_numbers([it for it, _ in summands])
        settled = found if is_closed else beside_level(summands, found, self.may_hold_offset)
        if (whole := sum_of(settled, is_closed)) and not whole.is_time:
            for (term, _), measure in zip(summands, found, strict=True):
                for part in () if measure else self._products(term):
                    _check_quantity(part, whole)
                    _check_numbers(part, whole.unit)
                    for name, number in check_surplus(part, whole.unit):
                        self.rescaled.setdefault(name, set()).add(number)
        return whole

    def _check_beside_numbers(self, terms: Sequence[t.Term]) -> None:
        """Of terms that are added, compared or chosen among."""
        numbers = [_gain(it) or t.number_of(it) for it in terms]
        if beside := max((abs(it) for it in numbers if it), default=0):
            for term in (it for it, number in zip(terms, numbers, strict=True) if number is None):
                check_quotients(self._products(term), beside)

    def may_hold_offset(self, term: t.Term) -> bool:
        if isinstance(term, t.Variable):
            return not term.unit and term.value is None and term not in self._plain
        return isinstance(term, t.Call) or (isinstance(term, t.Operation) and not term.name)

    def _products(self, term: t.Term) -> list[Product]:
        """Those that it multiplies out to, less any with a factor of unknown unit."""
        if (number := _plain_number(term)) is not None:
            return [Product(Measure(_PURE), (number,))]
        if (gain := _gain(term)) is not None:
            return [Product(Measure(_PURE), gains=(gain,))]
        if isinstance(term, t.Variable) and not (term.is_real or term.is_constant or term.unit):  # a count
            return [Product(Measure(_PURE), (1,))]
        if not self._infers and t.is_unitless(term) and is_port(term, "input"):
            return [Product(Measure(_PURE), gains=(_SHARE,))]
        if term in self._definitions:
            return self._through(term)
        match term:
            case t.Operation(name, [left, right]) if name in _POWERS:
                pairs = islice(product(self._products(left), self._products(right)), _MOST_PRODUCTS)
                return [
                    Product(
                        measure,
                        (*one.numbers, *_raised(other.numbers, _POWERS[name])),
                        (*one.gains, *_raised(other.gains, _POWERS[name])),
                        (*one.factors, *((it, unit, power * _POWERS[name]) for it, unit, power in other.factors)),
                    )
                    for one, other in pairs
                    if (measure := product_of(one.measure, other.measure, _POWERS[name]))
                ]
            case t.Operation("^", [base, exponent]) if (power := t.number_of(exponent)) is not None:
                return self._powers(base, power)
            case t.Operation("sqrt", [base]):
                return self._powers(base, 0.5)
        if measure := self.of(term):
            return [Product(measure, factors=((term, measure.unit, 1),))]
        match term:
            case t.Sum(summands):
                parts: Sequence[t.Term] = [it for it, _ in summands]
            case t.Choice(parts, [_, *_]) | t.Operation("min", parts) if self._is_ramp(term, parts):
                return [Product(Measure(_PURE), (1,))]
            case t.Choice(parts, [_, *_]) | t.Operation("abs" | "min" | "max", parts):
                pass
            case t.Operation(name) if name in t.SHAPES:
                return [Product(Measure(_PURE), (1,))]
            case _:
                return []
        # A number that is added has the unit of the rest. But where the rest may have any unit, it is a factor too.
        found = [
            it for part in parts if _plain_number(part) is None and _gain(part) is None for it in self._products(part)
        ]
        if all(it.is_open or it.measure.unit == _PURE for it in found):
            numbers = (it for it in parts if _plain_number(it) is not None or _gain(it) is not None)
            found += [it for number in numbers for it in self._products(number)]
        return found

    def _through(self, variable: t.Term) -> list[Product]:
        if variable not in self._inferred and self._links < _MOST_LINKS:
            self._inferred[variable] = []  # for a loop
            self._links += 1
            with suppress(DisagreementError):  # its own equation reports that
                found = self._products(self._definitions[variable])[:_MOST_PRODUCTS]
                self._inferred[variable] = [it for it in found if _tells(it) or not _has_unit(tidy(it))]
            self._links -= 1
        return self._inferred.get(variable, [])

    def _telling(self, term: t.Term) -> list[Product]:
        return list(filter(_tells, self._products(term)[:_MOST_PRODUCTS]))

    def _powers(self, base: t.Term, power: float) -> list[Product]:
        return [
            Product(measure, _raised(it.numbers, power), _raised(it.gains, power))
            for it in self._products(base)
            if (measure := power_of(it.measure, power))
        ]

    def of(self, term: t.Term) -> Measure | None:
        """None if it may have any unit."""
        if term not in self._measures:
            self._measures[term] = self._measure(term)
        return self._measures[term]

    def _measure(self, term: t.Term) -> Measure | None:
        match term:
            case t.Variable():
                return self._variable(term)
            case t.Choice(parts, [_, *_]) | t.Operation("min", parts) if self._is_ramp(term, parts):
                return None
            case t.Sum(summands):
                return self._added(summands, is_closed=False)
            case t.Choice(options, conditions):
                for condition in conditions:
                    self.of(condition)
                found = list(map(self.of, options))
                if conditions:
                    return one_of(found)
                is_open = any(not it and t.number_of(term) is None for it, term in zip(found, options, strict=True))
                with suppress(DisagreementError):  # an array may hold several quantities, as a state vector does
                    return None if is_open and self._infers else one_of(found)
            case t.Call(function, arguments, results):
                for taker, argument in arguments:
                    try:
                        self.equate(taker, argument)
                    except DisagreementError as problem:
                        raise type(problem)(f"for an argument of {function}, {problem}") from None
                return self.of(results[0]) if results else None
            case t.Operation() if term is t.TIME:
                return Measure(_SECOND, is_time=True)
            case t.Operation(name, [left, right]) if name in RELATIONS:
                self.equate(left, right)
            case t.Operation(name, [left, right]) if name in _POWERS:
                return product_of(self.of(left), self.of(right), _POWERS[name])
            case t.Operation("^", [left, right]):
                base, _, power = self.of(left), self.of(right), t.number_of(right)
                return power_of(base, power) if base and power is not None else None
            case t.Operation("min" | "max" | "sum", [t.Choice(options, [])]):
                return one_of(list(map(self.of, options)))
            case t.Operation(name, operands):
                for phase, _ in (it for each in operands if name in _OF_ANGLES for it in t.signed(each, False)):
                    for part in self._products(phase):
                        check_phase(name, part)
                if name in _OF_COUNTS:
                    check_quotients(self._products(operands[0]))
                elif name in _OF_LIKE_TERMS:
                    self._check_beside_numbers(operands)
                for duration in _durations(term):
                    try:
                        self.equate(SECONDS, duration)
                    except DisagreementError as problem:
                        raise type(problem)(f"{name} takes seconds, but {problem}") from None
                return self._builtin(name, list(map(self.of, operands)))
        return None

    def _is_ramp(self, term: t.Term, options: Sequence[t.Term]) -> bool:
        """As `min(1, time)`: a share that rises to 1 in a second."""
        moving = [it for it in options if t.number_of(it) is None]
        if not (
            1 in map(t.number_of, options) and moving and all((own := self.of(it)) and own.is_time for it in moving)
        ):
            return False
        for condition in term.conditions if isinstance(term, t.Choice) else ():
            self.of(condition)
        return True

    def _variable(self, variable: t.Variable) -> Measure | None:
        if not variable.unit:
            return None
        if is_logarithmic(variable.unit):  # decibels of any reference add
            return Measure(Unit(variable.unit, _DECIBELS)) if re.fullmatch(r"dB\w*", variable.unit) else None
        unit = with_labels(variable.unit)
        if unit.scale == 1:  # an equation that sets 1/s equal to rad/s converts nothing
            unit = replace(unit, is_count=False)
        if variable.is_level is False or variable.name in self._differences:
            return Measure(unit)
        # Only the model's own variables are traced, to tell levels from differences.
        is_known = variable.is_level or variable.home == "model"
        return Measure(unit, ((round(unit.offset, 6), 1),) if is_known else None)

    def _builtin(self, function: str, terms: Sequence[Measure | None]) -> Measure | None:
        if function in t.CHOOSES:
            return one_of(terms)
        if function == "div":
            return Measure(_PURE) if len({it and it.unit.dimension for it in terms}) == 1 and one_of(terms) else None
        if function in ("mod", "rem", "atan2"):
            both = one_of(terms)
            return both if function != "atan2" else Measure(replace(_PURE, text="rad")) if all(terms) else None
        kept = t.KEEPS_UNIT.get(function, 0)
        if not (first := terms[kept] if kept < len(terms) else None):
            return None
        if function in t.KEEPS_UNIT:
            return first
        if function == "der":
            rate = product_of(replace(first, levels=()), Measure(_SECOND), -1)
            is_angle = not first.unit.dimension
            return replace(rate, unit=replace(rate.unit, rotation=first.unit.rotation)) if rate and is_angle else rate
        if function == "sqrt":
            return power_of(first, 0.5)
        if function in _OF_PURE_NUMBERS and not first.is_time:
            if first.unit.dimension or not math.isclose(first.unit.scale, 1):
                wanted = "radians" if function in _OF_ANGLES else "a pure number"
                kind = QuantityError if first.unit.dimension else DisagreementError
                raise kind(f"{function} takes {wanted}, not {first.unit.text}; convert it")
            return Measure(replace(_PURE, text="rad") if function.startswith("a") else _PURE)
        return None


def _tells(found: Product) -> bool:
    """In a pure number such as `angle / 10`, the number may well have the unit of the rest."""
    return bool(found.measure.unit.dimension) or not found.is_open


def _has_unit(unit: Unit) -> bool:
    return bool(re.search(r"[^\d.^/()e+-]", unit.text))


def _is_constant(term: t.Term) -> bool:
    return isinstance(term, t.Variable) and term.is_constant


def _check_quantity(part: Product, whole: Measure) -> None:
    """Only a number makes one quantity of another. What a label means is not known, so a 1 does not convert it."""
    own = part.measure.unit.dimension
    is_labelled = any(name.startswith(LABEL) for name, _ in own) and {*part.numbers, *part.gains} == {1}
    if own == _DECIBELS and whole.unit.dimension == WATTS and tidy(part).text in DECIBEL_ZEROS:
        raise DisagreementError("no factor converts decibels to a power; 10^(x / 10) does")
    if own and own != whole.unit.dimension and not part.measure.is_time and (is_labelled or not part.is_open):
        sum_of([whole, part.measure], is_closed=False)


def _is_lag(rate: t.Term, rest: t.Term) -> bool:
    """As `der(y) = u - y`, whose time constant of 1 s is not written."""
    match rate:
        case t.Operation("der", [t.Variable() as state]) if state.unit:
            return any(it == state for it, _ in t.signed(rest, False))
    return False


def _durations(call: t.Operation) -> Sequence[t.Term]:
    """Those of its arguments that are times."""
    match call:
        case t.Operation("delay", [_, *times]) | t.Operation("Clock", [_] as times):
            return times
        case t.Operation("sample", [_, t.Variable(is_real=True) | t.Number() | t.Sum() | t.Operation("*" | "/")]):
            return call.operands  # and not a signal with its clock
    return ()


def _check_numbers(found: Product, wanted: Unit) -> None:
    unit, numbers = without_gravity(tidy(found), (*found.numbers, *found.gains), wanted)
    gains = [it for it in found.gains if it in numbers]
    if gains and not wanted.dimension:  # a controller's gain may be for each degree or percent
        return
    written = [it for it in found.numbers if it in numbers]
    # With no unit left to convert, the numbers are the value.
    if _has_unit(unit) and (factor := missing_factor(unit, written, wanted, gains)):
        raise DisagreementError(
            f"{wanted.text} and {unit.text} differ in scale (1 {unit.text} is {factor:.6g} {wanted.text}), "
            "and no number in the term converts them; write that factor, or use one unit"
            + ", or give its parameters their units"
            * bool(gains)
        )


def _gain(term: t.Term) -> float | None:
    return term.value if isinstance(term, t.Variable) and not term.unit else None


def _plain_number(term: t.Term) -> float | None:
    is_pi = isinstance(term, t.Variable) and term.is_constant and term.name.rpartition(".")[2].lower() == "pi"
    return math.pi if is_pi else term.value if isinstance(term, t.Number) else None


def _raised(numbers: Iterable[float], power: float) -> tuple[float, ...]:
    with suppress(ArithmeticError):
        return tuple(abs(float(it)) ** power for it in numbers)
    return (math.inf,)

"""Follows units where nothing converts them: into and through a model's ports that have none, and through scripts.

The wires, the scripts and the models' equations are judged as the equations of one model.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from math import isclose

from luncosim_core.diagnostics import Diagnostic, Location, error, place
from luncosim_core.readings import Direction
from luncosim_core.unit_slips import LABEL
from luncosim_core.units import Unit, UnitError, in_si, is_difference, is_logarithmic, level_of
from luncosim_runtime.cosim.wires import Wire
from luncosim_runtime.modelica.model import relocate
from luncosim_runtime.modelica.units import terms as t
from luncosim_runtime.modelica.units.measures import DisagreementError, is_coherent
from luncosim_runtime.modelica.units.packing import Equation, unpack
from luncosim_runtime.modelica.units.solving import Solver, rescales
from luncosim_runtime.policy.functions.signatures import SIGNATURES, units_in
from luncosim_runtime.policy.usage import argument
from luncosim_runtime.preflight.implied_units import is_at_odds
from luncosim_runtime.preflight.judged_units import Carried, adjusted_from, carried
from luncosim_runtime.preflight.models import Model
from luncosim_runtime.preflight.ports import Draft, PortPlan
from luncosim_runtime.preflight.scaling import UNSCALED, doubt_of_ratio, hidden_ratio
from luncosim_runtime.preflight.script_calls import HostCalls, Names
from luncosim_runtime.preflight.script_levels import ComparedLevel, Level, changes_of, levels_of
from luncosim_runtime.preflight.script_terms import Comparison, ScriptTerms
from luncosim_runtime.preflight.script_values import Text, Values, either
from luncosim_runtime.preflight.scripts import Scripts
from luncosim_runtime.scene.mission import Mission, PortAddress, ProgramPrim

# A model, the parameters that the scene sets, and the slot of each of its ports.
Instance = tuple[Model, Mapping[str, float], Mapping[str, int]]


class CarriedUnits:
    def __init__(
        self, mission: Mission, models: Sequence[Instance], plan: PortPlan, wires: Sequence[Wire], scripts: Scripts
    ) -> None:
        self._mission = mission
        self._models, self._plan, self._wires, self._scripts = models, plan, wires, scripts
        self._spelled = {it.rpartition("puts:")[2] for it in scripts.strings}  # with or without a direction
        self._ports: dict[int, t.Variable] = {}
        self._seams: dict[t.Term, Draft] = {}  # the terms that stand for a port with no unit
        self._links: list[Equation] = []  # to each port with no unit from its wires, and between it and its model
        self._of_scene: list[Equation] = []
        self._of_models: list[Equation] = []
        self._comparisons: dict[str, list[Comparison]] = {}  # by script
        self._unfollowed: list[Location] = []

    def problems(self) -> Iterator[Diagnostic]:
        yield from self._rounded()
        if not self._is_needed:
            return
        assert self._solver  # making it gathers the equations
        for place_past in dict.fromkeys(self._unfollowed):
            what = "units cannot be followed here, as the script nests too deeply or makes too many calls"
            yield error("unit-mismatch", f"{what}; split the expression with `let`, or split the script", place_past)
        by_line: dict[tuple[str, int], Diagnostic] = {}  # a slip shows in each expression that holds it
        for it in (*self._of_scene, *self._links):
            if problem := self._disagreement(it) or self._untraced(it) or self._hidden_prefix(it):
                found = error("unit-mismatch", f"in {it.text}, {problem}{self._note(it)}", it.at)
                by_line.setdefault((it.at.file, it.at.line), found)
        yield from by_line.values()
        for it in self._of_models:
            if (problem := self._disagreement(it)) and (seam := self._seam(it)):
                at = seam.authored.wire_origin.locate() if seam.authored and seam.authored.sources else it.at
                yield error("unit-mismatch", f"in `{it.text}` ({place(it.at)}), {problem}{self._note(it)}", at)
        yield from self._bare_takers()
        for wire in (it for it in self._wires if abs(it.factor) != 1):
            source, sink = self._plan.drafts[wire.source], self._plan.drafts[wire.sink]
            unit = None if source.unit or source.scaled_from else self._unit_of(self._port(source))
            if unit and sink.unit and (ratio := hidden_ratio(unit.text, sink.unit, wire.factor)):
                ends = f"{source.address} carries {unit.text} to {sink.address} [{sink.unit}]"
                yield error("unit-mismatch", f"{ends}, but {doubt_of_ratio(ratio)}", _wired_at(sink))

    def reaching(self, draft: Draft) -> Carried | None:
        """Of a port that states no unit."""
        units, port = self._solver.units, self._port(draft)
        with suppress(DisagreementError):
            source, is_copy = self._source_of(port)
            if found := carried(units, port, source, is_copy=is_copy):
                return found
            for term in adjusted_from(port, self._definitions):
                unit = self._unit_of(term) if isinstance(term, t.Variable) and term.unit else None
                if unit and (not _is_plain(unit) or is_logarithmic(unit.text)):
                    return Carried(
                        "", f"{unit.text}{self._source_of(term)[0]}, changed by a number that may have any unit"
                    )
        return None

    def contradicts(self, slot: int, unit: Unit) -> bool:
        """Whether a port that states no unit is computed as if it had another."""
        assert self._solver  # making it gathers the equations
        return is_at_odds(self._port(self._plan.drafts[slot]), unit, self._definitions)

    def _source_of(self, term: t.Term) -> tuple[str, bool]:
        """What gave it its unit, in words, and whether it is only a copy."""
        reasons = self._solver.behind(reason) if (reason := self._solver.reason(term)) else []
        terms = [term, *(each for it in reasons for each in t.within(it.left, it.right))]
        names = list(dict.fromkeys(it.name for it in terms if isinstance(it, t.Variable) and it.unit and it.name))
        return " from " * bool(names) + " and ".join(names[:3]), all(isinstance(it, t.Variable) for it in terms)

    @cached_property
    def _definitions(self) -> dict[t.Term, t.Term]:
        every = (*self._of_models, *self._of_scene, *self._links)
        return {it.left: it.right for it in every if it.kind in ("equation", "binding") and t.is_unitless(it.left)}

    @cached_property
    def _is_needed(self) -> bool:
        used = (it for it in self._plan.drafts if it.feeds_a_wire or it.authored or it.address.name in self._spelled)
        units = {it.unit for it in used}.union(*(model.definition.equations.units for model, *_ in self._models))
        return not all(map(is_coherent, units.union(self._units_of_scripts()))) or self._loses_a_unit()

    def _rounded(self) -> Iterator[Diagnostic]:
        """A Boolean or an Integer input would round a quantity without a word, unless its wire scales it."""
        drafts, into, moving = self._plan.drafts, defaultdict(list), set[int]()
        for wire in self._wires:
            into[wire.sink].append(wire.source)
        for model, _, slots in self._models:
            motions = model.definition.motions
            moving.update(slot for name, slot in slots.items() if motions.get(name) in ("continuous", "mixed"))
        for model, _, slots in self._models:
            for name, slot in slots.items():
                variable, sink = model.definition.variables[name], drafts[slot]
                if variable.role != "input" or not variable.is_whole or sink.unit:
                    continue
                behind = [slot]
                for draft in (drafts[it] for it in behind):
                    if draft.authored and draft.authored.scaling not in (None, (-1.0, 0.0)):
                        continue
                    unit = self._unit_of(self._port(draft)) if draft.unit or draft.slot in into else None
                    if draft.slot in moving or (unit and (unit.dimension or unit.rotation) and _is_plain(unit)):
                        what = "varies continuously" if draft.slot in moving or not unit else f"is in {unit.text}"
                        how = "is true from 0.5" if variable.is_boolean else "rounds it"
                        fix = (
                            f"compare or round it in a model, or state its scale with lunco:factor:{sink.address.name}"
                        )
                        message = f"what reaches {sink.address} {what}, but that input {how}; {fix}"
                        yield error("unit-mismatch", message, _wired_at(sink))
                        break
                    behind += (it for it in into.get(draft.slot, ()) if it not in behind)

    def _loses_a_unit(self) -> bool:
        """Whether a wire or a script passes on a bare number."""
        drafts = self._plan.drafts
        calls = (call for parsed in self._scripts.parsed.values() for script in parsed for call in script.calls)
        is_lost = any(bool(drafts[it.source].unit) != bool(drafts[it.sink].unit) for it in self._wires)
        return is_lost or any(it.name == "set" for it in calls)

    def _hidden_prefix(self, equation: Equation) -> str:
        """As in `mA * 28.0` for a port in W."""
        is_set = equation.kind == "equation" and equation.left in self._ports_terms and equation.left not in self._seams
        if is_set and equation.at.file.endswith(".rhai") and (wanted := self._unit_of(equation.left)):
            with suppress(DisagreementError):
                if found := self._solver.units.unconverted_prefix(equation.right, wanted):
                    what = f"a number makes {wanted.text} of {found[0].text}, and may or may not include"
                    return f"{what} the {found[1]:.6g} between their scales; write that factor by itself"
        return ""

    def _disagreement(self, equation: Equation) -> str:
        """A script's variable may hold one unit and then another."""
        first = self._solver.reason(equation.left)
        is_reused = first and first is not equation and first.left is equation.left and equation.left in self._locals
        problem = self._solver.problem(equation, of_quantity=True)
        if not problem or (is_reused and equation.kind == "equation"):
            return ""
        # Of several values that a script or an array may hold, some may be other quantities and never come here.
        # A quantity that is only worked back from a product may owe its difference to a number elsewhere.
        reasons = self._solver.behind(equation)
        sides = [side for it in reasons for side in (it.left, it.right)]
        # A word of the author's own, such as `state`, may be their name for what a product gives.
        units = filter(None, map(self._unit_of, sides))
        has_label = any(name.startswith(LABEL) for unit in units for name, _ in unit.dimension)
        if not all(self._passes_on(it, by_product=not has_label) for it in reasons[1:]):
            return self._solver.problem(equation)
        terms = (it for side in sides for it in self._behind(side, with_conditions=True))
        return self._solver.problem(equation) if any(map(_is_any_of, terms)) else problem

    def _passes_on(self, equation: Equation, *, by_product: bool) -> bool:
        """Whether it only copies, limits or adds, gives a rate, or defines a variable by a product with no number."""
        products = (it for it in t.operations(equation.left, equation.right) if it.name in ("*", "/", "^", "sqrt"))
        is_lag = any(it.name == "der" for it in t.operations(equation.left))
        is_forward = self._solver.reason(equation.left) is equation and t.TIME not in t.within(equation.right)
        return is_lag or not any(products) or (by_product and is_forward and bool(self._unit_of(equation.right)))

    def _units_of_scripts(self) -> Iterator[str]:
        """Those that scripts may meet other than in a port whose name they spell."""
        for call in (call for parsed in self._scripts.parsed.values() for script in parsed for call in script.calls):
            if signature := SIGNATURES.get(call.name):
                yield from units_in([*signature.takes, signature.gives])
            elif call.name == "param":
                yield from self._parameter_units.values()
                yield from (it.unit for it in self._mission.sheet_values)
            elif call.name in ("query", "cmd", "cmd_data") or (
                call.name in ("get", "set") and not isinstance(argument(call, 1), str)
            ):
                yield from self._all_units

    @cached_property
    def _all_units(self) -> set[str]:
        return {it.unit for it in self._plan.drafts}

    def _untraced(self, equation: Equation) -> str:
        """Where one of several values reaches what has a unit, and it is not known which, each must fit."""
        if equation.kind != "equation" or not (wanted := self._unit_of(equation.left)) or t.is_unitless(equation.left):
            return ""
        for choice in (it for it in self._behind(equation.right, with_conditions=False) if isinstance(it, t.Choice)):
            for unit in () if self._unit_of(choice) else filter(None, map(self._unit_of, choice.options)):
                if not (_is_plain(unit) and _is_plain(wanted)) and not _are_alike(unit, wanted):
                    what = f"a value in {unit.text} is held with others of another unit, and may reach {wanted.text}"
                    return f"{what}; convert it where it is read, or spell out which one is meant"
        return ""

    def _bare_takers(self) -> Iterator[Diagnostic]:
        """A number means the same to them whatever its unit, so only SI may reach them."""
        sets = defaultdict(list)
        for it in (it for it in self._of_scene if it.kind == "equation"):
            sets[it.left].append((it.right, it.at))
        for draft, what, fix in self._takers():
            port = self._port(draft)
            for value, at in ((port, _wired_at(draft)), *sets[port]):
                if (unit := self._unit_of(value)) and not _is_plain(unit):
                    yield error("unit-mismatch", f"{draft.address} gets {unit.text}, but {what}; {fix}", at)
                    break

    def _takers(self) -> Iterator[tuple[Draft, str, str]]:
        drafts, as_flag = self._plan.drafts, "give it a flag that a model computes, or a value in SI with no prefix"
        for event in self._mission.events:
            draft = self._plan.by_address.get(PortAddress(event.path, "in", "trigger"))
            if draft and not draft.scaled_from and not (draft.authored and draft.authored.scaling):
                yield draft, "fires at 0.5 of any unit", as_flag
        for draft in (it for it in drafts if it.is_bare and it.address.direction == "in"):
            yield draft, "takes a flag or a fraction", "give it one, or scale its wire with lunco:factor"
        for model, _, slots in self._models:
            is_opaque = not (model.definition.sources or model.definition.equations.content)
            for name, variable in () if is_opaque else model.definition.variables.items():
                draft = self._plan.by_address.get(PortAddress(model.program.path, "in", name))
                if draft and variable.role == "parameter" and not variable.unit:
                    yield draft, "its model takes the bare number", "give the model's parameter that unit"
            for name, slot in slots.items():
                variable = model.definition.variables[name]
                if variable.role == "input" and variable.is_boolean:
                    yield drafts[slot], "is true from 0.5 of any unit", as_flag
                elif variable.role == "input" and variable.is_whole and not drafts[slot].unit:
                    yield drafts[slot], "rounds it in any unit", "round it in a model"
                elif variable.role == "input" and is_opaque and not drafts[slot].unit:
                    fix = 'state the one that it takes, in the program or with customData = {string unit = "..."}'
                    yield drafts[slot], "states no unit, and its program's use of it cannot be checked", fix

    @cached_property
    def script_levels(self) -> dict[str, list[ComparedLevel]]:
        """By script: each port that it compares with a number."""
        return self._compared(levels_of)

    @cached_property
    def script_changes(self) -> dict[str, list[ComparedLevel]]:
        """By script: each port whose change it compares with a number."""
        return self._compared(changes_of)

    def _compared(self, trace: Callable[..., Iterator[Level]]) -> dict[str, list[ComparedLevel]]:
        assert self._solver  # making it reads the scripts
        slots: dict[t.Term, int] = {port: slot for slot, port in self._ports.items()}
        return {
            script: [
                ComparedLevel(slots[it.port], self._unit_of(it.port), it.level, it.is_size, it.is_written)
                for comparison in comparisons
                for it in trace(Level(*comparison), self._given, slots.__contains__)
            ]
            for script, comparisons in self._comparisons.items()
        }

    def script_limits(self, script: str) -> list[tuple[Unit, float, float]]:
        """Each level that it compares a port or a function's reading with, such as `speed`'s, in the unit of that.

        Then the number as it is written.
        """
        assert self._solver

        def is_read(term: t.Term) -> bool:
            return term in self._ports_terms or (
                isinstance(term, t.Variable) and term.home == "function" and bool(term.unit)
            )

        starts = (Level(*it) for it in self._comparisons.get(script, ()))
        found = ((it, start.level) for start in starts for it in levels_of(start, self._given, is_read))
        return [(unit, it.level, own) for it, own in found if it.is_written and (unit := self._unit_of(it.port))]

    @cached_property
    def _solver(self) -> Solver[Equation]:
        self._add_wires()
        for instance in self._models:
            self._add_model(*instance)
        self._add_scripts()
        of_scene = [*self._links, *self._of_scene]
        unknowns = _unitless(of_scene) | {it for it in _unitless(self._of_models) if it.home == "model"}
        arrays = {it for it in unknowns if it.is_array}  # their elements may differ
        return Solver([*self._links, *self._of_models, *self._of_scene], unknowns, (), arrays)

    @cached_property
    def _given(self) -> dict[t.Term, t.Term]:
        """What each variable of a script may be given."""
        given = defaultdict(list)
        for it in self._of_scene:
            if it.kind == "equation" and t.is_unitless(it.left) and it.left not in self._ports_terms:
                given[it.left].append(it.right)
        return {name: either(values) for name, values in given.items()}

    @cached_property
    def _locals(self) -> dict[t.Term, t.Term]:
        """The same, but for those that change their own scale."""
        return self._given | {it.left: t.UNKNOWN for it in self._of_scene if it.left in self._given and rescales(it)}

    def _add_scripts(self) -> None:
        """They are read together, since events carry values from one to another."""
        fixed: dict[ProgramPrim, dict[str, t.Term]] = {}
        for _ in range(2):
            values = Values()
            host = HostCalls(values, self._named, self._parameters, dict(self._columns))
            for event in self._mission.events:
                for trigger in self._named({event.path}, {"trigger"}, True):
                    values.store(host.events, Text(event.name), trigger)
            read = {
                program: ScriptTerms(program, parsed, values, host, fixed.get(program, {}))
                for program, parsed in self._scripts.parsed.items()
            }
            if not any((fixed := {program: it.fixed for program, it in read.items()}).values()):
                break
        self._of_scene += (*values.settle(), *host.equations())
        for program, terms in read.items():
            self._of_scene += terms.equations
            self._comparisons[program.path] = terms.comparisons
            self._unfollowed += filter(None, [terms.unfollowed])

    @cached_property
    def _columns(self) -> dict[str, str]:
        """The unit in which scripts get each parameter of a route's stations."""
        found = {}
        for key, unit in (pair for it in self._mission.routes.traverses.values() for pair in it.units.items()):
            with suppress(UnitError):
                found[key] = in_si(unit)
        return found

    def _parameters(self, prims: Names, names: Names) -> list[t.Term]:
        return [it for (prim, name), it in self._with_units.items() if _has(prims, prim) and _has(names, name)]

    @cached_property
    def _with_units(self) -> dict[tuple[str, str], t.Term]:
        return {
            key: t.Variable(key[1], level_of(unit), "package", is_level=not is_difference(unit))
            for key, unit in self._parameter_units.items()
        }

    @cached_property
    def _parameter_units(self) -> dict[tuple[str, str], str]:
        """By prim and name. A sheet gives one that states no unit its value in SI."""
        found = {}
        for row in (it for it in self._mission.sheet_values if it.unit and ".lunco:param:" in it.target):
            with suppress(UnitError):
                found[row.target.partition(".lunco:param:")[::2]] = in_si(row.unit)
        entities = self._mission.entities.values()
        return found | {(it.path, name): unit for it in entities for name, unit in it.parameter_units.items()}

    def _port(self, draft: Draft) -> t.Variable:
        if draft.slot not in self._ports:
            is_level = not is_difference(draft.unit)
            self._ports[draft.slot] = t.Variable(str(draft.address), level_of(draft.unit), "package", is_level=is_level)
            if not draft.unit:
                self._seams[self._ports[draft.slot]] = draft
        return self._ports[draft.slot]

    def _named(self, prims: Names, names: Names, is_written: bool) -> list[t.Variable]:
        """A name that is computed may be any of the prim's that a script spells; or if none is, any at all."""
        found: list[t.Variable] = []
        for prim in sorted(self._names_on if prims is None else prims):
            offered = self._names_on.get(prim, [])
            spelled = [it for it in offered if it in self._spelled] or (offered if prims else [])
            for text in spelled if names is None else sorted(names):
                way, _, name = text.rpartition("puts:")
                ways: tuple[Direction, ...] = ("in", "out") if is_written else ("out", "in")
                drafts = (self._plan.by_address.get(PortAddress(prim, it, name)) for it in ways if way in ("", it))
                if (draft := next(filter(None, drafts), None)) and (draft.writable or not is_written):
                    found.append(self._port(draft))
        return found

    @cached_property
    def _names_on(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for address in self._plan.by_address:
            found[address.prim].append(address.name)
        return found

    def _add_wires(self) -> None:
        into = defaultdict[int, list[tuple[t.Term, bool]]](list)
        for wire in self._wires:
            source, sink = self._plan.drafts[wire.source], self._plan.drafts[wire.sink]
            value: t.Term = self._port(source)
            if abs(wire.factor) != 1 or (sink.authored and sink.authored.scaling == UNSCALED):
                value = t.Operation("*", (value, t.Number(abs(wire.factor))))
            summands = [(value, wire.factor < 0), *[(t.Number(wire.offset), False)] * bool(wire.offset)]
            if not sink.unit:
                into[wire.sink] += summands
            elif not (source.unit or source.scaled_from):
                text = f"the wire from {source.address} to {sink.address}"
                self._of_scene.append(Equation(self._port(sink), t.Sum(summands), text, _wired_at(sink)))
        for slot, summands in into.items():
            sink, (first, negated) = self._plan.drafts[slot], summands[0]
            if len({it.unit for it in t.within(t.Sum(summands)) if isinstance(it, t.Variable) and it.unit}) > 1:
                continue  # the wires' own check judges that sum
            value = t.Sum(summands) if negated or summands[1:] else first
            self._links.append(Equation(self._port(sink), value, f"the wire to {sink.address}", _wired_at(sink)))

    def _add_model(self, model: Model, parameters: Mapping[str, float], slots: Mapping[str, int]) -> None:
        definition = model.definition
        if not definition.equations.content:
            return
        drafts = {name: self._plan.drafts[slot] for name, slot in slots.items()}
        differences = {name for name, it in drafts.items() if is_difference(it.unit)}
        locate = partial(relocate, paths=definition.sources)
        equations = list(unpack(definition.equations, parameters, differences, locate))
        terms = t.within(*(side for it in equations for side in (it.left, it.right)))
        variables = {it.name: it for it in terms if isinstance(it, t.Variable) and t.is_unitless(it)}
        inputs = defaultdict(list)
        for name, draft in drafts.items():
            if not (variable := variables.get(name.rpartition("[")[0] if name.endswith("]") else name)):
                continue
            if definition.variables[name].role == "input":
                inputs[variable].append(self._port(draft))
                self._seams[variable] = draft
            elif draft.unit:
                text = f"the unit that the scene gives {draft.address}"
                self._of_scene.append(Equation(self._port(draft), variable, text, _wired_at(draft)))
            else:
                at = definition.variables[name].location
                self._links.append(Equation(self._port(draft), variable, str(draft.address), at))
        for variable, ports in inputs.items():
            seam = self._seams[variable]
            self._links.append(Equation(variable, either(ports), str(seam.address), _wired_at(seam), "binding"))
        self._of_models += (it for it in equations if it.left not in inputs or it.kind != "binding")  # a default

    def _unit_of(self, term: t.Term) -> Unit | None:
        with suppress(DisagreementError):
            return measure.unit if (measure := self._solver.units.of(term)) else None
        return None

    def _behind(self, value: t.Term, *, with_conditions: bool) -> Iterator[t.Term]:
        """All that a script makes it of, nearest first."""
        found = [value]
        seen = set(found)
        for term in found:
            yield term
            parts = (self._locals[term],) if term in self._locals else t.parts(term)
            if not with_conditions and isinstance(term, t.Choice):
                parts = term.options
            found += (fresh := [it for it in parts if it not in seen])
            seen.update(fresh)

    @cached_property
    def _ports_terms(self) -> set[t.Term]:
        return set(self._ports.values())

    def _seam(self, equation: Equation) -> Draft | None:
        terms = (term for it in self._solver.behind(equation) for term in t.within(it.left, it.right))
        return next((self._seams[it] for it in terms if it in self._seams), None)

    def _note(self, equation: Equation) -> str:
        seam = self._seam(equation)
        return f" ({seam.address} has no unit, so nothing converts it)" if seam else ""


def _unitless(equations: Iterable[Equation]) -> set[t.Variable]:
    terms = (term for it in equations for term in t.within(it.left, it.right))
    return {it for it in terms if isinstance(it, t.Variable) and t.is_unitless(it)}


def _is_any_of(term: t.Term) -> bool:
    if isinstance(term, t.Choice):
        return not term.conditions and sum(t.number_of(it) is None for it in term.options) > 1
    return isinstance(term, t.Variable) and term.is_array and not term.unit


def _wired_at(draft: Draft) -> Location:
    return draft.authored.wire_origin.locate() if draft.authored else Location()


def _has(names: Names, name: str) -> bool:
    return names is None or name in names


def _are_alike(one: Unit, other: Unit) -> bool:
    return one.dimension == other.dimension and isclose(one.scale, other.scale) and isclose(one.offset, other.offset)


def _is_plain(unit: Unit) -> bool:
    return isclose(unit.scale, 1) and not unit.offset

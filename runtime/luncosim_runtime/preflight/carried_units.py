"""Follows units where nothing converts them: into and through a model's ports that have none, and through scripts.

The wires, the scripts and the models' equations are judged as the equations of one model.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial

from luncosim_core.diagnostics import Diagnostic, Location, error, place
from luncosim_core.units import Unit, is_difference, level_of
from luncosim_runtime.cosim.wires import Wire
from luncosim_runtime.modelica.model import relocate
from luncosim_runtime.modelica.units import terms as t
from luncosim_runtime.modelica.units.equations import Units
from luncosim_runtime.modelica.units.inference import definitions_of
from luncosim_runtime.modelica.units.measures import DisagreementError, QuantityError, is_coherent
from luncosim_runtime.modelica.units.packing import Equation, unpack
from luncosim_runtime.preflight.models import Model
from luncosim_runtime.preflight.ports import Draft, PortPlan
from luncosim_runtime.preflight.scaling import doubt_of_ratio, hidden_ratio
from luncosim_runtime.preflight.script_terms import Comparison, ScriptTerms
from luncosim_runtime.preflight.scripts import Scripts
from luncosim_runtime.scene.mission import PortAddress

# A model, the parameters that the scene sets, and the slot of each of its ports.
Instance = tuple[Model, Mapping[str, float], Mapping[str, int]]


class CarriedUnits:
    def __init__(self, models: Sequence[Instance], plan: PortPlan, wires: Sequence[Wire], scripts: Scripts) -> None:
        self._models, self._plan, self._wires, self._scripts = models, plan, wires, scripts
        self._ports: dict[int, t.Variable] = {}
        self._seams: dict[t.Term, Draft] = {}  # the terms that stand for a port with no unit
        self._given: dict[t.Term, t.Term] = {}
        self._of_scene: list[Equation] = []
        self._of_models: list[Equation] = []
        self._comparisons: list[Comparison] = []

    def problems(self) -> Iterator[Diagnostic]:
        """Only of scale and zero. What has no unit may well make one quantity of another."""
        used = (
            it for it in self._plan.drafts if it.feeds_a_wire or it.authored or it.address.name in self._scripts.strings
        )
        units = {it.unit for it in used}.union(*(model.definition.equations.units for model, *_ in self._models))
        if all(map(is_coherent, units)):
            return
        judge = self._units
        for it in self._of_scene:
            if problem := _disagreement(judge, it):
                yield error("unit-mismatch", f"in {it.text}, {problem}{self._note(it)}", it.at)
        for it in self._of_models:
            if (problem := _disagreement(judge, it)) and (seam := self._seam(it)):
                at = seam.authored.wire_origin.locate() if seam.authored and seam.authored.sources else it.at
                yield error("unit-mismatch", f"in `{it.text}` ({place(it.at)}), {problem}{self._note(it)}", at)
        for wire in (it for it in self._wires if abs(it.factor) != 1):
            source, sink = self._plan.drafts[wire.source], self._plan.drafts[wire.sink]
            unit = None if source.unit or source.scaled_from else self._unit_of(self._port(source))
            if unit and sink.unit and (ratio := hidden_ratio(unit.text, sink.unit, wire.factor)):
                ends = f"{source.address} carries {unit.text} to {sink.address} [{sink.unit}]"
                yield error("unit-mismatch", f"{ends}, but {doubt_of_ratio(ratio)}", _wired_at(sink))

    def script_limits(self) -> list[tuple[Unit | None, float, bool | None]]:
        """Each number that a script checks a value against: its unit if known, and whether it is a ceiling."""
        return self._limits

    @cached_property
    def _limits(self) -> list[tuple[Unit | None, float, bool | None]]:
        assert self._units  # making it reads the scripts
        return [
            (unit, it.limit, it.is_ceiling)
            for it in self._comparisons
            if (unit := self._unit_of(it.value)) or it.is_ceiling is not None or self._reads_a_port(it.value)
        ]

    @cached_property
    def _units(self) -> Units:
        self._add_wires()
        for instance in self._models:
            self._add_model(*instance)
        for program, parsed in self._scripts.parsed.items():
            for script in parsed:
                terms = ScriptTerms(script, program.owner, self._named)
                self._of_scene += terms.equations
                self._comparisons += terms.comparisons
        assigned = (it for it in self._of_scene if t.is_unitless(it.left) and it.kind == "equation")
        self._definitions = definitions_of([*assigned, *self._of_models], self._given)
        return Units((), self._definitions, infers=True)

    def _port(self, draft: Draft) -> t.Variable:
        if draft.slot not in self._ports:
            is_level = not is_difference(draft.unit)
            self._ports[draft.slot] = t.Variable(str(draft.address), level_of(draft.unit), "package", is_level=is_level)
            if not draft.unit:
                self._seams[self._ports[draft.slot]] = draft
        return self._ports[draft.slot]

    def _named(self, prim: str, name: str, is_written: bool) -> t.Term:
        way, _, name = name.rpartition("puts:")
        for direction in ("in", "out") if is_written else ("out", "in"):
            if way in ("", direction) and (draft := self._plan.by_address.get(PortAddress(prim, direction, name))):
                return self._port(draft)
        return t.UNKNOWN

    def _add_wires(self) -> None:
        into = defaultdict[t.Term, list[tuple[t.Term, bool]]](list)
        for wire in self._wires:
            source, sink = self._plan.drafts[wire.source], self._plan.drafts[wire.sink]
            value: t.Term = self._port(source)
            if abs(wire.factor) != 1:
                value = t.Operation("*", (value, t.Number(abs(wire.factor))))
            summands = [(value, wire.factor < 0), *[(t.Number(wire.offset), False)] * bool(wire.offset)]
            if not sink.unit:
                into[self._port(sink)] += summands
            elif not (source.unit or source.scaled_from):
                text = f"the wire from {source.address} to {sink.address}"
                self._of_scene.append(Equation(self._port(sink), t.Sum(summands), text, _wired_at(sink)))
        self._given |= {port: t.Sum(summands) for port, summands in into.items()}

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
                self._given[self._port(draft)] = variable
        self._given |= {variable: t.Choice(ports) if ports[1:] else ports[0] for variable, ports in inputs.items()}
        self._of_models += (it for it in equations if it.left not in inputs or it.kind != "binding")  # a default

    def _unit_of(self, term: t.Term) -> Unit | None:
        with suppress(DisagreementError):
            return measure.unit if (measure := self._units.of(term)) else None
        return None

    def _behind(self, terms: Iterable[t.Term]) -> Iterator[t.Term]:
        """All that they are made of, nearest first."""
        found = list(terms)
        seen = set(found)
        for term in found:
            yield term
            parts = (self._definitions[term],) if term in self._definitions else t.parts(term)
            found += (fresh := [it for it in parts if it not in seen])
            seen.update(fresh)

    def _reads_a_port(self, term: t.Term) -> bool:
        return not set(self._ports.values()).isdisjoint(self._behind([term]))

    def _seam(self, equation: Equation) -> Draft | None:
        return next(
            (self._seams[it] for it in self._behind([equation.right, equation.left]) if it in self._seams), None
        )

    def _note(self, equation: Equation) -> str:
        seam = self._seam(equation)
        return f" ({seam.address} has no unit, so nothing converts it)" if seam else ""


def _disagreement(units: Units, equation: Equation) -> str:
    try:
        with suppress(QuantityError):
            if equation.kind in ("equation", "binding") and t.is_unitless(equation.left):
                units.of(equation.right)
            else:
                units.judge(equation.left, equation.right)
    except DisagreementError as problem:
        return str(problem)
    return ""


def _wired_at(draft: Draft) -> Location:
    return draft.authored.wire_origin.locate() if draft.authored else Location()

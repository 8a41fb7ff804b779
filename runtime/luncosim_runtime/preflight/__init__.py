"""Checks a Mission's seams, and resolves every name to a slot so that the tick needs none."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from luncosim_core.allowances import ALLOWABLE
from luncosim_core.commands.alarms import Limits
from luncosim_core.diagnostics import Diagnostic, FaultError, Location
from luncosim_core.launch import Launch
from luncosim_core.readings import Direction, WireInfo
from luncosim_runtime.cosim.ports import Port
from luncosim_runtime.cosim.wires import Wire
from luncosim_runtime.environment.landscape import check_footing
from luncosim_runtime.kinds import Instance
from luncosim_runtime.kinds.parameters import usd_spellings
from luncosim_runtime.kinds.table import added_packages
from luncosim_runtime.modelica.sources import Finder
from luncosim_runtime.physics.buried import buried_assemblies
from luncosim_runtime.physics.planar.plane import plane_problems
from luncosim_runtime.physics.spatial.checks import space_problems
from luncosim_runtime.preflight.absolute_zero import below_absolute_zero
from luncosim_runtime.preflight.calls import lost_calls
from luncosim_runtime.preflight.carried_units import CarriedUnits
from luncosim_runtime.preflight.cautions import cautions
from luncosim_runtime.preflight.columns import unread_columns
from luncosim_runtime.preflight.drivetrains import with_drivetrains_tied
from luncosim_runtime.preflight.exact_tests import wired_exact_tests
from luncosim_runtime.preflight.flow import Flow
from luncosim_runtime.preflight.inert import refuse_inert_inputs
from luncosim_runtime.preflight.intakes import mark_rescaled
from luncosim_runtime.preflight.interfaces import respelled
from luncosim_runtime.preflight.judged_units import mark_carried
from luncosim_runtime.preflight.limits import limited_slots, plan_limits
from luncosim_runtime.preflight.models import Model, Models
from luncosim_runtime.preflight.motors import with_motors_tied
from luncosim_runtime.preflight.networks import Generated
from luncosim_runtime.preflight.notes import mistaken_notes
from luncosim_runtime.preflight.pins import shorted_parts, unconnected_pins
from luncosim_runtime.preflight.plan_ports import ports_for_plans
from luncosim_runtime.preflight.plans import read_plans
from luncosim_runtime.preflight.ports import PortPlan
from luncosim_runtime.preflight.scripts import Scripts, load_scripts, raisable_events
from luncosim_runtime.preflight.settings import idle_settings, place_of
from luncosim_runtime.preflight.sheets import in_model_units, sheet_problems
from luncosim_runtime.preflight.strays import stray_inputs, untaken_controls
from luncosim_runtime.preflight.sums import doubled_forces, wrong_sums
from luncosim_runtime.preflight.temperatures import follow_differences
from luncosim_runtime.preflight.unused import unused_values
from luncosim_runtime.preflight.wires import plan_wires
from luncosim_runtime.scene.assets import Assets
from luncosim_runtime.scene.mission import Mission, PortAddress
from luncosim_runtime.traverse.survey import follower_problems


class Placed(Struct, frozen=True, dict=True):
    model: Model
    parameters: Mapping[str, float]
    slots: Mapping[str, int]
    given_at: Mapping[str, Callable[[], Location]]  # where each parameter's value was authored

    @cached_property
    def values(self) -> dict[str, float]:
        """Of all its parameters that have one."""
        definition = self.model.definition
        own = ((name, it.default) for name, it in definition.variables.items() if it.role == "parameter")
        derived = definition.derive(self.parameters) if definition.derive else {}
        return {**{name: it for name, it in own if it is not None}, **self.parameters, **derived}

    @property
    def instance(self) -> Instance[Any]:
        model = self.model
        return Instance(model.program, model.definition, self.parameters, self.slots, model.period, self.given_at)


class Assembly(Struct, frozen=True, dict=True):
    """A Mission that is ready to run, unless its diagnostics hold an error."""

    mission: Mission
    models: Sequence[Placed]
    networks: Sequence[Generated]
    physics_slots: Mapping[tuple[str, Direction, str], int]
    scripts: Scripts
    ports: Sequence[Port]
    names: Mapping[tuple[str, Direction, str], int]
    wires: Sequence[Wire]
    wire_infos: Sequence[WireInfo]
    limits: Mapping[int, Limits]  # by slot
    flow: Flow
    carried: CarriedUnits
    dangling: Mapping[Diagnostic, frozenset[str]]
    raisable: Mapping[str, frozenset[str]]
    untaken_controls: frozenset[int]
    diagnostics: Sequence[Diagnostic]

    def generated_sources(self) -> dict[str, str]:
        return {made.network.path: made.text for made in self.networks}

    def blame(self, fault: FaultError) -> FaultError:
        """The same fault, at the scene's own line where the scene is its cause."""
        for network in self.networks:
            fault = network.blame(fault)
        if fault.kind != "assertion" or not fault.variable:  # only an input's bounds name a variable
            return fault
        address = PortAddress(fault.participant, "in", fault.variable)
        port = next((port for port in self.mission.ports if port.address == address), None)
        origin = port.wire_origin if port else self.mission.entities[fault.participant].origin
        return FaultError(fault.kind, fault.participant, fault.message, origin.locate(), fault.variable)

    @cached_property
    def slots_by_name(self) -> Mapping[str, int]:
        """By the names that a measure may use, and as a scene spells them."""
        found: dict[str, int] = {}
        for slot, info in enumerate(port.info for port in self.ports):
            found.setdefault(info.name, slot)
            found.setdefault(info.name.replace(".", f".{info.direction}puts:", 1), slot)
        for slot, info in enumerate(port.info for port in self.ports):
            prim, _, name = info.name.partition(".")
            for spelling in usd_spellings([name]) if "." in name or "[" in name else ():
                found.setdefault(f"{prim}.{info.direction}puts:{spelling}", slot)
        return found

    @cached_property
    def slots_by_prim(self) -> Mapping[str, Sequence[int]]:
        found: dict[str, list[int]] = {}
        for slot, port in enumerate(self.ports):
            found.setdefault(port.info.prim, []).append(slot)
        return found

    @property
    def packages(self) -> set[str]:
        """The installed ones, beyond this tool's own, whose code the run depends on."""
        models = [placed.model for placed in self.models]
        return {name for it in models for name in (*it.definition.packages, *added_packages(it.program)) if name}

    @property
    def files(self) -> list[Path]:
        models = (file for placed in self.models for file in placed.model.definition.files if file.is_absolute())
        listed = (file for program in self.mission.programs for file in program.files)
        return sorted({*self.mission.layers, *self.mission.data_files, *models, *listed, *self.scripts.files})


def preflight(
    mission: Mission,
    assets: Assets,
    finder: Finder,
    launch: Launch,
    progress: Callable[[str], None],
    measured: Collection[str],
) -> Assembly:
    """Every problem is reported in one pass. `measured` names the ports that the scene's cases read."""
    found = [*mission.diagnostics, *_engine_problems(mission), *check_footing(mission)]
    before_models = len(found)
    models = Models(mission, assets, finder, launch.trust, progress, found)
    # A model's units are known only once it is loaded, and it is loaded with its values.
    if (converted := in_model_units(mission, [it for model in models.all for it in model.interfaces])) is not mission:
        del found[before_models:]
        models = Models(mission := converted, assets, finder, launch.trust, progress, found)
    interfaces = [interface for model in models.all for interface in model.interfaces]
    found += unconnected_pins(mission, interfaces, assets, finder)
    found += shorted_parts(mission, interfaces, assets, finder)
    found += mistaken_notes(mission, interfaces)
    mission = respelled(mission, interfaces)
    mission, tied = with_motors_tied(mission, models.all, found)
    mission, tied = with_drivetrains_tied(mission, tied, found)
    has_plans = any(it.is_plan for it in mission.programs)
    plans = read_plans(mission, ports_for_plans(mission, interfaces), found) if has_plans else []
    scripts = load_scripts(mission, assets, plans, found)
    plan = PortPlan(mission, interfaces, scripts, found)
    for network in models.networks:
        plan.add_member_outputs(network.network)
    follow_differences(models.all, plan)
    mark_rescaled(models.all, plan)
    wires, wire_infos = plan_wires(mission, plan, found)
    limited = limited_slots(mission, plan)
    found += refuse_inert_inputs(mission.mechanics, plan, scripts)
    found += buried_assemblies(mission.mechanics)
    found += sheet_problems(mission, plan, scripts)
    found += idle_settings(mission, plan, scripts)
    found += stray_inputs(mission, interfaces, plan, scripts, measured)
    found += unused_values(models.all, plan, scripts, limited, measured)
    found += below_absolute_zero(interfaces, plan)
    found += unread_columns(mission, scripts)
    untaken = untaken_controls(mission, plan, scripts, measured)
    found += lost_calls(mission, plan, scripts, untaken)
    flow = Flow(mission.mechanics, tied, plan, wires)
    found += wrong_sums(plan, flow)
    found += doubled_forces(plan, flow)
    found += cautions(mission, plan, flow)
    wires_into = {wire.sink: wire for wire in wires}
    placed = [_placed(model, plan, wires_into) for model in tied]
    instances = [(it.model, it.parameters, it.slots) for it in placed]
    found += wired_exact_tests(instances, plan, wires)
    carried = CarriedUnits(mission, instances, plan, wires, scripts)
    found += carried.problems()
    mark_carried(models.all, plan, limited, measured, carried.reaching)
    limits = plan_limits(mission, plan, found)
    allowed = set(launch.allow).intersection(ALLOWABLE)
    moot = {item for item, cause in plan.knock_ons.items() if cause.severity == "error" and cause.code not in allowed}
    told = (item for item in dict.fromkeys(found) if item not in moot)
    eased = (replace(item, severity="warning") if item.code in allowed else item for item in told)
    return Assembly(
        mission=mission,
        models=placed,
        networks=models.networks,
        physics_slots=plan.physics_slots,
        scripts=scripts,
        ports=plan.finished(limits, measured),
        names={(key.prim, key.direction, key.name): draft.slot for key, draft in plan.by_address.items()},
        wires=wires,
        wire_infos=wire_infos,
        limits=limits,
        flow=flow,
        carried=carried,
        dangling=plan.dangling,
        raisable=raisable_events(mission, scripts),
        untaken_controls=untaken,
        diagnostics=sorted(eased, key=lambda item: item.severity != "error"),
    )


def _placed(model: Model, plan: PortPlan, wires_into: Mapping[int, Wire]) -> Placed:
    slots = {
        variable: plan.model_slots[interface.program.path][name]
        for interface in model.interfaces
        for variable, name in interface.homes.items()
    }
    parameters = dict(model.parameters)
    # A wire inside a network is an equation, with the same conversion as any other wire.
    for address, supplier in model.network.solved.items() if model.network else ():
        wire = wires_into.get(plan.by_address[address].slot) if address in plan.by_address else None
        if wire and (wire.factor, wire.offset) != (1, 0):
            parameters |= {f"{supplier}_factor": wire.factor, f"{supplier}_offset": wire.offset}
    given_at: dict[str, Callable[[], Location]] = {}
    for interface in model.interfaces:
        path = interface.program.path
        prefix = f"{model.network.instances[path]}." if model.network else ""
        for name in interface.settable:
            if (draft := plan.by_address.get(PortAddress(path, "in", name))) and draft.authored and draft.driven:
                given_at[prefix + name] = partial(place_of, draft.authored)
    return Placed(model, parameters, slots, given_at)


def _engine_problems(mission: Mission) -> Iterator[Diagnostic]:
    mechanics = mission.mechanics
    yield from follower_problems(mission)
    if mechanics.planar:
        yield from plane_problems(mechanics)
    elif mechanics.bodies:
        yield from space_problems(mechanics)

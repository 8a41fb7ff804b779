"""Reads a composed USD stage into a Mission."""

from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path

from pxr import Sdf

from luncosim_core.diagnostics import Diagnostic, InputError, error, raise_errors, warning
from luncosim_runtime.scene.assets import Assets
from luncosim_runtime.scene.experiments import generated_scene
from luncosim_runtime.scene.mission import DEFAULT_TICK_S, Entity, Mission, SheetValue, is_cut_short
from luncosim_runtime.scene.program_forms import Forms
from luncosim_runtime.scene.read.accounting import account_for_properties
from luncosim_runtime.scene.read.edits import check_values_were_read, choose_variants, own_value, set_values
from luncosim_runtime.scene.read.effects import idle_choices, idle_values
from luncosim_runtime.scene.read.epochs import read_epoch
from luncosim_runtime.scene.read.followers import with_followers
from luncosim_runtime.scene.read.gravity import with_gravity
from luncosim_runtime.scene.read.instancers import check_instancer, expand_instancers
from luncosim_runtime.scene.read.launches import place_in_orbit, set_going
from luncosim_runtime.scene.read.layers import Layers
from luncosim_runtime.scene.read.limits import read_limits
from luncosim_runtime.scene.read.materials import refuse_idle_binding, refuse_unbound
from luncosim_runtime.scene.read.memberships import check_collections
from luncosim_runtime.scene.read.memory import Memory
from luncosim_runtime.scene.read.networks import Networks, open_pins
from luncosim_runtime.scene.read.opinions import lost_opinions
from luncosim_runtime.scene.read.parts import refuse_missing_class, refuse_replaced_schemas
from luncosim_runtime.scene.read.physics import physics_scene, read_mechanics
from luncosim_runtime.scene.read.plans import read_plan
from luncosim_runtime.scene.read.prims import Prim, Reading
from luncosim_runtime.scene.read.programs import read_event, read_ports, read_program
from luncosim_runtime.scene.read.robots import with_robots
from luncosim_runtime.scene.read.routes import read_routes
from luncosim_runtime.scene.read.sheets import apply_sheets, ask_sheets, unread_rows
from luncosim_runtime.scene.read.stated_units import refuse_lost_units, stated_unit, unit_read_in
from luncosim_runtime.scene.read.surroundings import read_places, read_surroundings
from luncosim_runtime.scene.read.unsupported import refuse_idle, refuse_unsupported
from luncosim_runtime.scene.read.variants import check_selections, refuse_unselected

# A `float` cannot hold 1/60, and people type 0.0166667.
_WHOLE_RATE_TOLERANCE = 3e-6


class Stage:
    """A scene that stays open, to be read with one value after another for the same attributes."""

    def __init__(
        self, scene: Path, assets: Assets, variants: Mapping[str, str], targets: Collection[str], forms: Forms
    ) -> None:
        """Raises InputError if the stage cannot be opened."""
        self._scene = scene
        self._assets = assets
        self._forms = forms
        self._variants = variants
        self._lost: list[Diagnostic] | None = None
        self._memory = Memory(targets)
        with Layers(scene, assets, generated_scene(scene, targets)) as self._layers:
            self._usual = choose_variants(self._layers.stage, variants)
            expand_instancers(self._layers)
            self._sheet_values = apply_sheets(self._layers, variants)
            self._own = {target: own_value(self._layers.stage, target) for target in targets}

    def read(self, values: Mapping[str, str]) -> Mission:
        """Raises InputError for a value that cannot be set. Every other problem is in the Mission's diagnostics."""
        with self._layers as layers:
            added = set_values(layers.stage, values)
            if any(target.partition(".")[0] in layers.copied for target in values):
                expand_instancers(layers)
            reading = Reading(layers, self._memory, self._forms)
            return _read(self._scene, reading, values, added, self._sheet_values, self._lost_opinions)

    def epoch(self, values: Mapping[str, str]) -> float | None:
        """Only that. Raises InputError."""
        with self._layers as layers:
            set_values(layers.stage, values)
            reading = Reading(layers, self._memory, self._forms)
            epoch_jd = read_epoch(reading)
            raise_errors(reading.diagnostics)
            return epoch_jd

    def idle_values(self, mission: Mission, values: Mapping[str, str]) -> list[Diagnostic]:
        """Of the values and the variants that it was read with."""

        def without(target: str) -> Mission:
            variants = {key: choice for key, choice in self._variants.items() if key != target}
            return Stage(self._scene, self._assets, variants, values, self._forms).read(values)

        if any(it.severity == "error" for it in mission.diagnostics):
            return []
        return [*idle_values(mission, values, self._own, self.read), *idle_choices(mission, self._usual, without)]

    def is_text(self, target: str) -> bool:
        return isinstance(self._own.get(target), str | Sdf.AssetPath)

    def unit_of(self, target: str) -> tuple[str, float] | None:
        """As `unit_read_in`. Raises InputError."""
        with self._layers as layers:
            return unit_read_in(Reading(layers, self._memory, self._forms), target.partition(".")[2])

    def _lost_opinions(self, reading: Reading) -> list[Diagnostic]:
        """Every reading sets the same attributes, so one answer holds for all."""
        if self._lost is None:
            self._lost = list(lost_opinions(reading, self._variants))
        return self._lost


def _read(
    scene: Path,
    reading: Reading,
    values: Mapping[str, str],
    added: Sequence[str],
    sheet_values: tuple[SheetValue, ...],
    find_lost: Callable[[Reading], list[Diagnostic]],
) -> Mission:
    layers = reading.layers
    prims = reading.prims
    places, footing = read_places(reading)
    launched = place_in_orbit(reading, footing.frame if footing else None)
    reading.each_once(prims, check_selections)
    reading.each_once(prims, refuse_unselected)
    reading.each_once(prims, refuse_missing_class)
    reading.each_once(prims, refuse_replaced_schemas)
    reading.each_once(prims, refuse_unsupported)
    reading.each_once(prims, check_collections)
    tick_s = next(iter(reading.each(physics_scene(reading), _tick)), DEFAULT_TICK_S)
    every_tick = any(reading.each(physics_scene(reading), _visits_every_tick))
    mechanics = with_followers(reading, with_robots(reading, read_mechanics(reading)))
    surroundings, routes = read_surroundings(reading, places), read_routes(reading, footing)
    mechanics = with_gravity(reading, set_going(mechanics, launched), surroundings)
    programs = [*reading.each_once(prims, read_program), *reading.each_once(prims, read_plan)]
    networks = Networks(reading, programs)
    programs = [program for program in programs if program.path not in networks.left_out]
    events = reading.each_once(prims, read_event)
    ports = reading.each_once(prims, read_ports)
    limits = reading.each_once(prims, read_limits)
    entities = reading.each_once(prims, _entity)
    reading.each_once(prims, refuse_idle)
    reading.each(prims, check_instancer)
    if not is_cut_short(reading.diagnostics):
        colliders = {it.path for it in mechanics.colliders}
        reading.each(prims, lambda it: refuse_idle_binding(it, colliders))
        reading.each(prims, refuse_unbound)
    pins = reading.each_once(prims, open_pins)
    ask_sheets(reading)
    composition = reading.composition
    reading.each(prims, refuse_lost_units)
    notes = account_for_properties(reading, is_cut_short(reading.diagnostics))
    if not prims:
        reading.diagnostics.append(warning("empty-stage", "the stage defines no prims", layers.root.locate()))
    if mechanics.carriers and not layers.stage.HasAuthoredMetadata("metersPerUnit"):
        message = "the scene has no metersPerUnit, so USD would read centimetres; write metersPerUnit = 1, or 0.01"
        reading.diagnostics.append(error("unstated-units", message, layers.root.locate()))
    is_whole = not is_cut_short(reading.diagnostics)
    unread_values = [*check_values_were_read(reading, values), *unread_rows(reading, sheet_values)] if is_whole else []
    lost = find_lost(reading) if is_whole and not is_cut_short(composition) else []
    return Mission(
        scene=scene,
        layers=layers.files,
        tick_s=tick_s,
        entities={entity.path: entity for entity in entities},
        ports=tuple(port for of_prim in ports for port in of_prim if networks.keeps(port)),
        limits=tuple(limit for of_prim in limits for limit in of_prim),
        programs=tuple(sorted(programs, key=lambda program: program.path.split("/"))),
        networks=tuple(networks.all),
        events=tuple(sorted(events, key=lambda event: event.path.split("/"))),
        mechanics=mechanics,
        allocators=tuple(networks.allocators),
        surroundings=surroundings,
        routes=routes,
        unread=frozenset(reading.unread),
        is_z_up=reading.is_z_up,
        inactive=layers.inactive_prims(),
        added=added,
        diagnostics=tuple(dict.fromkeys((*composition, *reading.diagnostics, *lost, *unread_values))),
        notes=tuple(notes),
        every_tick=every_tick,
        sheet_values=sheet_values,
        open_pins=frozenset(pin for of_prim in pins for pin in of_prim),
    )


def _tick(scene: Prim) -> float:
    tick_s = scene.number("lunco:physics:tick", DEFAULT_TICK_S, least=1e-6)
    rate = round(1 / tick_s)
    is_typed = not scene.reading.layers.is_generated
    return 1 / rate if is_typed and abs(rate * tick_s - 1) < _WHOLE_RATE_TOLERANCE else tick_s


def _visits_every_tick(scene: Prim) -> bool:
    return scene.flag("lunco:physics:everyTick", False)


def _entity(prim: Prim) -> Entity:
    parameters, units, problems = {}, {}, list[Diagnostic]()
    for name in prim.names_in("lunco:param:"):
        try:
            parameters[name] = prim.number(f"lunco:param:{name}", 0.0)
            if unit := stated_unit(prim, f"lunco:param:{name}"):
                units[name] = unit
        except InputError as problem:
            problems += problem.diagnostics
    raise_errors(problems)
    feedback = prim.flag("lunco:feedback", False)
    return Entity(prim.id, prim.path, prim.type, prim.pose(), prim.body, parameters, prim.origin(), feedback, units)

"""Gives every port a slot: those that physics and models offer, and those that USD alone declares."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

from luncosim_core.commands.wiring import PortOwner
from luncosim_core.diagnostics import Diagnostic, Location, advice, error, nearest
from luncosim_core.readings import Direction, PortInfo
from luncosim_core.units import as_difference, is_difference, level_of, same_unit
from luncosim_runtime.cosim.ports import Port
from luncosim_runtime.kinds.series import SERIES
from luncosim_runtime.kinds.table import kinds_in
from luncosim_runtime.physics.planar.plane import lacking_inputs
from luncosim_runtime.preflight.interfaces import Interface
from luncosim_runtime.preflight.networks import instance_name
from luncosim_runtime.preflight.scripts import Scripts
from luncosim_runtime.scene.amounts import Intake
from luncosim_runtime.scene.mission import AuthoredPort, Mission, Network, PortAddress
from luncosim_runtime.scene.origin import Origin, locate, strongest


@dataclass
class Draft:
    slot: int
    address: PortAddress
    owner: PortOwner
    origin: Origin | Location
    initial: float = 0.0
    unit: str = ""
    carried: str = ""  # as in PortInfo
    frame: str = ""
    period: int = 1
    only_zero: str = ""
    most: float = math.inf
    authored: AuthoredPort | None = None
    is_level: bool = False  # its model says that it is no temperature difference
    is_unclear: bool = False  # it may be a temperature level or a difference
    is_shifted: bool = False  # a level that a wire moved to another scale, or that is made of one
    may_be_celsius: bool = False  # a level in K less 273.15, which is a difference or a level on the wrong scale
    holds_level: bool = False  # its model says so, or what it is made of
    intake: Intake = field(default_factory=Intake)
    is_local: bool = False
    is_bare: bool = False  # physics reads it as a flag or a fraction, whatever unit the scene gives it
    column: tuple[str, Location] | None = None  # the table's column that it shows or forwards, and its heading's place
    choices: tuple[str, ...] = ()  # the names of its values, from 1
    unexposed: str = ""
    feeds_a_wire: bool = False
    solved: bool = False  # a network's or a drivetrain's equations supply it, and the port only shows the value
    # A port with no unit that forwards a scaled value: the unit that the value had, and the factor and offset since.
    scaled_from: tuple[str, tuple[float, float]] | None = None
    # Where the scene states the unit or the frame, if it does.
    unit_origin: Origin | None = None
    frame_origin: Origin | None = None

    @property
    def driven(self) -> bool:
        return bool(self.authored and (self.authored.sources or self.authored.value is not None))

    @property
    def writable(self) -> bool:
        return self.owner == "prim" or (
            self.address.direction == "in" and self.owner != "parameter" and not self.solved
        )


class PortPlan:
    def __init__(
        self, mission: Mission, models: Sequence[Interface], scripts: Scripts, found: list[Diagnostic]
    ) -> None:
        self.drafts: list[Draft] = []
        self.by_address: dict[PortAddress, Draft] = {}
        self.physics_slots: dict[tuple[str, Direction, str], int] = {}
        # The problem with each wire that lacks an end, and the names of its ports.
        self.dangling: dict[Diagnostic, frozenset[str]] = {}
        # Each problem that mending another would mend too, and that other.
        self.knock_ons: dict[Diagnostic, Diagnostic] = {}
        self.model_slots: dict[str, dict[str, int]] = {}
        self._names: dict[tuple[str, Direction], list[str]] = defaultdict(list)
        self._models = {model.program.path: model for model in models}
        self._ignored: dict[PortAddress, str] = {}
        self._found = found
        # The inputs that a refused attribute was meant for. Such a message starts with the attribute.
        unread = ((it.message.partition(" ")[0].partition("."), it) for it in found if it.code == "unknown-attribute")
        self._meant = {PortAddress(prim, "in", name.rpartition(":")[2]): it for (prim, _, name), it in unread}
        self._scripts = scripts
        self._wired_from = {source: port.wire_origin for port in mission.ports for source in port.sources}
        # What these prims offer is not known, and why has been reported.
        self.unknown = mission.unread | {program.path for program in mission.models if program.path not in self._models}
        self._add_physics(mission)
        for model in models:
            self._add_model(model)
        self._add_controls(mission)
        self.owned = {draft.address.prim for draft in self.drafts} | self._models.keys()
        for port in mission.ports:
            self._declare(port)
        for model in models:
            self._check_inputs(model)

    def names_on(self, prim: str, direction: Direction) -> list[str]:
        return self._names.get((prim, direction), [])

    def swap_on(self, prim: str) -> Origin | None:
        model = self._models.get(prim)
        return model.program.swap_origin if model else None

    def source(self, address: PortAddress) -> Draft | None:
        """A parameter gets its port only when something reads it."""
        model = self._models.get(address.prim)
        variable = model.variables.get(address.name) if model else None
        if address not in self.by_address and variable and variable.role == "parameter" and address.direction == "in":
            return self._add(address, "parameter", variable.location, variable.default or 0.0, variable.unit)
        return self.by_address.get(address)

    def add_member_outputs(self, network: Network) -> None:
        """LunCoSim's scripts and wires also know a member's output as a port of the network's root."""
        for member in network.members:
            for name in self.names_on(member, "out"):
                alias = PortAddress(network.path, "out", f"__member_{instance_name(network, member)}_{name}")
                self.by_address.setdefault(alias, self.by_address[PortAddress(member, "out", name)])

    def name_of(self, draft: Draft) -> str:
        address = draft.address
        if self.by_address[address] is not draft:
            return f"{address.prim}.{draft.owner}:{address.name}"
        shadowed = address.direction == "in" and PortAddress(address.prim, "out", address.name) in self.by_address
        return f"{address.prim}.inputs:{address.name}" if shadowed else str(address)

    def finished(self, limited: Collection[int], measured: Collection[str]) -> list[Port]:
        named = {text.rpartition("puts:")[2].rpartition("/")[2] for text in (*self._scripts.strings, *measured)}
        named |= {text.partition(".")[2] for text in named}

        def is_read(draft: Draft) -> bool:
            return bool(draft.feeds_a_wire or draft.authored or draft.slot in limited or draft.address.name in named)

        return [
            Port(
                PortInfo(
                    self.name_of(draft),
                    draft.address.direction,
                    draft.unit,
                    draft.frame,
                    draft.period,
                    declared=draft.feeds_a_wire or (draft.authored is not None and draft.owner != "parameter"),
                    carried=draft.carried,
                ),
                draft.initial,
                draft.origin,
                draft.writable,
                draft.driven,
                draft.only_zero,
                draft.owner,
                "" if draft.feeds_a_wire else self._ignored.get(draft.address, ""),
                draft.is_local and not is_read(draft),
                draft.most,
                draft.is_shifted,
                draft.unexposed,
                draft.holds_level,
                draft.choices,
                draft.intake,
                draft.may_be_celsius,
            )
            for draft in self.drafts
        ]

    def _add(
        self,
        address: PortAddress,
        owner: PortOwner,
        origin: Origin | Location,
        initial: float = 0.0,
        unit: str = "",
    ) -> Draft:
        draft = Draft(len(self.drafts), address, owner, origin, initial, unit)
        self.drafts.append(draft)
        self.by_address.setdefault(address, draft)
        self._names[address.prim, address.direction].append(address.name)
        return draft

    def _add_physics(self, mission: Mission) -> None:
        lacking = lacking_inputs(mission.mechanics) if mission.mechanics.planar else {}
        for port in (port for kind in kinds_in(mission.models) for port in kind.ports(mission)):
            prim, _, part = port.prim.partition(".")  # a part that has no prim shows its ports on its owner
            address = PortAddress(prim, port.direction, f"{part}_{port.name}" if part else port.name)
            draft = self._add(address, "physics", port.origin, port.initial, port.unit)
            draft.frame, draft.most, draft.is_bare = port.frame, port.most, not port.unit
            draft.only_zero = lacking.get((port.prim, port.name), "") if port.direction == "in" else ""
            self.physics_slots[port.prim, port.direction, port.name] = draft.slot

    def _add_controls(self, mission: Mission) -> None:
        """Those that neither physics nor a model takes are for wires and scripts to read."""
        for vehicle in mission.mechanics.vehicles:
            for address in (PortAddress(vehicle.path, "in", name) for name in vehicle.controls):
                if address not in self.by_address:
                    self._add(address, "prim", vehicle.origin).is_bare = True
            if vehicle.drives and mission.mechanics.planar:
                steer = self.by_address[PortAddress(vehicle.path, "in", "steer")]
                steer.only_zero = "steers out of the plane of this planar scene; keep it 0"
            for wheel in vehicle.wheels:
                if wheel.motor and wheel.motor.gearbox:
                    self.by_address[PortAddress(wheel.motor.gearbox, "in", "torque")].solved = True

    def _add_model(self, model: Interface) -> None:
        path, variables = model.program.path, model.variables.values()
        slots = self.model_slots[path] = {}
        for variable in variables:
            if variable.role in ("output", "local"):
                draft = self._add(
                    PortAddress(path, "out", variable.name), "model", variable.location, unit=variable.unit
                )
                draft.period, draft.is_level = model.period, variable.is_level
                draft.is_local = variable.role == "local"
                draft.column = (variable.name, variable.location) if model.program.kind == SERIES.name else None
                if variable.name in model.defaulted:
                    draft.unexposed = (
                        f"{draft.address} is an input of a network's member that the scene does not author, so it "
                        f"keeps its default; add `float inputs:{variable.name} = ...` to {path}"
                    )
                if variable.role == "output":  # on a body's prim, it hides the body's output of that name
                    self.by_address[draft.address] = draft
                slots[variable.name] = draft.slot
        for variable in variables:
            if variable.role == "input":
                address = PortAddress(path, "in", variable.name)
                shared = self.by_address.get(address)
                if shared:
                    self._check_same_unit(shared, variable.unit, variable.location)
                draft = shared or self._add(address, "model", variable.location, variable.default or 0.0, variable.unit)
                draft.is_level, draft.choices = variable.is_level, variable.choices
                draft.solved = variable.name in model.solved
                slots[variable.name] = draft.slot

    def _declare(self, port: AuthoredPort) -> None:
        address, model = port.address, self._models.get(port.address.prim)
        draft = self.source(address)
        if not draft and model and address.direction == "in" and address.name in model.settable:
            draft = self._add(address, "parameter", port.origin)
        if not draft:
            self._check_unclaimed(port, model)
            draft = self._add(address, "prim", port.origin)
        draft.authored = port
        if port.value is not None and (draft.writable or draft.owner == "parameter"):
            draft.initial = port.value
        if port.sources and not (draft.writable or draft.solved):
            kind = (
                "a parameter, which is fixed for the run" if draft.owner == "parameter" else "computed on its own prim"
            )
            self._report("bad-wire", f"{address} is {kind}, so it cannot be wired; wire an input", port.wire_origin)
        if draft.only_zero and (port.sources or port.value):
            self._report(
                "out-of-plane", f"{address} {draft.only_zero}", port.wire_origin if port.sources else port.origin
            )
        if port.unit:
            if is_difference(port.unit) and not draft.is_level:  # the scene may say what the model left unsaid
                draft.unit = as_difference(draft.unit)
            self._check_same_unit(draft, port.unit, port.unit_origin)
            draft.unit, draft.unit_origin = draft.unit or port.unit, port.unit_origin
        if port.frame and draft.frame not in ("", port.frame):
            message = f"{address} is in the {draft.frame} frame, not the {port.frame} frame; remove the frame"
            self._report("frame-mismatch", message, port.frame_origin)
        elif port.frame:
            draft.frame, draft.frame_origin = port.frame, port.frame_origin

    def _check_unclaimed(self, port: AuthoredPort, model: Interface | None) -> None:
        """No model or body has this port. That is fine so long as it passes a value on."""
        address = port.address
        if address.prim in self.unknown:
            return
        is_read = address in self._wired_from
        has_value = bool(port.sources) or port.value is not None
        # With no value of its own, a port that scripts only read would be a false zero.
        needs_writer = not has_value and (is_read or address.direction == "out")
        scripted = not model and address.name in (self._scripts.written if needs_writer else self._scripts.strings)
        is_owned, swap = address.prim in self.owned, self.swap_on(address.prim)
        fix = advice(address.name, self._offered(address, model), "remove it") if is_owned else "remove it"
        if model and address.direction == "in" and address.name in model.fixed:
            self._report("bad-value", model.fixed[address.name], port.origin)
        elif model and address.direction == "in" and address.name in model.defaulted:
            message = f"{address} is declared with no wire or value; give it one, or remove it to keep the default"
            self._report("unconnected-input", message, port.wire_origin)
        elif scripted:
            return
        elif address.direction == "in" and (model or (is_owned and not is_read)):
            if model:
                message = f"{address} is neither an input nor a parameter of {model.name}; {fix}"
            else:
                message = f"{address} is not a port of this prim, and nothing reads it; {fix}"
            code = "missing-port" if port.sources and not model else "unknown-input"
            self._report(code, message, strongest(port.wire_origin if port.sources else port.origin, swap))
            if model and (meant := nearest(address.name, self._offered(address, model))):
                self._meant[PortAddress(address.prim, "in", meant)] = self._found[-1]
            if port.sources:
                self._ignored[address] = message
                self.dangling[self._found[-1]] = frozenset({address.name, str(address)})
        elif address.direction == "out" and not port.sources and (is_owned or (is_read and not has_value)):
            cause = strongest(port.origin, swap if is_owned else self._wired_from[address])
            self._report("missing-port", f"{address} is declared, but nothing computes it; {fix}", cause)
        elif is_read and not has_value:
            message = f"{address} feeds a wire, but has no wire or value of its own; give it one"
            self._report("unconnected-input", message, port.wire_origin)

    def _offered(self, address: PortAddress, model: Interface | None) -> Iterable[str]:
        yield from self.names_on(address.prim, address.direction)
        if model and address.direction == "in":
            yield from (name for name, item in model.variables.items() if item.role == "parameter")

    def _check_inputs(self, model: Interface) -> None:
        for variable in model.variables.values():
            if variable.role != "input" or variable.default is not None or model.program.path in self.unknown:
                continue
            draft = self.by_address[PortAddress(model.program.path, "in", variable.name)]
            if not draft.driven and draft.owner == "model":
                message = f"{draft.address} has no wire, value or default; connect it, or author inputs:{variable.name}"
                origin = draft.authored.wire_origin if draft.authored else model.program.origin
                self._report("unconnected-input", message, strongest(origin, model.program.swap_origin))
                if cause := self._meant.get(draft.address):
                    self.knock_ons[self._found[-1]] = cause
                    self.dangling.pop(cause, None)  # a run could not do without this wire

    def _check_same_unit(self, draft: Draft, unit: str, stated_at: Origin | Location) -> None:
        own = level_of(draft.unit)
        is_same = unit in (own, own.partition("=")[0]) or same_unit(unit, draft.unit)
        if not is_same or (draft.is_level and is_difference(unit)):
            self._report(
                "unit-mismatch", f"{draft.address} is in {draft.unit}, not {unit}; use its own unit", stated_at
            )

    def _report(self, code: str, message: str, place: Origin | Location) -> None:
        self._found.append(error(code, message, locate(place)))

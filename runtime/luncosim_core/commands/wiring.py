"""Queries about a run's ports and wires. LunCoSim's keys are kept where they have a meaning here."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from luncosim_core.commands.base import Command, Target
from luncosim_core.diagnostics import Diagnostic
from luncosim_core.readings import NodeKind

PortOwner = Literal["physics", "model", "parameter", "prim"]
WireState = Literal["bound", "waiting", "unresolved", "terminal"]


class Named(Struct, frozen=True):
    api_id: int
    name: str
    path: str


class EntityRow(Named, frozen=True):
    type: NodeKind
    usd_type: str


class Entities(Struct, frozen=True):
    entities: list[EntityRow]
    count: int


class PortRow(Struct, frozen=True):
    name: str
    port: str  # as records and measures name it
    direction: Literal["in", "out", "In", "Out"]
    value: float | None  # None if it is not finite
    unit: str
    frame: str
    owner: PortOwner
    # Both are None where no model or body supplies the value.
    period_secs: float | None
    age_secs: float | None
    overridden: bool


class EntityPorts(Named, frozen=True):
    ports: list[PortRow]


class PortListing(Struct, frozen=True, omit_defaults=True):
    ports: list[PortRow] | None = None
    entities: list[EntityPorts] | None = None


class WireEnd(Struct, frozen=True):
    port: str
    path: str
    api_id: int | None  # None if the prim is not on the stage


class WireBinding(Struct, frozen=True):
    source: WireEnd
    sink: WireEnd
    factor: float
    offset: float
    state: WireState
    reason: str
    overridden: bool


class Override(WireEnd, frozen=True):
    value: float


class Bindings(Struct, frozen=True):
    wires: list[WireBinding]
    overrides: list[Override]


class CosimEntity(Named, frozen=True, omit_defaults=True):
    """A model or a body. It lacks the keys of whichever it is not."""

    has_simcomponent: bool
    inputs: dict[str, float | None]
    outputs: dict[str, float | None]
    y: float | None = None
    yaw: float | None = None
    vy: float | None = None
    model: str | None = None
    modelica_var_count: int | None = None
    modelica_current_time: float | None = None
    modelica_communication_period_secs: float | None = None
    modelica_next_communication_time: float | None = None
    modelica_error: str | None = None


class CausalParticipant(Struct, frozen=True):
    entity: int
    name: str
    usd_path: str


class Synchronization(Struct, frozen=True):
    active_participants: int
    worst_lag_secs: float  # the age of the oldest model sample
    worst_entity: int | None
    worst_path: str | None
    causal_participant_count: int
    causal_participants: list[CausalParticipant]  # the models that reach physics through wires
    causal_sink_count: int  # the wired inputs of physics


class Cosim(Struct, frozen=True):
    entities: list[CosimEntity]
    synchronization: Synchronization


class BrokenWire(Struct, frozen=True):
    port: str
    global_id: int
    path: str
    source: WireEnd
    reason: str


class LoopRow(Struct, frozen=True):
    global_id: int
    path: str
    members: list[str]
    detail: str
    delay_secs: float
    force_producing: bool
    intended: bool


class RuntimeFault(Struct, frozen=True):
    kind: str
    subject: str  # a prim's path
    global_id: int | None
    detail: str


class BrokenConnections(Struct, frozen=True):
    broken_count: int
    algebraic_loop_count: int
    fault_count: int
    broken: list[BrokenWire]
    algebraic_loops: list[LoopRow]
    runtime_fault: RuntimeFault | None


class Readiness(Struct, frozen=True):
    ready: bool
    faulted: bool
    fault: RuntimeFault | None
    pending_count: int
    pending: list[str]  # what loading is busy with
    refusal: list[Diagnostic]


class Cause(Struct, frozen=True):
    api_id: int
    path: str
    port: PortRow
    feeds: int | None  # the place in the trace of the port that it affects; None for the first
    through: str  # the model, network or body between the two; empty for a wire
    delay_secs: float  # from here to the first port, with the time for which samples are held
    repeated: bool  # it is earlier in the trace too, and is followed only there


class Trace(Struct, frozen=True):
    causes: list[Cause]
    truncated: bool


class ListEntities(Command[Entities], frozen=True):
    """Every prim, with its id."""


class ListPorts(Command[PortListing], frozen=True):
    """The ports of one prim, or of every prim that has any."""

    api_id: Target | None = None


class ReadPorts(Command[EntityPorts], frozen=True):
    """A prim's ports, each with its value, unit, frame, owner, period and sample age."""

    api_id: Target


class BindingStatus(Command[Bindings], frozen=True):
    """Each wire's state with its reason, and the overrides. With a prim, only those that touch it."""

    api_id: Target | None = None


class CosimStatus(Command[Cosim], frozen=True):
    """Each model and body with its ports and its sample times."""


class GetBrokenConnections(Command[BrokenConnections], frozen=True):
    """The wires that deliver nothing, the loops that run with a delay, and the fault."""


class GetReadiness(Command[Readiness], frozen=True):
    """Whether the run has loaded and has no fault. It answers in every state."""


class CausalTrace(Command[Trace], frozen=True):
    """What can affect a port through wires, models and bodies, nearest first."""

    api_id: Target
    name: str
    limit: Annotated[int, Meta(ge=1, le=10_000)] = 200  # ports

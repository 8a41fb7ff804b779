"""The handlers that show a run's entities, ports and wires. Scripts use them too, so none reads the wall clock."""

from collections.abc import Iterator

from msgspec.structs import replace

from luncosim_core import commands
from luncosim_core.commands.graph import GetUpsets, OverridesAndFault
from luncosim_runtime.control.readers.snapshot import WiringSnapshot, finite
from luncosim_runtime.control.session import Session
from luncosim_runtime.control.table import handles
from luncosim_runtime.preflight.loops import all_loops, unintended_loops
from luncosim_runtime.run.description import describe
from luncosim_runtime.run.run import Run
from luncosim_runtime.scene.mission import Entity


def _named(entity: Entity) -> tuple[int, str, str]:
    """A prim's name is its path, as it is for a script's `name` and `find`."""
    return entity.id, entity.path, entity.path


@handles
def _list_entities(session: Session, command: commands.ListEntities) -> commands.Entities:
    setup = session.run.setup
    kinds = {node.path: node.kind for node in describe(setup).nodes}
    kinds |= {joint.path: "joint" for joint in setup.assembly.mission.mechanics.joints if joint.path not in kinds}
    entities = setup.assembly.mission.entities.values()
    rows = [commands.EntityRow(*_named(entity), kinds.get(entity.path, "prim"), entity.type) for entity in entities]
    return commands.Entities(rows, len(rows))


@handles
def _list_ports(session: Session, command: commands.ListPorts) -> commands.PortListing:
    now = WiringSnapshot(session.run)
    if command.api_id is not None:
        return commands.PortListing(ports=now.rows(session.entity(command.api_id).path))
    entities = session.run.setup.assembly.mission.entities.values()
    listed = [commands.EntityPorts(*_named(entity), rows) for entity in entities if (rows := now.rows(entity.path))]
    return commands.PortListing(entities=listed)


@handles
def _read_ports(session: Session, command: commands.ReadPorts) -> commands.EntityPorts:
    entity = session.entity(command.api_id)
    # LunCoSim capitalises directions in this reply alone.
    rows = [replace(row, direction=row.direction.title()) for row in WiringSnapshot(session.run).rows(entity.path)]
    return commands.EntityPorts(*_named(entity), rows)


@handles
def _binding_status(session: Session, command: commands.BindingStatus) -> commands.Bindings:
    now, table = WiringSnapshot(session.run), session.run.simulation.table
    only = None if command.api_id is None else session.entity(command.api_id).path
    held = ((port.info, table.cells[slot]) for slot, port in enumerate(table.ports) if table.is_overridden(slot))
    ends = ((now.end(info.name), value) for info, value in held if only in (None, info.prim))
    return commands.Bindings(
        [wire for wire in now.bindings() if only in (None, wire.source.path, wire.sink.path)],
        [commands.Override(end.port, end.path, end.api_id, value) for end, value in ends],
    )


@handles
def _get_upsets(session: Session, command: GetUpsets) -> OverridesAndFault:
    return session.mode.overrides_and_fault()


@handles
def _causal_trace(session: Session, command: commands.CausalTrace) -> commands.Trace:
    slot = session.run.simulation.table.to_read(session.entity(command.api_id).path, command.name)
    return WiringSnapshot(session.run).trace(slot, command.limit)


@handles
def _cosim_status(session: Session, command: commands.CosimStatus) -> commands.Cosim:
    run = session.run
    flow, entities = run.setup.assembly.flow, run.setup.assembly.mission.entities
    models = [stepper for stepper in flow.steppers if not stepper.is_physics]
    lags = {model.path: lag for model in models if (lag := run.clock.tick % model.period)}
    worst = max(lags, key=lags.__getitem__, default=None)
    causal = [commands.CausalParticipant(*_named(entities[model.path])) for model in flow.feeding_physics()]
    synchronization = commands.Synchronization(
        active_participants=len(models),
        worst_lag_secs=run.clock.time_of(max(lags.values(), default=0)),
        worst_entity=entities[worst].id if worst else None,
        worst_path=worst,
        causal_participant_count=len(causal),
        causal_participants=causal,
        causal_sink_count=sum(slot in flow.sources for slot in run.setup.assembly.physics_slots.values()),
    )
    return commands.Cosim(list(_cosim_entities(run)), synchronization)


def _cosim_entities(run: Run) -> Iterator[commands.CosimEntity]:
    assembly, now, clock, cells = run.setup.assembly, WiringSnapshot(run), run.clock, run.simulation.table.cells
    models = {each.program.path: each for placed in assembly.models for each in placed.model.interfaces}
    bodies = {body.path for body in assembly.mission.mechanics.bodies}
    for path, entity in assembly.mission.entities.items():
        if path not in models and path not in bodies:
            continue
        rows = now.rows(path)
        inputs, outputs = ({row.name: row.value for row in rows if row.direction == way} for way in ("in", "out"))
        status = commands.CosimEntity(*_named(entity), path in models, inputs, outputs)
        if path in bodies:
            slots = (assembly.physics_slots[path, "out", name] for name in ("position_y", "yaw", "velocity_y"))
            y, yaw, vy = (finite(cells[slot]) for slot in slots)
            status = replace(status, y=y, yaw=yaw, vy=vy)
        if model := models.get(path):
            sampled = clock.tick - clock.tick % model.period
            status = replace(
                status,
                model=model.name,
                modelica_var_count=len(model.variables),
                modelica_current_time=clock.time_of(sampled),
                modelica_communication_period_secs=clock.time_of(model.period),
                modelica_next_communication_time=clock.time_of(sampled + model.period),
                modelica_error=run.fault.message if run.fault and run.faulted == path else None,
            )
        yield status


@handles
def _get_broken_connections(session: Session, command: commands.GetBrokenConnections) -> commands.BrokenConnections:
    run = session.run
    mission, flow = run.setup.assembly.mission, run.setup.assembly.flow
    broken = [
        commands.BrokenWire(
            wire.sink.port, mission.entities[wire.sink.path].id, wire.sink.path, wire.source, wire.reason
        )
        for wire in WiringSnapshot(run).bindings()
        if wire.state == "unresolved"
    ]
    unintended = {member for loop in unintended_loops(flow, mission) for member in loop.members}
    loops = [
        commands.LoopRow(
            global_id=mission.entities[loop.members[0].path].id,
            path=loop.members[0].path,
            members=[member.path for member in loop.members],
            detail=loop.describe(mission.tick_s),
            delay_secs=run.clock.time_of(loop.ticks),
            force_producing=any(member.is_physics for member in loop.members),
            intended=unintended.isdisjoint(loop.members),
        )
        for loop in all_loops(flow)
    ]
    fault = _fault(run)
    return commands.BrokenConnections(len(broken), len(loops), int(fault is not None), broken, loops, fault)


@handles
def _get_readiness(session: Session, command: commands.GetReadiness) -> commands.Readiness:
    fault = _fault(session.loaded) if session.loaded else None
    pending = [session.progress] if session.state == "loading" else []
    ready = session.loaded is not None and fault is None
    problems = session.status().diagnostics if session.state == "refused" else []
    return commands.Readiness(ready, fault is not None, fault, len(pending), pending, problems)


def _fault(run: Run) -> commands.RuntimeFault | None:
    if not run.fault:
        return None
    entity = run.simulation.world.entity(run.faulted)
    return commands.RuntimeFault(run.fault.code, run.faulted, entity.id if entity else None, run.fault.message)

"""The handlers for the sky and the radio links."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from luncosim_core import commands
from luncosim_core.commands import CommandError
from luncosim_runtime.control.session import Session
from luncosim_runtime.control.table import Change, handles
from luncosim_runtime.environment.participant import Environment
from luncosim_runtime.environment.ports import LIGHT_PORTS
from luncosim_runtime.environment.sky import NAMES, Sky
from luncosim_runtime.scene.surroundings import RADII, Anchor, Libration, Radio, Surroundings

_LIGHT_SPEED = 299_792_458.0


@handles
def _links(session: Session, command: commands.Links) -> commands.LinkGraph:
    environment = _environment(session)
    return _graph(session, _found(session).radios, environment.links.up if environment else {})


@handles
def _wifi_links(session: Session, command: commands.WifiLinks) -> commands.LinkGraph:
    paths = environment.wifi.paths() if (environment := _environment(session)) else ()
    return _graph(session, _found(session).wifi, {path.ends: path.length for path in paths if path.is_up})


@handles
def _set_link_cadence(session: Session, command: commands.SetLinkCadence) -> Change:
    environment = _environment(session)
    return lambda: environment.sweep_every(command.interval_s) if environment else None


@handles
def _body_position(session: Session, command: commands.BodyPosition) -> commands.Globe:
    if command.body not in RADII:
        return commands.Globe(False)
    return commands.Globe(True, _sky(session).centre(command.body), RADII[command.body])


@handles
def _solar_pose(session: Session, command: commands.SolarPose) -> commands.SkyPlace:
    path, environment = session.entity(command.entity).path, _environment(session)
    if not (environment and (placement := (spot := environment.spot_of(path)).placement)):
        return commands.SkyPlace(False)
    point = spot.in_sky(spot.position())
    if isinstance(placement, Anchor):
        return commands.SkyPlace(True, "surface", placement.body, point, environment.sky.frame(spot.place).axes[1])
    if isinstance(placement, Libration):
        return commands.SkyPlace(True, "libration", placement.secondary, point)
    return commands.SkyPlace(True, "orbit", placement.body, point)


@handles
def _occultation(session: Session, command: commands.Occultation) -> commands.Eclipse:
    sky, ends = _sky(session), (command.origin, command.target)
    # A line to a body's centre is not hidden by that body.
    radii = {body: radius for body, radius in RADII.items() if sky.centre(body) not in ends}
    body = sky.hidden_by(*ends, radii)
    return commands.Eclipse(body is not None, NAMES[body] if body else None)


@handles
def _set_environment_light(session: Session, command: commands.SetEnvironmentLight) -> Change:
    table, found = session.run.simulation.table, _found(session)
    angles = command.sun_yaw, None if command.sun_pitch is None else -command.sun_pitch
    given = {name: angle for name, angle in zip(LIGHT_PORTS, angles, strict=True) if angle is not None}
    if given and found.probes and not found.light:
        raise CommandError("the scene has no Sun light to turn; add a DistantLight", CommandError.WRONG_STATE)
    writes = {table.to_write(found.light.path, name): angle for name, angle in given.items()} if found.light else {}
    for slot, angle in writes.items():
        table.check(slot, angle)

    def apply() -> None:
        for slot, angle in writes.items():
            table.set(slot, angle)

    return apply


def _environment(session: Session) -> Environment | None:
    return session.run.simulation.world.environment


def _found(session: Session) -> Surroundings:
    return session.run.setup.assembly.mission.surroundings


def _sky(session: Session) -> Sky:
    return Sky(_found(session), session.run.clock)


def _graph(session: Session, radios: Sequence[Radio], up: Mapping[tuple[int, int], float]) -> commands.LinkGraph:
    entities = session.run.simulation.world.entities
    nodes = [commands.LinkNode(entities[radio.path].id, radio.path, radio.role) for radio in radios]
    edges = [commands.LinkEdge(nodes[a].id, nodes[b].id, span, span / _LIGHT_SPEED) for (a, b), span in up.items()]
    peers: dict[str, list[int]] = {str(node.id): [] for node in nodes}
    for edge in edges:
        peers[str(edge.a)].append(edge.b)
        peers[str(edge.b)].append(edge.a)
    groups, owners = defaultdict(list), defaultdict(list)
    for node in nodes:
        if node.role:
            groups[node.role].append(node.id)
        path = node.name
        while path := path.rpartition("/")[0]:
            owners[str(entities[path].id)].append(node.id)
    return commands.LinkGraph(nodes, edges, peers, dict(groups), dict(owners))

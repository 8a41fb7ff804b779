"""What does not change during a run, as clients and records are told it."""

from luncosim_core.readings import Description, LinkInfo, NetworkInfo, NodeInfo, NodeKind
from luncosim_runtime.run.setup import Setup
from luncosim_runtime.scene.mission import Network


def describe(setup: Setup) -> Description:
    assembly, mission = setup.assembly, setup.assembly.mission
    mechanics = mission.mechanics
    kinds: dict[str, NodeKind] = {port.info.prim: "prim" for port in assembly.ports if port.info.declared}
    kinds |= {joint.path: "joint" for joint in mechanics.joints if joint.path in kinds}
    kinds |= {mount.path: "sensor" if mount.kind == "ray" else "actuator" for mount in mechanics.mounts}
    kinds |= {program.path: "script" if program.is_script else "model" for program in mission.programs}
    kinds |= {event.path: "event" for event in mission.events}
    kinds |= dict.fromkeys(mechanics.carriers, "body")
    nodes = [NodeInfo(path, kinds[path]) for path in mission.entities if path in kinds]
    ports = [port.info for port in assembly.ports]
    faults = [diagnostic.message for diagnostic in assembly.diagnostics if diagnostic.code == "missing-port"]
    networks = [_network(network, faults) for network in mission.networks]
    scene, wires = str(mission.scene), list(assembly.wire_infos)
    return Description(
        setup.name, scene, mission.tick_s, setup.until, nodes, ports, wires, networks, epoch_jd=setup.epoch_jd
    )


def _network(network: Network, faults: list[str]) -> NetworkInfo:
    links = []
    for ends in {frozenset(connection.ends): connection.ends for connection in network.connections}.values():
        lacks = tuple(f"{path} has no connector {name} " for path, name in ends)
        first, second = map(".".join, ends)
        links.append(LinkInfo(first, second, next((fault for fault in faults if fault.startswith(lacks)), "")))
    return NetworkInfo(network.path, list(network.members), links)

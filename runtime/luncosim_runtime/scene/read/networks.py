"""Reads collections: of Modelica programs with their `connectors:` wiring, or of force actuators."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from pxr import Sdf, Usd, UsdShade

from luncosim_core.diagnostics import advice, warning
from luncosim_runtime.scene.allocators import Allocator
from luncosim_runtime.scene.mission import AuthoredPort, Connection, Network, ProgramPrim
from luncosim_runtime.scene.origin import Origin
from luncosim_runtime.scene.read.prims import Prim, Reading
from luncosim_runtime.scene.read.programs import connections_of, read_period, read_sampled, read_tolerance, wire_origin

_SCHEMA = "CollectionAPI:components"
_INCLUDES = "collection:components:includes"
_CONNECTORS = "connectors:"
_ACTUATOR = "LunCoForceActuatorAPI"
_COMMAND = "lunco:forceActuator:commandOutput"
_MOTOR = "LunCoMotorAPI"


class Networks:
    def __init__(self, reading: Reading, programs: Sequence[ProgramPrim]) -> None:
        self.allocators: list[Allocator] = []
        self._reading = reading
        self._programs: Mapping[str, ProgramPrim] = {program.path: program for program in programs}
        self._models_below: dict[Sdf.Path, list[str]] = defaultdict(list)  # by each ancestor, and by the model itself
        for path in (program.path for program in programs if not program.is_script):
            for top in (Sdf.Path.absoluteRootPath, *Sdf.Path(path).GetPrefixes()):
                self._models_below[top].append(path)
        self._roots: dict[str, str] = {}  # by member
        self.left_out: set[str] = set()
        self.all = reading.each(reading.prims, self._read)
        whole = {member for network in self.all for member in network.members} | self.left_out
        whole |= {member for allocator in self.allocators for member in allocator.actuators.values()}
        reading.unread |= self._roots.keys() - whole
        reading.each((prim for prim in reading.prims if prim.path not in self._roots), self._check_stray)

    def keeps(self, port: AuthoredPort) -> bool:
        """What is left out takes its ports with it, and its root's outputs that name it."""
        prim, direction = port.address.prim, port.address.direction
        if prim in self.left_out:
            its = self._reading.by_path[prim]
            return its.body == prim or (_MOTOR in its.schemas and port.address.name == "demand")
        if direction == "in" and self._only_draws(self._reading.by_path[prim], port.address.name):
            return False
        lost = (source.prim for source in port.sources if source.prim in self.left_out)
        return direction == "in" or all(self._roots.get(member) != prim for member in lost)

    def _only_draws(self, prim: Prim, name: str) -> bool:
        """An actuator may be the shape that draws its own flame, with a wire to an input of its material."""
        if name == "force_command" or prim.body == prim.path or not self._is_actuator(prim):
            return False
        material, _ = UsdShade.MaterialBindingAPI(prim.usd).ComputeBoundMaterial()
        return bool(material) and any(part.HasAttribute(f"inputs:{name}") for part in Usd.PrimRange(material.GetPrim()))

    def _read(self, root: Prim) -> Network | None:
        if _SCHEMA not in root.schemas:
            return None
        members = self._members(root)
        if members and all(map(self._is_actuator, members)):
            self.allocators.append(_allocator(root, members))
            return None
        for member in members:
            self._check_member(member, root)
        connections = [connection for member in members for connection in self._connections(member, root)]
        connected = {prim for connection in connections for prim, _ in connection.ends}
        for member in members:
            if member.path not in connected:
                self._leave_out(member)
        kept = tuple(member.path for member in members if member.path not in self.left_out)
        period_s, period_origin = read_period(root)
        origin = root.origin(_INCLUDES)
        sampled = any([read_sampled(root), *(self._programs[member].sampled for member in kept)])
        network = Network(
            root.path, kept, tuple(connections), period_s, read_tolerance(root), origin, period_origin, sampled
        )
        return network if kept else None

    def _members(self, root: Prim) -> list[Prim]:
        known = self._reading.by_path
        collection = Usd.CollectionAPI(root.usd, "components")
        # A component is taken out of a network by switching its prim off.
        listed = [str(path) for path in root.paths(_INCLUDES, collection.GetIncludesRel().GetTargets)]
        for path in listed:
            if path not in known and not root.usd.GetStage().GetPrimAtPath(path):
                fix = advice(path, known, "name a prim that is on the stage")
                raise root.refusal(_INCLUDES, f"names {path}, which does not exist; {fix}", "missing-prim")
        root.ask_collection("components")
        query = collection.ComputeMembershipQuery()
        explicit = collection.GetExpansionRuleAttr().Get() == "explicitOnly"
        below = [] if explicit else self._models_under(query.GetAsPathExpansionRuleMap())
        if not explicit:
            # Among programs, an actuator is a member only if it is listed.
            has_programs = any(query.IsPathIncluded(path) for path in below)
            candidates = listed if has_programs else known
            below += [path for path in candidates if path in known and _ACTUATOR in known[path].schemas]
        paths = dict.fromkeys(path for path in (*listed, *below) if path in known and query.IsPathIncluded(path))
        wanted = set(below)
        members = [known[path] for path in paths if explicit or path in wanted or path in self._reading.unread]
        taken = [member for member in members if self._roots.setdefault(member.path, root.path) != root.path]
        for member in taken:
            raise root.refusal(_INCLUDES, f"names {member.path}, which {self._roots[member.path]} has; keep it in one")
        return members

    def _models_under(self, tops: Iterable[Sdf.Path]) -> list[str]:
        """In stage order. Asking each collection about every model would cost networks times models."""
        found = {path for top in tops for path in self._models_below.get(top, ())}
        return sorted(found, key=lambda path: self._reading.by_path[path].id)

    def _is_actuator(self, member: Prim) -> bool:
        return _ACTUATOR in member.schemas and member.path not in self._programs

    def _check_member(self, member: Prim, root: Prim) -> None:
        program = self._programs.get(member.path)
        if self._is_actuator(member):
            message = f"mixes the actuator {member.path} with other prims; give the actuators a collection of their own"
            raise root.refusal(_INCLUDES, message, "bad-network")
        if not program or not program.has_connectors:
            raise root.refusal(_INCLUDES, f"names {member.path}, which runs no .mo file; remove it", "bad-network")

    def _connections(self, member: Prim, root: Prim) -> list[Connection]:
        found = []
        for name, (origin, targets) in self._reading.once(_connectors)(member).items():
            for target in targets:
                other = str(target.GetPrimPath())
                code, problem = "", ""
                if other in self._reading.unread:  # why has been reported
                    continue
                if other not in self._reading.by_path:
                    fix = advice(other, self._roots.keys() - {member.path}, "add it, or remove the connection")
                    code, problem = "missing-prim", f"which is not on the stage; {fix}"
                elif not target.IsPropertyPath() or not target.name.startswith(_CONNECTORS):
                    code, problem = "missing-port", "which is not a connector; write </Prim.connectors:name>"
                elif self._roots.get(other) != root.path:
                    code, problem = "bad-network", f"which is not a member of {root.path}; add it to the collection"
                if code:
                    raise member.refusal(_CONNECTORS + name, f"is connected to {target}, {problem}", code, origin)
                found.append(Connection(((member.path, name), (other, target.name.removeprefix(_CONNECTORS))), origin))
        return found

    def _check_stray(self, prim: Prim) -> None:
        names = [_CONNECTORS + name for name in prim.names_in(_CONNECTORS)]
        fix = "add it to a prim's collection:components"
        for name in names:
            if (attribute := prim.usd.GetAttribute(name)) and connections_of(prim, attribute):
                raise prim.refusal(
                    name, f"is connected, but in no network; {fix}", "bad-network", wire_origin(prim, name)
                )
        if prim.path in self._programs:
            self._leave_out(prim)

    def _leave_out(self, prim: Prim) -> None:
        """Only parts that are made to be optional. Preflight refuses any other's unconnected pins."""
        names = prim.names_in(_CONNECTORS)
        if not names or len(open_pins(prim)) < len(names):
            return
        if _MOTOR in prim.schemas:  # it turns its wheel all the same, or gives no torque if its model asks for a bus
            self.left_out.add(prim.path)
        elif prim.is_luncosims():
            self.left_out.add(prim.path)
            message = f"{prim.path} is not simulated, as none of its connectors is connected in a network; connect one"
            self._reading.diagnostics.append(warning("not-simulated", message, prim.origin().locate()))


def open_pins(prim: Prim) -> list[tuple[str, str]]:
    """Those that `.connect = None` leaves open on purpose. LunCoSim's parts have pins that are optional."""
    attributes = {name: prim.usd.GetAttribute(_CONNECTORS + name) for name in prim.names_in(_CONNECTORS)}
    is_open = {name: it and it.HasAuthoredConnections() and not it.GetConnections() for name, it in attributes.items()}
    return [(prim.path, name) for name in attributes if is_open[name] or prim.is_luncosims()]


def _connectors(member: Prim) -> dict[str, tuple[Origin, list[Any]]]:
    """Where each is connected, and to what."""
    found = {}
    for name in member.names_in(_CONNECTORS):
        attribute = member.usd.GetAttribute(_CONNECTORS + name)
        if not attribute:
            raise member.refusal(_CONNECTORS + name, "is a relationship; write `token connectors:p.connect = <...>`")
        found[name] = wire_origin(member, _CONNECTORS + name), connections_of(member, attribute)
    return found


def _allocator(root: Prim, members: Sequence[Prim]) -> Allocator:
    period_s, period_origin = read_period(root)
    if period_s is not None:
        message = "allocates thrust on every tick, so it takes no communication period; remove it"
        raise root.refusal("", message, "bad-period", period_origin)
    actuators: dict[str, str] = {}
    for member in members:
        name = member.text(_COMMAND)
        if not name.isidentifier():
            raise member.refusal(_COMMAND, f"is {name!r}; name the output of {root.path} that commands it")
        if actuators.setdefault(name, member.path) != member.path:
            raise member.refusal(_COMMAND, f"is {name}, as on {actuators[name]}; give each actuator its own")
        if member.body != members[0].body:
            message = f"names {members[0].path} and {member.path}, which push different bodies; keep to one body"
            raise root.refusal(_INCLUDES, message, "bad-network")
    if not members[0].body:
        raise root.refusal(_INCLUDES, "names actuators that have no body; put them under one", "bad-network")
    return Allocator(root.path, members[0].body, actuators, root.origin(_INCLUDES))

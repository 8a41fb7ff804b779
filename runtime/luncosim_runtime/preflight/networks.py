"""Writes a network as one Modelica model. Every line of it remembers the opinion that it came from.

A member keeps its ports on its own prim. An input that the scene or a script may set becomes an input of the whole
model, and one that another member feeds becomes an equation, so that it adds no delay.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msgspec import Struct

from luncosim_core.diagnostics import Diagnostic, FaultError, Location, advice, error
from luncosim_runtime.modelica.declarations import Outline
from luncosim_runtime.modelica.model import literal
from luncosim_runtime.scene.mission import AuthoredPort, Network, PortAddress, ProgramPrim
from luncosim_runtime.scene.origin import Origin

_RESERVED = frozenset(
    """algorithm and annotation block break class connect connector constant constrainedby der discrete each else elseif
    elsewhen encapsulated end enumeration equation expandable extends external false final flow for function if import
    impure in initial inner input loop model not operator or outer output package parameter partial protected public
    pure record redeclare replaceable return stream then time true type when while within Real Integer Boolean String
    """.split()  # noqa: SIM905
)


class Member(Struct, frozen=True):
    program: ProgramPrim
    outline: Outline
    inputs: Mapping[str, AuthoredPort]


@dataclass
class Generated:
    network: Network
    name: str
    instances: dict[str, str] = field(default_factory=dict)  # by member
    origins: dict[str, Origin] = field(default_factory=dict)  # by member
    lines: list[tuple[str, Origin]] = field(default_factory=list)
    # Each is a member's input, and the name of what supplies it: an input of the whole model, or a scaled equation.
    exposed: dict[PortAddress, str] = field(default_factory=dict)
    solved: dict[PortAddress, str] = field(default_factory=dict)

    @property
    def text(self) -> str:
        return "".join(f"{line}\n" for line, _ in self.lines)

    @property
    def file(self) -> Path:
        return Path(f"{self.name}.mo")

    def relocate(self, at: Location) -> Location:
        """A place in the generated text becomes the opinion behind it."""
        if at.file != str(self.file):
            return at
        return self.lines[min(max(at.line, 1), len(self.lines)) - 1][1].locate()

    def blame(self, fault: FaultError) -> FaultError:
        """The same fault, with the member's prim where it names one of this network's variables."""
        if fault.participant != self.network.path:
            return fault
        instance, _, variable = fault.variable.partition(".")
        member = next((path for path, name in self.instances.items() if name == instance), None)
        prim, variable = (member, variable) if member else (fault.participant, fault.variable)
        if member and fault.kind == "solver" and self._is_joined(member, variable):
            # A connector's class is no place to look: the values that the scene gives the members are.
            message = (
                f"no value of {variable} balances the network {self.network.path}; look for a load that is more than "
                "its source can supply, or for members that contradict each other"
            )
            return FaultError(fault.kind, member, message, self.origins[member].locate(), variable)
        return FaultError(fault.kind, prim, fault.message, self.relocate(fault.at), variable)

    def _is_joined(self, member: str, variable: str) -> bool:
        connector = re.split(r"[.\[]", variable)[0]
        return any((member, connector) in connection.ends for connection in self.network.connections)


def escape(path: str) -> str:
    """LunCoSim's spelling of a prim path as a Modelica name."""
    name = re.sub(r"[^A-Za-z0-9]", lambda it: "__" if it[0] == "_" else f"_x{ord(it[0]):x}_", path.removeprefix("/"))
    return f"{name}_" if name in _RESERVED else name


def instance_name(network: Network, member: str) -> str:
    return escape(member.removeprefix(f"{network.path}/"))


def generate(network: Network, members: Mapping[str, Member], found: list[Diagnostic]) -> Generated:
    made = Generated(network, f"{escape(network.path)}_System")
    # Modelica would take an instance for the class or package that shares its name.
    taken = {member.outline.class_name.partition(".")[0] for member in members.values()}
    for path in members:
        name = instance_name(network, path)
        made.instances[path] = f"{name}_" if name in taken else name
    made.lines.append((f'model {made.name} "The network {network.path}"', network.origin))
    connected = {end for connection in network.connections for end in connection.ends}
    for path, member in members.items():
        made.origins[path] = member.program.origin
        modifiers = _modifiers(made, member, members, connected, found)
        opening = f"  {member.outline.class_name} {made.instances[path]}{'(' if modifiers else ';'}"
        made.lines.append((opening, member.program.origin))
        for number, (text, origin) in enumerate(modifiers, 1):
            made.lines.append((f"    {text}{');' if number == len(modifiers) else ','}", origin))
    made.lines.append(("equation", network.origin))
    for connection in {frozenset(item.ends): item for item in network.connections}.values():
        for path, name in connection.ends:
            outline = members[path].outline
            if outline.declarations and name not in outline.declarations:
                fix = advice(name, outline.declarations, "name one that it declares")
                message = f"{path} has no connector {name} in {outline.class_name}; {fix}"
                found.append(error("missing-port", message, connection.origin.locate()))
        ends = ", ".join(f"{made.instances[path]}.{name}" for path, name in connection.ends)
        made.lines.append((f"  connect({ends});", connection.origin))
    made.lines.append((f"end {made.name};", network.origin))
    return made


def _modifiers(
    made: Generated,
    member: Member,
    members: Mapping[str, Member],
    connected: set[tuple[str, str]],
    found: list[Diagnostic],
) -> Sequence[tuple[str, Origin]]:
    """Also declares whatever they name. Real parameters are left out, so that changing one compiles nothing."""
    path, modifiers = member.program.path, []
    for name, declared in member.outline.declarations.items():
        port = member.inputs.get(name)
        origin = port.wire_origin if port else member.program.origin
        address, supplier = PortAddress(path, "in", name), f"{made.instances[path]}_{name}"
        if declared.role == "parameter" and declared.type != "Real" and port and port.value is not None:
            modifiers.append((f"{name} = {literal(declared.type.lower(), port.value)}", origin))
        if declared.role != "input" or (path, name) in connected:
            continue
        if declared.is_array:
            if not declared.has_default or any(given.startswith(f"{name}_") for given in member.inputs):
                message = f"{address} is an array input, which a network cannot supply; use scalars, or run it alone"
                found.append(error("unsupported", message, origin.locate()))
            continue
        inside = [its for source in port.sources if (its := _computed(source, members))] if port else []
        if port and inside:
            if len(port.sources) > 1:
                message = f"{address} has several sources, and one is in its network; add them in a member"
                found.append(error("bad-network", message, origin.locate()))
            variable, source_type = inside[0]
            value = f"{made.instances[port.sources[0].prim]}.{variable}" if len(port.sources) == 1 else "0"
            made.solved[address] = supplier
            if declared.type == "Real":
                made.lines.append((f"  parameter Real {supplier}_factor = 1, {supplier}_offset = 0;", origin))
                value = f"(if {value} then 1 else 0)" if source_type == "Boolean" else value
                value = f"{supplier}_factor * {value} + {supplier}_offset"
            elif port.scaling or source_type != declared.type:
                message = f"{address} is {declared.type}, so in a network it takes only an unscaled {declared.type}"
                found.append(error("bad-network", f"{message}; convert it in a member", origin.locate()))
            modifiers.append((f"{name} = {value}", origin))
        elif (port and (port.sources or port.value is not None)) or not declared.has_default:
            made.exposed[address] = supplier
            made.lines.append((f"  input {declared.type} {supplier};", origin))
            modifiers.append((f"{name} = {supplier}", origin))
    return modifiers


def _computed(source: PortAddress, members: Mapping[str, Member]) -> tuple[str, str] | None:
    """The Modelica name and type of a member's variable, from its USD spelling."""
    if source.prim not in members or source.direction != "out":
        return None
    declarations = members[source.prim].outline.declarations
    head, *fields = source.name.split(":")
    element = re.fullmatch(r"(\w+?)((?:_\d+)+)", head)
    if head in declarations:
        return ".".join([head, *fields]), "Real" if fields else declarations[head].type
    if element and element[1] in declarations and declarations[element[1]].is_array:
        indices = element[2][1:].replace("_", ", ")
        return ".".join([f"{element[1]}[{indices}]", *fields]), "Real" if fields else declarations[element[1]].type
    return None

"""A model as the scene sees it on one prim, whether it runs alone or in a network."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from luncosim_core.diagnostics import Diagnostic, error
from luncosim_core.units import same_unit
from luncosim_runtime.kinds import Definition, Variable
from luncosim_runtime.kinds.parameters import settable_parameters, usd_spellings
from luncosim_runtime.preflight.networks import Generated, Member
from luncosim_runtime.scene.mission import AuthoredPort, Mission, Network, PortAddress, ProgramPrim


class Interface(Struct, frozen=True):
    program: ProgramPrim
    name: str
    variables: Mapping[str, Variable]
    fixed: Mapping[str, str]  # why each of these parameters cannot be set
    settable: frozenset[str]
    period: int
    # Each of the compiled model's variables that lives on this prim -> its name here.
    homes: Mapping[str, str]
    solved: frozenset[str] = frozenset()  # inputs that the network's own equations supply
    defaulted: frozenset[str] = frozenset()  # inputs that keep the model's own value inside a network

    def spellings(self) -> dict[str, str]:
        return usd_spellings([*self.variables, *self.settable, *self.fixed])


def lone_interface(program: ProgramPrim, definition: Definition[Any], period: int) -> Interface:
    homes = {name: name for name, variable in definition.variables.items() if variable.role != "parameter"}
    settable = settable_parameters(definition)
    return Interface(program, definition.name, definition.variables, definition.fixed, settable, period, homes)


def member_interfaces(
    made: Generated, members: Mapping[str, Member], definition: Definition[Any], period: int
) -> list[Interface]:
    def by_instance(names: Iterable[str]) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {instance: [] for instance in made.instances.values()}
        for instance, _, name in (name.partition(".") for name in names):
            found.get(instance, []).append(name)
        return found

    variables, fixed, settable = map(
        by_instance, (definition.variables, definition.fixed, settable_parameters(definition))
    )
    interfaces = []
    for path, instance in made.instances.items():
        own, homes = {}, {}
        for name in variables[instance]:
            variable, address = definition.variables[f"{instance}.{name}"], PortAddress(path, "in", name)
            if address in made.exposed or address in made.solved:
                own[name] = replace(variable, name=name, role="input", default=None)
                if address in made.exposed:
                    homes[made.exposed[address]] = name
                variable, name = replace(variable, role="local"), f"{name}.applied"
            own[name] = replace(variable, name=name)
            if variable.role != "parameter":
                homes[variable.name] = name
        member = members[path]
        declared = member.outline.declarations.items()
        written_in = (name for name, item in declared if item.role == "parameter" and item.type != "Real")
        interfaces.append(
            Interface(
                member.program,
                member.outline.class_name,
                own,
                {name: definition.fixed[f"{instance}.{name}"] for name in fixed[instance]},
                frozenset((*settable[instance], *written_in)),
                period,
                homes,
                frozenset(address.name for address in made.solved if address.prim == path),
                frozenset(name for name, item in declared if item.role == "input" and item.has_default),
            )
        )
    return interfaces


def unlike_connectors(network: Network, interfaces: Sequence[Interface]) -> Iterator[Diagnostic]:
    """The compiler joins connectors whose variables have the same names, whatever their units."""
    variables = {interface.program.path: interface.variables for interface in interfaces}
    for connection in network.connections:
        first, second = (
            {
                name.removeprefix(connector): variable.unit
                for name, variable in variables[path].items()
                if name == connector or name.startswith((f"{connector}.", f"{connector}["))
            }
            for path, connector in connection.ends
        )
        one, other = (f"{path}.connectors:{connector}" for path, connector in connection.ends)
        for name, unit in first.items():
            if not same_unit(unit, second.get(name, unit)):
                message = f"{one}{name} is in {unit} and {other}{name} in {second[name]}; use one connector class"
                yield error("unit-mismatch", message, connection.origin.locate())


def respelled(mission: Mission, interfaces: Sequence[Interface]) -> Mission:
    """With each port of a model under the model's own name for it."""
    spellings = {interface.program.path: interface.spellings() for interface in interfaces}

    def address(old: PortAddress) -> PortAddress:
        name = spellings.get(old.prim, {}).get(old.name, old.name)
        return old if name == old.name else PortAddress(old.prim, old.direction, name)

    def port(old: AuthoredPort) -> AuthoredPort:
        new = address(old.address), tuple(map(address, old.sources))
        return old if new == (old.address, old.sources) else replace(old, address=new[0], sources=new[1])

    return replace(mission, ports=tuple(map(port, mission.ports)))

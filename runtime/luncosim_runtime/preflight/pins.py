"""Finds the pins that nothing is connected to, and the parts that are shorted. Modelica would say nothing."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from luncosim_core.diagnostics import Diagnostic, error
from luncosim_runtime.modelica import ModelSource
from luncosim_runtime.modelica.outline import outline
from luncosim_runtime.modelica.sources import Finder
from luncosim_runtime.preflight.interfaces import Interface
from luncosim_runtime.scene.assets import Assets
from luncosim_runtime.scene.mission import Mission, is_cut_short


def unconnected_pins(
    mission: Mission, interfaces: Sequence[Interface], assets: Assets, finder: Finder
) -> Iterator[Diagnostic]:
    if is_cut_short(mission.diagnostics):  # the connection may be what could not be read
        return
    members = {member for network in mission.networks for member in network.members}
    connections = (connection for network in mission.networks for connection in network.connections)
    settled = mission.open_pins.union(*(connection.ends for connection in connections))
    roots = assets.modelica_roots() if interfaces else ()
    for interface in interfaces:
        program = interface.program
        parts = {
            re.split(r"[.\[]", name)[0] for name in interface.variables if "." in name and not name.endswith(".applied")
        }
        loose = {name for name in parts if (program.path, name) not in settled}
        if not loose or not program.has_connectors:
            continue
        declared = outline(ModelSource(program.file, roots, program.class_name), finder).declarations
        for name in sorted(name for name in loose if name in declared and declared[name].is_pin):
            where = "" if program.path in members else "put the prim in a network's collection:components and "
            message = (
                f"{program.path}.connectors:{name} is not connected, so nothing flows through it; {where}connect it, "
                f"or write `token connectors:{name}.connect = None` to leave it open"
            )
            yield error("unconnected-pin", message, mission.entities[program.path].origin.locate())


def shorted_parts(
    mission: Mission, interfaces: Sequence[Interface], assets: Assets, finder: Finder
) -> Iterator[Diagnostic]:
    """Those with two pins, which are joined directly or through other pins."""
    programs = {it.program.path: it.program for it in interfaces if it.program.has_connectors}
    for network in mission.networks:
        joined = defaultdict(list)
        for one, other in (it.ends for it in network.connections):
            joined[one].append(other)
            joined[other].append(one)
        while joined:
            node, names = [next(iter(joined))], defaultdict(set)
            for path, name in node:
                node += joined.pop((path, name), ())
                names[path].add(name)
            for program in (programs[path] for path, own in names.items() if len(own) == 2 and path in programs):
                source = ModelSource(program.file, assets.modelica_roots(), program.class_name)
                pins = {name for name, it in outline(source, finder).declarations.items() if it.is_pin}
                if pins == names[program.path]:
                    message = (
                        f"{program.path} has its pins {' and '.join(sorted(pins))} joined to each other; "
                        "connect one elsewhere, or for a short circuit put a small resistance between them"
                    )
                    yield error("shorted-part", message, mission.entities[program.path].origin.locate())

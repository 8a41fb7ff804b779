"""Finds the pins that nothing is connected to. Modelica would give each a flow of zero, and say nothing."""

import re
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
        if not loose or program.file.suffix != ".mo":
            continue
        declared = outline(ModelSource(program.file, roots, program.class_name), finder).declarations
        for name in sorted(name for name in loose if name in declared and declared[name].is_pin):
            where = "" if program.path in members else "put the prim in a network's collection:components and "
            message = (
                f"{program.path}.connectors:{name} is not connected, so nothing flows through it; {where}connect it, "
                f"or write `token connectors:{name}.connect = None` to leave it open"
            )
            yield error("unconnected-pin", message, mission.entities[program.path].origin.locate())

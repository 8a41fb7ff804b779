"""Every action on a run and every reading from it, defined once. The type parameter is the reply's type.

base, schema, catalogue        what a command is; the table, as clients discover it; each type by its name
transport, playback, scenes    a run's pace; moving about in a record; choosing a scene, and restarting
ports, wiring, surroundings    reading and overriding ports; how they are wired; the sky and the radio links
windows                        when the Sun, the Earth and other radios are in view
timeline                       a plan's activities, as planned and as done
rays                           what a ray meets, and the height of the ground
scripts, mission, vessels      running scripts; how far they have got, and the map; who drives
operations, alarms, shifts     an operator's events, notes and goals; limits on ports; who holds control
screens, graph, plots, log, map  what the console shows
requirements                   the requirements, with their evidence and sources

`control/handlers/` in the runtime answers them.
"""

# ruff: noqa: F403 - all of them are imported from here
from luncosim_core.commands.alarms import *
from luncosim_core.commands.base import *
from luncosim_core.commands.graph import *
from luncosim_core.commands.log import *
from luncosim_core.commands.map import *
from luncosim_core.commands.mission import *
from luncosim_core.commands.operations import *
from luncosim_core.commands.playback import *
from luncosim_core.commands.plots import *
from luncosim_core.commands.ports import *
from luncosim_core.commands.rays import *
from luncosim_core.commands.requirements import *
from luncosim_core.commands.scenes import *
from luncosim_core.commands.schema import *
from luncosim_core.commands.screens import *
from luncosim_core.commands.scripts import *
from luncosim_core.commands.shifts import *
from luncosim_core.commands.surroundings import *
from luncosim_core.commands.timeline import *
from luncosim_core.commands.transport import *
from luncosim_core.commands.vessels import *
from luncosim_core.commands.windows import *
from luncosim_core.commands.wiring import *

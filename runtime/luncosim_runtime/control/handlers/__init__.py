"""One function for each command. The table is taken from here, where it is full."""

from luncosim_runtime.control.handlers import (  # noqa: F401 - they fill the table
    alarms,
    map,
    mission,
    operations,
    plots,
    ports,
    rays,
    requirements,
    scenes,
    screens,
    scripts,
    shifts,
    surroundings,
    transport,
    vessels,
    windows,
    wiring,
)
from luncosim_runtime.control.table import TABLE, from_outside, from_script

__all__ = ["TABLE", "from_outside", "from_script"]

"""A public name of `commands.shifts`."""

from luncosim_core.commands.shifts import *  # noqa: F403

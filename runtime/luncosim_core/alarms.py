"""A public name of `commands.alarms`."""

from luncosim_core.commands.alarms import *  # noqa: F403

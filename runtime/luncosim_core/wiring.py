"""A public name of `commands.wiring`."""

from luncosim_core.commands.wiring import *  # noqa: F403

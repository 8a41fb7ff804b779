"""A public name of `commands.log`."""

from luncosim_core.commands.log import *  # noqa: F403

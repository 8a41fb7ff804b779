"""A public name of `commands.graph`."""

from luncosim_core.commands.graph import *  # noqa: F403

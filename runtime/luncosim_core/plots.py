"""A public name of `commands.plots`."""

from luncosim_core.commands.plots import *  # noqa: F403

"""A public name of `commands.mission`."""

from luncosim_core.commands.mission import *  # noqa: F403

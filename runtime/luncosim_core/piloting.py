"""A public name of `commands.vessels`."""

from luncosim_core.commands.vessels import *  # noqa: F403

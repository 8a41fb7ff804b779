"""A public name of `commands.scenes`."""

from luncosim_core.commands.scenes import *  # noqa: F403

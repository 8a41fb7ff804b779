"""A public name of `commands.surroundings`."""

from luncosim_core.commands.surroundings import *  # noqa: F403

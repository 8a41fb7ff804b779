"""A public name of `commands.operations`."""

from luncosim_core.commands.operations import *  # noqa: F403

"""A public name of `commands.playback`."""

from luncosim_core.commands.playback import *  # noqa: F403

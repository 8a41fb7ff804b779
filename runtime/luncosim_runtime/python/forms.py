"""What runs each form of program."""

from luncosim_runtime.python.classes import ClassRunner
from luncosim_runtime.python.runner import Runner
from luncosim_runtime.python.scripts import ScriptRunner

RUNNERS: dict[str, type[Runner]] = {"class": ClassRunner, "script": ScriptRunner}
